// The list of live calls. Rows are changed in place, so focus stays where it is.
import { get, poll } from "./api.js";
import { byId, counted, element, setText } from "./dom.js";
import { groupChip } from "./turns.js";

const PAGE = 100;
const rows = new Map();
let limit = PAGE;
let latestRequest = 0;
let openId = null;

function newRow(id) {
  const parts = [element("bdi", "id", id), groupChip(""), element("bdi", "preview"), element("small", "muted")];
  const link = element("a", "", ...parts);
  link.href = `#live/${encodeURIComponent(id)}`;
  link.tabIndex = -1;
  return element("li", "", link);
}

function fillRow(row, call) {
  const [, chip, preview, detail] = row.firstChild.children;
  chip.dataset.group = call.group;
  setText(chip, call.group);
  setText(preview, call.preview ?? "");
  setText(detail, `${counted(call.turns, "turn")}, ${call.silent_seconds} s ago`);
}

/** The list is one stop for Tab: the focused row, or the open call's, or the first. */
function markRows() {
  const links = [...byId("calls").querySelectorAll("a")];
  const open = rows.get(openId)?.firstChild;
  const stop = links.find((link) => link === document.activeElement) ?? open ?? links[0];
  for (const link of links) {
    link.tabIndex = link === stop ? 0 : -1;
    link.ariaCurrent = link === open ? "true" : null;
  }
}

function draw({ live, matching, calls }) {
  const list = byId("calls");
  const listed = new Set(calls.map((call) => call.conversation_id));
  for (const [id, row] of rows) {
    if (!listed.has(id) && !row.contains(document.activeElement)) {
      row.remove();
      rows.delete(id);
    }
  }
  let next = list.firstChild;
  for (const call of calls) {
    if (!rows.has(call.conversation_id)) rows.set(call.conversation_id, newRow(call.conversation_id));
    const row = rows.get(call.conversation_id);
    fillRow(row, call);
    if (row === next) next = row.nextSibling;
    else list.insertBefore(row, next);
  }
  const total = counted(live, "live call");
  setText(byId("count"), matching === live ? total : `${matching.toLocaleString("en")} of ${total}`);
  byId("more").hidden = calls.length >= matching;
  markRows();
}

async function refresh() {
  if (byId("live").hidden) return;
  const request = ++latestRequest;
  const { ok, body } = await get("v1/calls", { search: byId("search").value, group: byId("group").value, limit });
  if (ok && request === latestRequest) draw(body);
}

const refreshNow = () => refresh().catch(() => {});

function moveFocus(event) {
  const row = event.target.closest("li");
  const list = event.currentTarget;
  const targets = { ArrowDown: row?.nextSibling, ArrowUp: row?.previousSibling, Home: list.firstChild, End: list.lastChild };
  if (!targets[event.key]) return;
  event.preventDefault();
  targets[event.key].firstChild.focus();
  markRows();
}

export function markOpenCall(id) {
  const left = rows.get(openId);
  openId = id;
  if (id === null) left?.firstChild.focus();
  markRows();
  refreshNow();
}

export function startCalls() {
  byId("calls").onkeydown = moveFocus;
  byId("search").oninput = refreshNow;
  byId("group").addEventListener("change", refreshNow);
  byId("more").onclick = () => {
    limit = Math.min(limit * 2, 10_000);
    refreshNow();
  };
  poll(refresh, 1000);
}
