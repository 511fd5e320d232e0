// Chooses the view from the address: #try, #live or #live/ID.
import { get, poll } from "./api.js";
import { openCall, startCall } from "./call.js";
import { markOpenCall, startCalls } from "./calls.js";
import { byId } from "./dom.js";
import { startTry } from "./try.js";

let hasBroker;

function showView() {
  const [, live, id] = location.hash.match(/^#(live)(?:\/(.+))?$/) ?? [];
  byId("try").hidden = Boolean(live);
  byId("live").hidden = !(live && hasBroker);
  byId("no-broker").hidden = !(live && hasBroker === false);
  byId("to-try").ariaCurrent = live ? null : "page";
  byId("to-live").ariaCurrent = live ? "page" : null;
  const opened = hasBroker && id ? decodeURIComponent(id) : null;
  openCall(opened);
  markOpenCall(opened);
}

async function checkStatus() {
  const { ok, body } = await get("v1/status");
  if (!ok || body.broker === hasBroker) return;
  if (hasBroker === undefined) byId("group").append(...body.groups.map((group) => new Option(group)));
  hasBroker = body.broker;
  showView();
}

addEventListener("hashchange", showView);
startTry();
startCalls();
startCall();
showView();
poll(checkStatus, 2000);
