export const byId = (id) => document.getElementById(id);

/** Make an element. Strings become text nodes, so what people said is never read as HTML. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Change an element's text only if it differs, which keeps selections and screen readers calm. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const percent = (fraction) => `${Math.round(fraction * 100)}%`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
