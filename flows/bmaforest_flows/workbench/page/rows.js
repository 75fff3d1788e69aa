// The card's rows as a table, like the report's.

import { badge, fixed, html, percent } from "./dom.js";

export const headings = (...more) =>
  html("thead", {}, html("tr", {},
    ["Attribute", "Points", "Against the mean", "Rows", "Share", "Event rate", "WoE", ...more]
      .map((words) => html("th", { scope: "col" }, words))));

export const widestLead = (view) =>
  Math.max(1, ...view.characteristics.flatMap((one) => one.rows.map((row) => Math.abs(row.lead))));

export const marks = (row) => [
  row.override && badge("watch", "set by hand", `Fitted: ${row.override.fitted_points}. ${row.override.reason}`),
  row.is_neutral && !row.override
    ? badge("plain", "thin, so neutral", "Too few outcomes for points of its own")
    : row.is_thin && badge("watch", "thin"),
  row.is_reversed && badge("bad", "reversal", "The points run against the event rates"),
];

// The cells that follow the points.
export const figureCells = (row, widest) => [
  html("td", { class: "lead" },
    html("i", { class: row.lead > 0 ? "gain" : "loss", style: { width: `${(50 * Math.abs(row.lead)) / widest}%` } })),
  [fixed(row.rows), percent(row.share), percent(row.rate), fixed(row.woe, 2)].map((text) => html("td", {}, text)),
];
