// The few questions that the page asks, and the menu that moves a level or a code.

import { byId, byKey, fixed, html } from "./dom.js";

// The opener may have been drawn anew meanwhile, so the focus returns to it by its key.
function refocus(opener) {
  const key = opener?.dataset.key;
  if (key) byKey(key)?.focus({ preventScroll: true });
}

function ask(dialog, onAnswer) {
  const opener = document.activeElement;
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    refocus(opener);
    if (event.submitter.value !== "cancel") onAnswer(event.submitter.value);
  };
  dialog.oncancel = () => setTimeout(refocus, 0, opener);
  dialog.showModal();
}

export const showHelp = () => ask(byId("help-dialog"));

// onAnswer gets the new cut, or null to remove it.
export function askForCut(now, onAnswer) {
  const dialog = byId("cut-dialog");
  const { cut } = dialog.querySelector("form").elements;
  cut.value = now;
  ask(dialog, (answer) => onAnswer(answer === "remove" ? null : cut.value));
  cut.select();
}

export function askForPoints(name, row, onAnswer) {
  const dialog = byId("points-dialog");
  const fields = dialog.querySelector("form").elements;
  const fitted = row.override?.fitted_points ?? row.points;
  dialog.querySelector("p").textContent = `${name}: ${row.label}. The fit gives it ${fixed(fitted)}.`;
  dialog.querySelector("[value=remove]").hidden = !row.override;
  const choose = (kind) => {
    fields.kind.value = kind;
    fields.points.required = kind === "number";
  };
  choose("number");
  for (const radio of fields.kind) radio.onchange = () => choose(radio.value);
  fields.points.oninput = () => choose("number");
  fields.points.value = row.points;
  fields.reason.value = row.override?.reason ?? fields.reason.value;
  ask(dialog, (answer) => {
    const points = fields.kind.value === "number" ? fields.points.valueAsNumber : fields.kind.value;
    onAnswer({ row: row.value, points: answer === "remove" ? null : points, reason: fields.reason.value });
  });
  fields.points.focus();
  fields.points.select();
}

// choices: [words, note, onChosen].
export function showMenu(opener, heading, choices) {
  const menu = byId("menu");
  const close = () => {
    menu.hidePopover();
    refocus(opener);
  };
  const items = choices.map(([words, note, onChosen]) =>
    html("button", { role: "menuitem", onclick: () => (close(), onChosen()) },
      html("span", {}, words), html("small", {}, note)));
  menu.replaceChildren(html("p", { class: "muted" }, heading), ...items);
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
    else if (["Escape", "Tab"].includes(event.key)) close();
    else return;
    event.preventDefault();
  };
  menu.showPopover();
  const { left, bottom, top } = opener.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight + 8 < innerHeight;
  menu.style.left = `${Math.max(4, Math.min(left, innerWidth - menu.offsetWidth - 8))}px`;
  menu.style.top = `${fitsBelow ? bottom + 4 : Math.max(4, top - menu.offsetHeight - 4)}px`;
  items[0]?.focus();
}
