// The page: its figures, the list of candidates, the whole card, and the keys.

import { showHelp } from "./dialogs.js";
import { badge, byId, byKey, counted, fill, fixed, html, notice, percent } from "./dom.js";
import { inputPane, screening } from "./input_pane.js";
import { figureCells, headings, marks, widestLead } from "./rows.js";
import { Server } from "./server.js";

// Arrow keys repeat, so a cut is sent once it has rested this long.
const REST_MS = 300;

let shown = new URLSearchParams(location.search).get("input");
let order = null;
let resting = null;
let message = "";
let isPressed = false;
let isDrawDue = false;

const server = new Server({
  shown: () => shown,
  onStatus: draw,
  onView(view, action) {
    if (action.kind !== "look") message = view.error ?? "";
    if (view.input && action.shown === shown) setShown(view.input.name);
    draw();
  },
});

function setShown(name) {
  shown = name;
  history.replaceState(null, "", name === null ? "/" : `/?${new URLSearchParams({ input: name })}`);
}

function show(name) {
  flush();
  setShown(name);
  byId("main").scrollTop = 0;
  server.look();
  draw();
  byKey(`candidate ${JSON.stringify(name)}`)?.scrollIntoView({ block: "nearest" });
}

function edit(change) {
  const isNudge = change.cuts && document.activeElement?.matches(".cut:focus-visible");
  if (!isNudge) flush();
  clearTimeout(resting?.timer);
  resting = isNudge ? { change, timer: setTimeout(flush, REST_MS) } : null;
  message = "";
  if (isNudge) draw();
  else server.send("change", change);
}

function flush() {
  if (!resting) return;
  const { change, timer } = resting;
  clearTimeout(timer);
  resting = null;
  server.send("change", change);
}

function act(kind) {
  // Leaving the field sends a reason that is half typed.
  if (document.activeElement?.dataset.key === "reason") document.activeElement.blur();
  queueMicrotask(() => {
    flush();
    server.send(kind);
  });
}

function draw() {
  const { view } = server;
  // What is under the pointer must last until the click or the drag is over.
  isDrawDue = isPressed;
  if (isPressed) return;
  drawMessage();
  if (!view) return;
  const waiting = [...server.waiting, ...(resting ? [resting] : [])];
  drawHeader(view, waiting);
  fill(byId("figures"), figures(view));
  byId("figures").classList.toggle("stale", waiting.some((action) => action.change));
  fill(byId("training"), view.notice && notice("plain", view.notice), view.training && trainingNotice(view));
  fill(byId("candidates"), candidateList(view));

  const main = byId("main");
  const candidate = view.candidates.find((one) => one.name === shown);
  const own = waiting.map((action) => action.change).filter((change) => change?.input === shown);
  if (!candidate) fill(main, wholeCard(view));
  else if (candidate.set_aside) fill(main, setAside(candidate));
  else if (view.input?.name === shown) fill(main, inputPane({ view, waiting: own, width: main.clientWidth - 8, send: edit }));
  // Until the next input arrives the last one stays in sight, but cannot be edited by mistake.
  main.inert = Boolean(candidate) && !candidate.set_aside && view.input?.name !== shown;
}

function drawMessage() {
  const lost = "The workbench has stopped. No edit is lost: start it again with the same command, and this page will carry on.";
  const dismiss = html("button", { class: "quiet", onclick: () => ((message = ""), drawMessage()) }, "Dismiss");
  fill(byId("message"), server.isLost ? notice("bad", lost) : message && notice("bad", html("span", {}, message), dismiss));
}

function drawHeader(view, waiting) {
  document.title = byId("title").textContent = `Workbench: ${view.source}`;
  const unseen = view.test_rows ? `${counted(view.test_rows, "test row")} unseen` : "no test rows";
  byId("subtitle").textContent = `${view.favours_event ? "Wanted event" : "Event"} ${view.event} · ${counted(view.training_rows, "training row")} · ${unseen}`;
  const isRefitting = waiting.some((action) => action.change);
  byId("saved").textContent = isRefitting ? "Refitting…" : view.is_saved ? `Saved in ${view.file}` : `Not yet saved in ${view.file}`;
  const isTraining = view.training?.state === "running" || waiting.some((action) => action.kind === "train");
  const possible = { undo: view.can_undo || isRefitting, redo: view.can_redo, save: true, train: !isTraining };
  for (const [id, isSo] of Object.entries(possible)) byId(id).setAttribute("aria-disabled", !isSo);
}

function figures({ figures: now, automatic, characteristics, cautions, max_rows }) {
  const tile = (id, name, value, ...detail) =>
    html("div", { class: "tile", id }, html("span", {}, name), html("b", {}, value), html("small", {}, detail));
  const measure = (key, name, places, better) => {
    const change = now[key] - automatic[key];
    const text = fixed(Math.abs(change), places);
    const mark = /[1-9]/.test(text) && badge(change * better > 0 ? "good" : "bad", `${change > 0 ? "+" : "−"}${text}`);
    return tile(key, `${name}, cross-validated`, fixed(now[key], places), mark, ` automatic ${fixed(automatic[key], places)}`);
  };
  const rows = characteristics.flatMap((one) => one.rows);
  const flagged = characteristics.filter((one) => one.cautions.length);
  const reversals = characteristics.filter((one) => one.rows.some((row) => row.is_reversed)).length;
  const thin = rows.filter((row) => row.is_thin && !row.is_neutral && !row.override).length;
  const kinds = [reversals && counted(reversals, "reversal"), thin && counted(thin, "thin bin")].filter(Boolean);
  const count = cautions.length + flagged.reduce((sum, one) => sum + one.cautions.length, 0);
  return [
    measure("gini", "Gini", 3, 1),
    measure("loss", "Log loss", 4, -1),
    tile("length", `Rows, in ${counted(now.characteristics, "characteristic")}`, now.rows,
      now.rows > max_rows && badge("watch", `over ${max_rows}`, "The setting max_rows"), ` automatic ${automatic.rows}`),
    tile("cautions", "Cautions", count, count ? kinds.join(", ") : "no reversal, and no thin bin"),
  ];
}

function trainingNotice({ training, revision }) {
  const link = (href, words) => html("a", { href, target: "_blank", rel: "noopener" }, words);
  if (training.state === "running") return notice("plain busy", html("b", {}, "Training. "), training.words);
  if (training.state === "failed") return notice("bad", html("b", {}, "Training failed. "), training.words);
  const isCurrent = training.revision === revision;
  return notice(!training.is_same ? "bad" : isCurrent ? "good" : "plain",
    html("b", {}, isCurrent ? "Trained. " : "Trained before your latest edits. "),
    training.is_same ? `The card is in ${training.folder}. ` : "Its points are not those shown here: has the table changed? Start the workbench again. ",
    training.test_gini !== null && `Gini on the test rows is ${fixed(training.test_gini, 3)}. `,
    link("/report", "Report"), " · ", link(training.run, "MLflow run"), html("span", { class: "muted" }, " (start MLflow with bmaforest ui)"));
}

function listed(view) {
  const wanted = byId("filter").value.trim().toLowerCase();
  const found = view.candidates.filter((one) => one.name.toLowerCase().includes(wanted));
  const byOrder = (a, b) => (order === "name" ? a.name.localeCompare(b.name) : b[order ?? "information_value"] - a[order ?? "information_value"]);
  return {
    "In the card": found.filter((one) => one.in_card).sort(byOrder),
    "Not in the card": found.filter((one) => !one.in_card && !one.set_aside).sort(byOrder),
    "Set aside": found.filter((one) => one.set_aside).sort(byOrder),
  };
}

function candidateList(view) {
  const line = (name, ...cells) =>
    html("button", {
      class: "line", "data-key": `candidate ${JSON.stringify(name)}`, "aria-current": String(name === shown),
      tabindex: name === shown || name === null ? 0 : -1, title: name, onclick: () => show(name),
    }, cells);
  const sorter = (key, words, title) =>
    html("button", { "data-key": `order ${key}`, title, tabindex: -1, "aria-pressed": String(key === (order ?? "information_value")), onclick: () => ((order = key), draw()) }, words);
  return [
    line(null, html("b", {}, "The whole card")),
    html("div", { class: "line sorters" }, sorter("name", "Input"), sorter("information_value", "IV", "Information value, on its own"), sorter("gini", "Gini", "On its own"), sorter("missing", "Missing")),
    Object.entries(listed(view)).map(([heading, candidates]) => candidates.length > 0 && [
      html("h3", {}, `${heading} (${fixed(candidates.length)})`),
      candidates.map((one) => line(one.name,
        html("span", { class: "name" }, html("bdi", {}, one.name),
          one.is_edited && html("i", { class: "dot edited", role: "img", "aria-label": "edited", title: "Edited" }),
          one.is_flagged && html("i", { class: "flag", role: "img", "aria-label": "has a caution", title: "Has a caution" }, "!")),
        [fixed(one.information_value, 2), fixed(one.gini, 2), percent(one.missing, 0)].map((text) => html("span", {}, text)))),
    ]),
  ];
}

function wholeCard(view) {
  const widest = widestLead(view);
  const edited = new Set(view.candidates.filter((one) => one.is_edited).map((one) => one.name));
  return [
    html("div", { class: "title" }, html("h2", {}, "The whole card"),
      html("button", { "data-key": "automatic", "aria-disabled": String(!edited.size), onclick: () => edit({ automatic: true }) }, "Return to the automatic card")),
    html("p", { class: "muted screening" }, "Choose an input to edit its bins. After each edit all points are fitted again, and the other inputs keep their bins."),
    view.cautions.map((words) => notice("watch", words)),
    html("table", { class: "card" }, headings(), view.characteristics.map((one) =>
      html("tbody", {},
        html("tr", {}, html("th", { colspan: 7, scope: "rowgroup" },
          one.is_pair ? html("b", {}, one.inputs.join(" with ")) : html("button", { class: "link", onclick: () => show(one.name) }, one.name),
          edited.has(one.name) && badge("edited", "edited"), html("small", {}, `information value ${fixed(one.information_value, 3)}`))),
        one.rows.map((row) => html("tr", {},
          html("td", {}, html("div", { class: "attribute" }, html("span", {}, row.label), marks(row))),
          html("td", {}, html("b", {}, fixed(row.points))), figureCells(row, widest))),
        one.cautions.map((words) => html("tr", {}, html("td", { colspan: 7, class: "caution" }, notice("watch", words))))))),
  ];
}

const setAside = (candidate) => [
  html("div", { class: "title" }, html("h2", {}, candidate.name)),
  candidate.gini !== null && screening(candidate),
  notice("plain", `This column is not an input: ${candidate.set_aside}. Roles are set before the workbench opens, with --keep, --drop or the settings file.`),
];

function stepThroughList(by) {
  const names = [null, ...Object.values(listed(server.view)).flat().map((one) => one.name)];
  const name = names[Math.max(0, Math.min(names.length - 1, names.indexOf(shown) + by))];
  show(name);
  byKey(`candidate ${JSON.stringify(name)}`).focus();
}

const KEYS = {
  "[": () => stepThroughList(-1),
  "]": () => stepThroughList(1),
  "/": () => byId("filter").select(),
  "?": showHelp,
  a: () => byKey("add")?.focus(),
  c: () => byKey("cut 0")?.focus(),
  i: () => byId("main").inert || byKey("in")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (!server.view || event.defaultPrevented || event.target.closest("dialog, [popover]")) return;
  const key = event.key.toLowerCase();
  const isField = event.target.matches("input[type=text], input[type=search]");
  const isInList = Boolean(event.target.closest("nav"));
  // AltGr, with which some keyboards type a bracket, reads as Ctrl and Alt.
  if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    const isTyping = isField && event.target.value !== event.target.defaultValue;
    const kind = key === "s" ? "save" : isTyping ? null : { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
    if (!kind) return;
    act(kind);
  } else if (isInList && ["arrowdown", "arrowup"].includes(key)) stepThroughList(key === "arrowdown" ? 1 : -1);
  else if (isInList && isField && key === "enter") (setShown(null), stepThroughList(1));
  else if (key === "escape" && isField) event.target.blur();
  else if (!isField && !event.target.matches("select") && Object.hasOwn(KEYS, key)) KEYS[key]();
  else return;
  event.preventDefault();
});

for (const kind of ["undo", "redo", "save", "train"]) {
  byId(kind).onclick = ({ target }) => target.getAttribute("aria-disabled") === "true" || act(kind);
}
byId("keys").onclick = showHelp;
byId("filter").oninput = draw;

function release() {
  isPressed = false;
  setTimeout(() => isDrawDue && draw());
}
document.addEventListener("pointerdown", (event) => (isPressed = !event.button && !event.target.closest("select")), true);
document.addEventListener("pointerup", () => setTimeout(release), true);
document.addEventListener("dragend", release, true);
addEventListener("blur", release);
addEventListener("pagehide", flush);
addEventListener("resize", draw);
server.look();
