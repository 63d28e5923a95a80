/**
 * Under the plot: the row that was clicked, some rows of the selected box, or else how to go on.
 * @import { Session } from "../session.js"
 * @import { Rows } from "../types.js"
 */

import { h } from "../dom.js";
import { classChip } from "./controls.js";

const FIRST_STEPS = [
  ["Drag a box", "around rows of one colour. The border means open."],
  ["Read the certificate:", "real or luck? It holds through any redrawing."],
  ["Try another view", "for what is still missed. Then copy the SQL."],
];
const NEXT_STEPS = [
  ["Click a box", "to see its rows and move its edges, or a dot to see that row and its boxes."],
  ["Refine a box", "in a second view to build it on more columns. A dashed box tests columns not on show."],
  ["Scroll to zoom,", "and hold Space to pan. The ? key lists all that the keyboard can do."],
];

/** @param {Session} session */
export function dock(session) {
  const { point, boxRows, layer, state } = session;
  const rows = point ?? (layer && boxRows);
  if (!rows) {
    const steps = (state.layers.length ? NEXT_STEPS : FIRST_STEPS).map(([lead, rest]) =>
      h("li", {}, h("p", {}, h("b", {}, lead), ` ${rest}`)),
    );
    return h(
      "section.card.dock",
      {},
      !layer && h("ol.steps", { class: state.layers.length ? "" : "numbered" }, steps),
      !state.layers.length &&
        state.notes.length > 0 &&
        h("p.notes", { title: state.notes.join("\n") }, state.notes.join(" ")),
    );
  }
  const title = rows.rows.length ? "Some rows in this box" : "No row is in this box";
  return h(
    "section.card.dock",
    { "data-testid": "rows" },
    h("h2", {}, point ? decision(session, point.rows[0].boxes) : title),
    rows.rows.length > 0 && h(".scroll", { tabindex: 0 }, table(session, rows)),
  );
}

/** @param {Session} session @param {number[]} boxes */
function decision({ state }, boxes) {
  if (state.amount) return `This row is in ${named(boxes) || "no box"}.`;
  const [decider, ...overruled] = boxes;
  const says = (/** @type {number} */ number) => state.layers.find((layer) => layer.number === number)?.says;
  if (!decider) {
    const outcome = state.default.label === null ? "no answer" : `the default, ${state.default.says}`;
    return `No box holds this row, so it gets ${outcome}.`;
  }
  const others = overruled.map((number) => `box ${number} (${says(number)})`).join(", ");
  return `Box ${decider} decided this row: ${says(decider)}.${others && ` It overrules ${others}.`}`;
}

/** @param {number[]} boxes */
function named(boxes) {
  return new Intl.ListFormat("en").format(boxes.map((number) => `box ${number}`));
}

/** An amount is among the columns, and no box decides it. @param {Session} session @param {Rows} rows */
function table(session, { columns, rows }) {
  const { amount, target } = session.state;
  const heads = [...(amount ? [] : [target, "decided by"]), ...columns].map((name) => h("th", {}, name));
  const lines = rows.map(({ label, boxes, cells }) =>
    h(
      "tr",
      {},
      !amount && h("td", {}, classChip(session, label)),
      !amount && h("td", {}, boxes.length ? `box ${boxes[0]}` : "none"),
      cells.map((cell) => h("td", { class: cell === null ? "missing" : "" }, cell ?? "missing")),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines));
}
