import { byId, setText, sleep } from "./dom.js";

const RETRY_MS = 1000;

function showConnection(state, text) {
  byId("connection").dataset.state = state;
  setText(byId("connection"), text);
}

/** Call the gateway. It throws only if there is no answer, and says so in the header. */
export async function call(path, options = {}) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(40_000), ...options });
    const body = response.status === 204 ? null : await response.json();
    if (response.status === 401) showConnection("down", "Signed out: reload the page");
    else showConnection("up", "Connected");
    return { ok: response.ok, status: response.status, body };
  } catch (error) {
    showConnection("down", "Reconnecting…");
    throw error;
  }
}

export const get = (path, query = {}) =>
  call(`${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(5000) });

/** Run `step` again and again while the tab is in view, through any outage. */
export async function poll(step, everyMs) {
  for (;;) {
    try {
      if (!document.hidden) await step();
      await sleep(everyMs);
    } catch {
      await sleep(RETRY_MS);
    }
  }
}
