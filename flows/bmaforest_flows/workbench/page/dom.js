// Making elements and spelling figures. Text only ever becomes a text node.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...shown(children));
  return element;
}

const shown = (children) => children.flat(Infinity).filter((one) => one || one === 0);

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const byKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

// An element with a data-key keeps the focus, and what is being typed in it, when it is made anew.
export function fill(parent, ...children) {
  const active = parent.contains(document.activeElement) ? document.activeElement : null;
  const { key, fallback } = active?.dataset ?? {};
  parent.replaceChildren(...shown(children));
  const successor = key && (byKey(key) ?? (fallback && byKey(fallback)));
  if (!successor) return;
  successor.focus({ preventScroll: true });
  if (active.type === "text" && successor.type === "text") {
    successor.value = active.value;
    successor.setSelectionRange(active.selectionStart, active.selectionEnd);
  }
}

export function fixed(value, places = 0) {
  if (value == null) return "–";
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  return value.toLocaleString("en-US", { ...digits, signDisplay: "negative" }).replace("-", "−");
}

export const percent = (value, places = 1) => (value == null ? "–" : `${fixed(100 * value, places)}%`);

export const counted = (count, noun) => `${fixed(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;

export const badge = (tone, words, title) => html("span", { class: `badge ${tone}`, title }, words);

export const notice = (tone, ...words) => html("p", { class: `notice ${tone}` }, words);
