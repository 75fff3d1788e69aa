// An input's fine classes, with the bins and their points over them, and the cuts as handles.

import { counted, fixed, percent, svg } from "./dom.js";

const LEFT = 46;
const RIGHT = 6;
const TOP = 4;
const RATES = [40, 176];
const COUNTS = [186, 226];
const LABELS = 232;
const LANE = 23;
const GAP = 16;
const LETTER = 7.4;
const UPRIGHT_LETTERS = 10;

const shortened = (text, room) => {
  const most = Math.floor(room / LETTER);
  return text.length <= most ? text : most < 3 ? "" : `${text.slice(0, most - 1)}…`;
};

// classes: as drawn, each with its `bin`; rows[bin] is unknown while the card is being refitted.
// cutting: for an ordered input, { cuts: [{ edge, text }], add, move, remove, type }.
// An edge is the position of the class after which a cut lies.
export function chart({ classes, rows, rate, width, cutting }) {
  const plain = classes.filter((one) => !one.is_apart).length;
  const apart = classes.length - plain;
  const room = width - LEFT - RIGHT - (apart ? GAP : 0);
  const apartWidth = Math.min(Math.max(62, room / classes.length / 2), room / 2 / (apart || 1));
  const step = (room - apart * apartWidth) / plain;
  const left = (at) => LEFT + (at < plain ? at * step : plain * step + GAP + (at - plain) * apartWidth);
  const right = (at) => left(at) + (at < plain ? step : apartWidth);
  const edgeX = (edge) => LEFT + (edge + 1) * step;
  const edgeAt = (x) => Math.max(0, Math.min(plain - 2, Math.round((x - LEFT) / step) - 1));

  const most = Math.max(...classes.map((one) => one.rows));
  const scale = rateScale(classes, rows, most);
  const rateY = (value) => RATES[1] - (Math.min(value, scale.top) / scale.top) * (RATES[1] - RATES[0]);
  const middle = (at) => (left(at) + right(at)) / 2;
  const runs = runsOf(classes);
  const longest = Math.min(UPRIGHT_LETTERS, Math.max(...classes.slice(0, plain).map((one) => one.label.length)));
  const isUpright = !cutting && step < Math.min(longest * (LETTER + 2), 56);

  const picture = svg("svg", { class: "chart", width, role: "group", "aria-label": "Fine classes and bins" },
    runs.map(({ first, last }, at) =>
      svg("rect", { class: `band ${at % 2 ? "odd" : ""}`, x: left(first), width: right(last) - left(first) - (cutting ? 0 : 2), y: TOP, height: COUNTS[1] - TOP })),
    scale.ticks.map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: rateY(tick), y2: rateY(tick) }),
      svg("text", { class: "axis", x: LEFT - 6, y: rateY(tick) + 4 }, percent(tick, scale.places)),
    ]),
    svg("text", { class: "axis", x: LEFT - 6, y: 24 }, "Points"),
    svg("text", { class: "axis", x: LEFT - 6, y: COUNTS[1] - 12 }, "Rows"),
    svg("line", { class: "overall", x1: LEFT, x2: width - RIGHT, y1: rateY(rate), y2: rateY(rate) }),
    classes.map((one, at) => {
      const height = one.rows ? Math.max(1, (one.rows / most) * (COUNTS[1] - COUNTS[0])) : 0;
      const thickness = Math.min(0.8 * (right(at) - left(at)), 56);
      const radius = Math.min(1.6 + 3.4 * Math.sqrt(one.rows / most), Math.max(step / 2, 1.6));
      const isAbove = one.rate > scale.top;
      return [
        svg("rect", { class: "count", x: middle(at) - thickness / 2, width: thickness, y: COUNTS[1] - height, height }),
        one.rate !== null && (isAbove
          ? svg("path", { class: "rate", d: `M${middle(at)} ${RATES[0] - 4}l4 7h-8z` })
          : svg("circle", { class: "rate", cx: middle(at), cy: rateY(one.rate), r: radius })),
        (one.is_apart || !cutting) && (isUpright && !one.is_apart
          ? step >= 11 && svg("text", { class: "upright", transform: `translate(${middle(at) + 4} ${LABELS}) rotate(-90)` }, shortened(one.label, UPRIGHT_LETTERS * LETTER + 1))
          : svg("text", { x: middle(at), y: LABELS + 13 }, shortened(one.label, right(at) - left(at)))),
      ];
    }),
    runs.map(({ first, last, bin }) => {
      const row = rows[bin];
      if (!row) return null;
      const [from, to] = [left(first), right(last)];
      const tone = row.is_reversed ? "reversed" : row.override ? "by-hand" : "";
      return [
        row.rate !== null && svg("line", { class: `bin-rate ${tone}`, x1: from + 1, x2: to - 2, y1: rateY(row.rate), y2: rateY(row.rate) }),
        to - from > 13 && svg("text", { class: `points ${tone} ${to - from < 30 ? "tight" : ""}`, x: (from + to) / 2, y: 24 }, fixed(row.points)),
      ];
    }),
  );

  const xOf = (event) => event.clientX - picture.getBoundingClientRect().left;
  const ghost = svg("line", { class: "ghost", y1: TOP, y2: COUNTS[1], visibility: "hidden" });
  const readout = svg("text", { class: "readout", y: RATES[0] + 12 });
  const canCut = (x) => cutting && plain > 1 && x < right(plain - 1) && !cutting.cuts.some((cut) => cut.edge === edgeAt(x));
  const field = svg("rect", {
    class: "field", x: LEFT, width: width - LEFT - RIGHT, y: TOP, height: COUNTS[1] - TOP,
    onpointermove(event) {
      const x = xOf(event);
      const one = classes.findLast((_, at) => left(at) <= x) ?? classes[0];
      const offer = canCut(x) ? `. Click to cut at ${classes[edgeAt(x)].value}` : "";
      const isLeft = x < width / 2;
      readout.textContent = `${shortened(one.label, 260)}: ${percent(one.rate)} of ${counted(one.rows, "row")}${offer}`;
      readout.setAttribute("x", x + (isLeft ? 14 : -14));
      readout.setAttribute("text-anchor", isLeft ? "start" : "end");
      ghost.setAttribute("visibility", offer ? "visible" : "hidden");
      ghost.setAttribute("transform", `translate(${edgeX(edgeAt(x))})`);
      field.classList.toggle("cuts", Boolean(offer));
    },
    onpointerleave() {
      readout.textContent = "";
      ghost.setAttribute("visibility", "hidden");
    },
    onclick: (event) => canCut(xOf(event)) && cutting.add(classes[edgeAt(xOf(event))].value),
  });
  picture.append(ghost, field);

  const lanes = [];
  cutting?.cuts.forEach((cut, at) => {
    const size = Math.min(cut.text.length, 16) * LETTER + 30;
    const start = Math.max(2, Math.min(edgeX(cut.edge) - size / 2, right(plain - 1) + (apart ? GAP / 2 : 0) - size));
    const free = lanes.findIndex((end) => end + 3 < start);
    const lane = free < 0 ? lanes.length : free;
    lanes[lane] = start + size;
    const place = { size, start: start - edgeX(cut.edge), y: LABELS + lane * LANE };
    // A label in a lower lane hangs from a stem, which passes behind the others.
    if (lane) picture.prepend(svg("line", { class: "stem", x1: edgeX(cut.edge), x2: edgeX(cut.edge), y1: LABELS, y2: place.y }));
    picture.append(handle(cutting, at, place, { classes, plain, edgeX, edgeOf: (event) => edgeAt(xOf(event)) }));
  });
  // Values along the axis, wherever no cut's label stands.
  let taken = 0;
  for (let edge = 0; cutting && edge < plain - 1; edge++) {
    const text = shortened(classes[edge].value, 12 * LETTER);
    const [x, half] = [edgeX(edge), (text.length * LETTER) / 2];
    const isBesideCut = cutting.cuts.some((cut) => Math.abs(edgeX(cut.edge) - x) < half + (cut.text.length * LETTER) / 2 + 34);
    if (isBesideCut || x - half < Math.max(taken, LEFT) || x + half > right(plain - 1)) continue;
    picture.append(svg("text", { class: "tick", x, y: LABELS + 14 }, text));
    taken = x + half + 36;
  }
  picture.append(readout);
  const below = isUpright && step >= 11 ? longest * LETTER + 6 : 0;
  picture.setAttribute("height", LABELS + Math.max(lanes.length * LANE, LANE, below) + 2);
  return picture;
}

function handle(cutting, at, { size, start, y }, { classes, plain, edgeX, edgeOf }) {
  const { edge, text } = cutting.cuts[at];
  // A cut stops beside its neighbours, so that it stays the same cut.
  const lowest = Math.floor(cutting.cuts[at - 1]?.edge ?? -1) + 1;
  const highest = Math.ceil(cutting.cuts[at + 1]?.edge ?? plain - 1) - 1;
  const within = (wanted) => Math.max(lowest, Math.min(highest, wanted));
  const moveTo = (wanted) => lowest <= highest && within(wanted) !== edge && cutting.move(at, classes[within(wanted)].value);
  const label = svg("text", { x: start + 8, y: y + 14 }, shortened(text, 16.5 * LETTER));
  let grabbed = null;
  const group = svg("g", {
    class: "cut", transform: `translate(${edgeX(edge)})`, tabindex: 0, role: "slider",
    "data-key": `cut ${at}`, "data-fallback": at ? `cut ${at - 1}` : "add",
    "aria-label": `Cut ${at + 1}`, "aria-valuetext": text, "aria-valuenow": edge, "aria-valuemin": 0, "aria-valuemax": plain - 2,
    onkeydown(event) {
      const stride = event.shiftKey ? 5 : 1;
      if (event.key === "ArrowLeft") moveTo(Math.ceil(edge) - stride);
      else if (event.key === "ArrowRight") moveTo(Math.floor(edge) + stride);
      else if (["Delete", "Backspace"].includes(event.key)) cutting.remove(at);
      else if (event.key === "Enter") cutting.type(at);
      else return;
      event.preventDefault();
    },
    onpointerdown(event) {
      if (event.button) return;
      grabbed = { x: event.clientX, part: event.target.closest("[data-part]")?.dataset.part, edge: null };
      group.setPointerCapture(event.pointerId);
      group.classList.add("held");
    },
    onpointermove(event) {
      if (!grabbed || lowest > highest || (grabbed.edge === null && Math.abs(event.clientX - grabbed.x) < 4)) return;
      const offset = grabbed.x - group.ownerSVGElement.getBoundingClientRect().left - edgeX(edge);
      grabbed.edge = within(edgeOf({ clientX: event.clientX - offset }));
      group.setAttribute("transform", `translate(${edgeX(grabbed.edge)})`);
      label.textContent = shortened(classes[grabbed.edge].value, size - 16);
    },
    onlostpointercapture() {
      const { part, edge: reached } = grabbed;
      grabbed = null;
      group.classList.remove("held");
      if (reached !== null) moveTo(reached);
      else if (part === "remove") cutting.remove(at);
      else if (part === "label") cutting.type(at);
    },
  },
    svg("line", { class: "grip", y1: TOP, y2: COUNTS[1] }),
    svg("line", { y1: TOP, y2: LABELS }),
    svg("g", { "data-part": "label" }, svg("title", {}, "Drag to move, or click to type"), svg("rect", { x: start, y, width: size, height: 20, rx: 10 }), label),
    svg("g", { "data-part": "remove" }, svg("title", {}, "Remove this cut"),
      svg("circle", { cx: start + size - 11, cy: y + 10, r: 8 }),
      svg("path", { d: `M${start + size - 14} ${y + 7}l6 6m0-6l-6 6` })),
  );
  return group;
}

// Neighbouring classes of one bin. Missing values and codes stand apart even if they share a row.
function runsOf(classes) {
  const runs = [];
  classes.forEach((one, at) => {
    if (at && !one.is_apart && one.bin === classes[at - 1].bin) runs.at(-1).last = at;
    else runs.push({ first: at, last: at, bin: one.bin });
  });
  return runs;
}

// A tiny class does not stretch the axis: it is drawn as an arrow at the top.
function rateScale(classes, rows, most) {
  const telling = classes.filter((one) => one.rows >= Math.min(20, most / 4));
  const highest = Math.max(1e-4, ...[...telling, ...rows].map((one) => one?.rate ?? 0));
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  const step = unit * [1, 2, 5, 10].find((times) => 5 * times * unit >= highest - 1e-12);
  const count = Math.ceil(highest / step - 1e-9);
  return {
    top: count * step,
    ticks: Array.from({ length: count + 1 }, (_, at) => at * step),
    places: Math.max(0, -Math.floor(Math.log10(step * 100) + 1e-9)),
  };
}
