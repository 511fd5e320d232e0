// The view in which a newcomer types or replays a call.
import { call } from "./api.js";
import { byId, setText, sleep } from "./dom.js";
import { drawTurn } from "./turns.js";

const SAMPLE = [
  ["agent", "Good morning, how can I help you?"],
  ["caller", "hi my order still hasn't arrived"],
  ["agent", "I'm sorry about that. It left our warehouse on Monday."],
  ["caller", "uh-huh"],
  ["agent", "Would you like a refund?"],
  ["caller", "no I still want it please send another one"],
  ["agent", "I can send it by express. Is that all right?"],
  ["caller", "okay that works when does it ship"],
  ["agent", "It ships today. Is there anything else?"],
  ["caller", "no that's all thank you bye"],
];
const WORD_MS = 70;
const TURN_MS = 250;

const newId = () => `page-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
let conversation = newId();
let queue = Promise.resolve();
let latestInterim = 0;

/** Send events one after another, so that they reach the conversation in order. */
function send(event, isStale = () => false) {
  const body = JSON.stringify({ conversation_id: conversation, ...event });
  const sent = queue.then(async () => {
    if (isStale()) return null;
    const { body: reply } = await call("v1/events?format=json", { method: "POST", body }).catch(() => {
      throw new Error("the gateway does not answer");
    });
    const outcome = Array.isArray(reply) ? reply[0] : reply;
    if (outcome?.error) throw new Error(outcome.error);
    return outcome;
  });
  queue = sent.catch(() => {});
  return sent;
}

function showError(error) {
  setText(byId("try-error"), error ? `Not labelled: ${error.message}.` : "");
}

async function sayInterim(speaker, text) {
  const number = ++latestInterim;
  const label = await send({ speaker, text, final: false }, () => number !== latestInterim);
  if (number === latestInterim) byId("try-interim").replaceChildren(...(label ? [drawTurn(label, text)] : []));
}

async function sayFinal(speaker, text) {
  const sentIn = conversation;
  latestInterim++;
  const label = await send({ speaker, text });
  if (sentIn !== conversation) return;
  showError(null);
  byId("try-interim").replaceChildren();
  if (label) byId("try-turns").append(drawTurn(label, text));
  byId("say").scrollIntoView({ block: "nearest" });
}

function newCall() {
  if (byId("try-turns").childElementCount) send({ end_of_conversation: true }).catch(() => {});
  conversation = newId();
  latestInterim++;
  byId("try-turns").replaceChildren();
  byId("try-interim").replaceChildren();
  showError(null);
}

async function replay() {
  newCall();
  const replaying = conversation;
  for (const [speaker, text] of SAMPLE) {
    const words = text.split(" ");
    for (let count = 1; count < words.length && conversation === replaying; count++) {
      await sayInterim(speaker, words.slice(0, count).join(" "));
      await sleep(WORD_MS);
    }
    if (conversation !== replaying) return;
    await sayFinal(speaker, text);
    await sleep(TURN_MS);
  }
}

export function startTry() {
  const [text, speaker] = [byId("text"), byId("speaker")];
  byId("replay").onclick = () => replay().catch(showError);
  byId("new-call").onclick = newCall;
  text.oninput = () => sayInterim(speaker.value, text.value).catch(showError);
  byId("say").onsubmit = (event) => {
    event.preventDefault();
    const said = text.value;
    text.value = "";
    sayFinal(speaker.value, said).catch((error) => {
      text.value ||= said;
      showError(error);
    });
  };
}
