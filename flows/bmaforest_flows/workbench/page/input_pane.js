// One input: its settings, its chart, and its rows with the levels and codes that can move.

import { chart } from "./chart.js";
import { askForCut, askForPoints, showMenu } from "./dialogs.js";
import { badge, counted, fixed, html, notice, percent } from "./dom.js";
import { figureCells, headings, marks, widestLead } from "./rows.js";

const SHAPES = { increasing: "Rising", decreasing: "Falling", peak: "A peak", valley: "A valley", free: "Free" };

// waiting: this input's changes that the server has not answered yet. They are drawn at once.
export function inputPane({ view, waiting, width, send }) {
  const { input } = view;
  const candidate = view.candidates.find((one) => one.name === input.name);
  const edit = (change) => send({ input: input.name, ...change });
  const latest = (key, otherwise) => waiting.findLast((change) => change[key] !== undefined)?.[key] ?? otherwise;
  const characteristic = candidate.in_card && view.characteristics.find((one) => one.name === input.name);
  const rows = characteristic ? characteristic.rows : [];
  const plain = input.classes.filter((one) => !one.is_apart);
  const apart = input.classes.filter((one) => one.is_apart);
  const bins = input.is_ordered ? ranges(plain, latest("cuts"), edit, input) : groups(plain, latest("groups"), edit);
  const classes = [...bins.classes, ...apart.filter((one) => one.rows || one.value !== null).map((one) => ({ ...one, bin: one.row }))];
  const tables = view.characteristics.filter((one) => one.is_pair && one.inputs.includes(input.name));

  return [
    html("div", { class: "title" },
      html("h2", {}, input.name, input.label && html("small", {}, input.label), candidate.is_edited && badge("edited", "edited")),
      html("label", { class: "switch" },
        html("input", { type: "checkbox", "data-key": "in", checked: latest("in_card", candidate.in_card), onchange: (event) => edit({ in_card: event.target.checked }) }),
        "In the card"),
      input.is_ordered && characteristic && shapeChoice(input, latest("shape", input.shape), edit),
      html("button", { "data-key": "automatic", "aria-disabled": String(!candidate.is_edited), title: "Give this input what the automatic card has", onclick: () => edit({ automatic: true }) }, "Automatic bins")),
    screening(candidate, characteristic),
    chart({ classes, rows: bins.isPending ? [] : rows, rate: input.rate, width, cutting: bins.cutting }),
    html("div", { class: "under-chart" }, legend(rows.length), bins.cutting && cutField(input, plain, bins.cutting)),
    characteristic
      ? [
          characteristic.cautions.map((words) => notice("watch", words)),
          rowsTable({ input, rows, bins, apart, edit, widest: widestLead(view), isBusy: waiting.length > 0 }),
          reasonField(latest("reason", input.reason), edit),
        ]
      : notice("plain", `${input.name} has no rows of its own on the card. Tick “In the card” to have bins found for it, given the other characteristics`,
          input.is_ordered ? ", or click in the chart to start with a cut of your own." : "."),
    tables.map((one) => notice("plain", `It is also in the two-way table ${one.name}, which these edits leave alone.`)),
  ];
}

export function screening(candidate, characteristic) {
  const parts = [
    `Alone: information value ${fixed(candidate.information_value, 3)}`,
    `Gini ${fixed(candidate.gini, 3)}`,
    `${percent(candidate.missing)} missing`,
    candidate.correlate && `closest to ${candidate.correlate} (${fixed(candidate.correlation, 2)})`,
    characteristic && `information value of these bins ${fixed(characteristic.information_value, 3)}`,
  ];
  return html("p", { class: "muted screening" }, parts.filter(Boolean).join(" · "));
}

// The bins of an ordered input. A cut is named by the value at which a fine class ends.
function ranges(plain, pending, edit, input) {
  const texts = pending ?? plain.filter((one, at) => plain[at + 1] && one.row !== plain[at + 1].row).map((one) => one.value);
  const edgeOf = (text) => {
    const exact = plain.findIndex((one) => one.value === text);
    const isBelow = (one) => one.value !== null && (isNaN(text) ? one.value < text : Number(one.value) < Number(text));
    // A typed cut divides a class, which the server has yet to count.
    return exact >= 0 ? exact : Math.min(plain.filter(isBelow).length - 0.5, plain.length - 1.5);
  };
  const cuts = [...new Set(texts)].map((text) => ({ text, edge: edgeOf(text) })).sort((a, b) => a.edge - b.edge);
  const now = cuts.map((cut) => cut.text);
  const cutting = {
    cuts,
    add: (text) => edit({ cuts: [...now, text] }),
    move: (at, text) => edit({ cuts: now.with(at, text) }),
    remove: (at) => edit({ cuts: now.toSpliced(at, 1) }),
    type: (at) => askForCut(now[at], (text) => (text === null ? cutting.remove(at) : cutting.move(at, text))),
  };
  return {
    cutting,
    isPending: pending !== undefined,
    classes: plain.map((one, at) => ({ ...one, bin: cuts.filter((cut) => cut.edge < at).length })),
    count: cuts.length + 1,
    contents: (row, at) => row.range ?? plain.filter((one) => one.row === at).map((one) => one.label).join(", "),
    merge: cutting.remove,
    split(at) {
      const own = plain.filter((one) => one.row === at);
      let left = own.reduce((sum, one) => sum + one.rows, 0) / 2;
      const last = own.slice(0, -1).find((one) => (left -= one.rows) <= 0) ?? own.at(-2);
      return last && (() => cutting.add(last.value));
    },
  };
}

// The bins of a nominal input: its levels side by side, row after row.
function groups(plain, pending, edit) {
  const binOf = (one) => (pending ? pending.findIndex((group) => group.includes(one.value)) : one.row);
  const classes = plain.map((one) => ({ ...one, bin: binOf(one) })).sort((a, b) => a.bin - b.bin || b.rate - a.rate);
  const count = Math.max(...classes.map((one) => one.bin)) + 1;
  const regroup = (newBin) =>
    edit({ groups: Array.from({ length: count + 1 }, (_, at) => classes.filter((one) => newBin(one) === at).map((one) => one.value)) });
  return {
    classes,
    count: new Set(classes.map((one) => one.bin)).size,
    isPending: pending !== undefined,
    contents: () => null,
    merge: (at) => regroup((one) => (one.bin === at + 1 ? at : one.bin)),
    split: () => null,
    moveLevel: (level, bin) => regroup((one) => (one.value === level.value ? (bin ?? count) : one.bin)),
  };
}

function rowsTable({ input, rows, bins, apart, edit, widest, isBusy }) {
  const plainRows = new Set(input.classes.filter((one) => !one.is_apart).map((one) => one.row)).size;
  const movable = [...(bins.moveLevel ? bins.classes : []), ...apart];
  let dragged = null;

  // A row of null is one of its own.
  function move(one, to) {
    const row = rows[to];
    if (one.is_apart) edit({ move: { what: one.value, to: row?.value ?? null, alone: !row } });
    else bins.moveLevel(one, to);
  }
  const canJoin = (one, to) => to !== one.row && (one.is_apart || to < plainRows);
  const canLeave = (one) =>
    (one.rows > 0 || one.value !== null) &&
    input.classes.some((other) => other !== one && other.label !== one.label && other.row === one.row && (one.is_apart || !other.is_apart));
  const dropTarget = (accepts, to) => ({
    ondragover(event) {
      if (!dragged || !accepts(dragged)) return;
      event.preventDefault();
      event.currentTarget.classList.add("target");
    },
    ondragleave: (event) => event.currentTarget.classList.remove("target"),
    ondrop(event) {
      event.preventDefault();
      table.classList.remove("dragging");
      move(dragged, to);
    },
  });
  // Rows are named by their positions, which a refit that is under way may change.
  const whenIdle = (act) => (event) => bins.isPending || act(event);
  const chip = (one) =>
    html("span", {
      class: `chip ${one.is_apart ? "apart" : ""}`, role: "button", tabindex: 0, draggable: String(!bins.isPending),
      "aria-haspopup": "menu", "data-key": `chip ${one.is_apart} ${one.value}`,
      title: `${percent(one.rate)} of ${counted(one.rows, "row")}. Drag it to another row, or click.`,
      onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), event.target.click()),
      onclick: whenIdle((event) =>
        showMenu(event.currentTarget, `Move ${one.label} to`, [
          ...rows.flatMap((row, to) => (canJoin(one, to) ? [[row.label, counted(row.points, "point"), () => move(one, to)]] : [])),
          ...(canLeave(one) ? [["A row of its own", "", () => move(one, null)]] : []),
        ])),
      ondragstart(event) {
        dragged = one;
        event.dataTransfer.setData("text/plain", one.label);
        table.classList.add("dragging");
      },
      ondragend: () => table.classList.remove("dragging"),
    }, one.label);
  const action = (words, key, title, act) =>
    html("button", { class: `quiet ${act ? "" : "absent"}`, title, "data-key": act && key, "data-fallback": "points 0", onclick: whenIdle(() => act()) }, words);

  const table = html("table", { class: `card ${isBusy ? "stale" : ""}` },
    headings(""),
    html("tbody", {}, rows.map((row, at) =>
      html("tr", dropTarget((one) => canJoin(one, at), at),
        html("td", {}, html("div", { class: "attribute" },
          at < plainRows && bins.contents(row, at) && html("span", {}, bins.contents(row, at)),
          movable.filter((one) => one.row === at).map(chip), marks(row))),
        html("td", {}, html("button", {
          class: "points", "data-key": `points ${at}`, title: "Set these points by hand", "aria-label": `${row.points} points for ${row.label}`,
          onclick: () => askForPoints(input.name, row, (points) => edit({ points })),
        }, fixed(row.points))),
        figureCells(row, widest),
        html("td", { class: "row-actions" },
          action("Split", `split ${at}`, "Cut this bin in the middle", at < plainRows && bins.split(at)),
          action("Merge ↓", `merge ${at}`, "Merge this bin with the next", at < plainRows - 1 && (() => bins.merge(at))))))),
    html("tfoot", {}, html("tr", dropTarget(canLeave, null), html("td", { colspan: 8 }, "Drop here for a row of its own"))));
  return table;
}

function shapeChoice(input, shape, edit) {
  const options = { ...SHAPES, auto: "Let the evidence choose" };
  const title = input.is_monotone ? "The setting monotone fixes this" : "How the event rate may run as the input rises. Where the outcomes disagree, neighbours get equal points.";
  return html("label", { title }, "Shape ",
    html("select", { "data-key": "shape", disabled: input.is_monotone, onchange: (event) => edit({ shape: event.target.value }) },
      Object.entries(options).map(([value, words]) => html("option", { value, selected: value === shape }, words))));
}

function cutField(input, plain, cutting) {
  const field = html("input", { type: "text", "data-key": "add", autocomplete: "off", required: true, placeholder: plain[(plain.length - 1) >> 1].value });
  const onsubmit = (event) => {
    event.preventDefault();
    const text = field.value.trim();
    field.value = "";
    cutting.add(text);
  };
  return html("form", { onsubmit },
    html("label", {}, input.has_levels ? "Cut after " : "Cut at ", field), html("button", { "data-key": "add button" }, "Add"));
}

function reasonField(reason, edit) {
  let sent = reason;
  const keep = ({ target }) => target.isConnected && target.value !== sent && edit({ reason: (sent = target.value) });
  return html("label", { class: "reason" }, "Reason for editing these bins",
    html("input", {
      type: "text", value: reason, maxlength: 200, placeholder: "The report prints it", "data-key": "reason",
      onkeydown: (event) => event.key === "Enter" && keep(event),
      // A field that is drawn anew loses the focus too, but is then no longer in the page.
      onblur: (event) => queueMicrotask(() => keep(event)),
    }));
}

const legend = (hasBins) =>
  html("p", { class: "legend muted" },
    html("span", { class: "of-class" }, "Event rate of a fine class"),
    hasBins > 0 && html("span", { class: "of-bin" }, "of a bin"),
    html("span", { class: "of-all" }, "of all rows"));
