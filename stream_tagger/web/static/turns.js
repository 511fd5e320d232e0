// Drawing one label: its acts, and the three decisions.
import { element, percent } from "./dom.js";

export const speakerName = (speaker) => String(speaker ?? "unnamed");

export function groupChip(group, text = group) {
  const chip = element("span", "chip", text);
  chip.dataset.group = group;
  return chip;
}

function act(segment, characters) {
  const words = characters ? characters.slice(...segment.span).join("") : "…";
  const caption = element("b", "", segment.group);
  const detail = ` ${segment.name} ${percent(segment.group_confidence)}`;
  const drawn = element("span", "act", element("bdi", "words", words), element("small", "", caption, detail));
  drawn.dataset.group = segment.group;
  return drawn;
}

function decision(name, value, isStrong) {
  return element("span", isStrong ? "decision strong" : "decision", `${name} `, element("b", "", value));
}

function decisions({ answer, interrupts, complete }) {
  const said = answer ? `${answer.value} ${percent(answer.confidence)}` : "none";
  const all = [decision("Answer", said, Boolean(answer))];
  if (interrupts != null) all.push(decision("Interrupts", percent(interrupts)));
  if (complete != null) all.push(decision("Complete", percent(complete)));
  return element("div", "decisions", ...all);
}

/** `text` is for an interim, whose label has none. */
export function drawTurn(label, text = label.text) {
  const characters = text == null ? null : Array.from(text); // spans count code points
  const who = element("div", "speaker", element("bdi", "", speakerName(label.speaker)));
  if (!label.final) who.append(element("small", "", "still speaking"));
  const acts = element("div", "acts", ...label.segments.map((segment) => act(segment, characters)));
  const turn = element("li", label.final ? "turn" : "turn interim", who, element("div", "", acts, decisions(label)));
  turn.dataset.groups = JSON.stringify(label.segments.map((segment) => segment.group));
  return turn;
}
