// One live call: its transcript as it grows, and its summary.
import { get, poll } from "./api.js";
import { byId, counted, element, percent, setText } from "./dom.js";
import { drawTurn, groupChip, speakerName } from "./turns.js";

const MAX_TURNS = 1000;
let open = null;

function drawSide({ speaker, words, share, acts }) {
  const meter = element("progress");
  meter.value = share;
  meter.ariaHidden = "true";
  const amount = words ? `${percent(share)} of the words (${words})` : `${percent(share)} of the speech`;
  const chips = Object.entries(acts).map(([group, count]) => groupChip(group, `${group} ${count}`));
  const name = element("b", "", element("bdi", "", speakerName(speaker)));
  return element("div", "side", element("p", "", name, ` ${amount}`), meter, element("div", "chips", ...chips));
}

function drawSummary({ sides, unanswered }) {
  const questions = (unanswered ?? []).map(({ speaker, text, seq }) =>
    element("li", "", element("b", "", speakerName(speaker)), " ", element("bdi", "", text ?? `in turn ${seq + 1}`)),
  );
  const none = unanswered ? "None." : "Not known until both sides have labels.";
  byId("summary").replaceChildren(
    element("h3", "", "Summary"),
    ...sides.map(drawSide),
    element("h3", "", "Unanswered questions"),
    questions.length ? element("ul", "questions", ...questions) : element("p", "muted", none),
  );
}

function filterTurns() {
  const group = byId("group").value;
  const turns = [...byId("transcript").querySelectorAll(".turn")];
  for (const turn of turns) turn.hidden = Boolean(group) && !JSON.parse(turn.dataset.groups).includes(group);
  const notes = [
    group && `Showing ${counted(turns.filter((turn) => !turn.hidden).length, "turn")} with the group ${group}.`,
    open?.isPartial && "The start of this call is no longer kept, and the summary leaves it out.",
    open?.isGone && "This call is not live.",
  ];
  setText(byId("call-note"), notes.filter(Boolean).join(" "));
}

function reset(id) {
  open = id === null ? null : { id, nextSeq: 0 };
  for (const part of ["call-turns", "call-interims", "summary"]) byId(part).replaceChildren();
  filterTurns();
}

function draw(view) {
  const [transcript, turns] = [byId("transcript"), byId("call-turns")];
  const isAtEnd = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 40;
  if (view.turns.length) {
    open.isPartial ??= view.turns[0].seq > 0;
    open.nextSeq = view.turns.at(-1).seq + 1;
  }
  turns.append(...view.turns.map((turn) => drawTurn(turn)));
  while (turns.childElementCount > MAX_TURNS) turns.firstChild.remove();
  byId("call-interims").replaceChildren(...view.interims.map((interim) => drawTurn(interim)));
  if (view.turns.length || open.began === undefined) drawSummary(view.summary);
  Object.assign(open, { began: view.began, revision: view.revision, isGone: false });
  filterTurns();
  if (isAtEnd) transcript.scrollTop = transcript.scrollHeight;
}

async function refresh() {
  const asked = open;
  if (!asked) return;
  const query = { conversation_id: asked.id, first_seq: asked.nextSeq, revision: asked.revision ?? 0 };
  const { status, body } = await get("v1/call", query);
  if (asked !== open) return;
  if (status === 404) {
    open.isGone = true;
    filterTurns();
  } else if (status === 200) {
    if (open.began === undefined || open.began === body.began) draw(body);
    else reset(open.id); // a new call under this id, or another gateway: read it from its start
  }
}

export function openCall(id) {
  reset(id);
  byId("live").classList.toggle("has-call", id !== null);
  byId("call").hidden = id === null;
  byId("choose").hidden = id !== null;
  if (id === null) return;
  setText(byId("call-id"), id);
  byId("call-id").focus();
}

export function startCall() {
  byId("group").addEventListener("change", filterTurns);
  byId("call").onkeydown = (event) => event.key === "Escape" && byId("back").click();
  poll(refresh, 200);
}
