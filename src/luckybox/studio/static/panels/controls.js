/**
 * Small parts that several panels use.
 * @import { Props } from "../dom.js"
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";

/** Strokes on a 16 by 16 grid. */
const ICONS = {
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  redo: "m10.5 3 3 3-3 3m3-3H6a3.5 3.5 0 0 0 0 7h3",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  report: "M3.5 1.5h6l3 3v10h-9zM6 8h4m-4 3h4",
  theme: "M8 2a6 6 0 1 0 6 6.5A4.5 4.5 0 0 1 8 2z",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h0m2.3 0h0m2.4 0h0m2.3 0h0M5.5 9.5h5",
  swap: "M2.5 5.5h11L11 3m2.5 7.5h-11L5 13",
  shuffle: "M2 4.5h2.5l6 7H14M2 11.5h2.5l6-7H14m-1.5-2 2 2-2 2m0 3 2 2-2 2",
  show: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 1 0 .01 0",
  hide: "M1.5 7S4 10.5 8 10.5 14.5 7 14.5 7M8 10.5V13m-3.7-3.5-1.3 2m8.7-2 1.3 2",
  lock: "M3.5 7.5h9v6h-9zm2 0V5a2.5 2.5 0 0 1 5 0v2.5",
  unlock: "M3.5 7.5h9v6h-9zm2 0V5a2.5 2.5 0 0 1 4.8-1",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  delete: "M2.5 4.5h11M6 4.5v-2h4v2m-6 0 .6 9h6.8l.6-9",
  close: "m4 4 8 8m0-8-8 8",
  refine: "M2 3h12L9.5 8.5V13l-3 1V8.5z",
  spark: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6z",
  tidy: "M2.5 4h11m-11 4h7m-7 4h4m3.5-.5 1.5 1.5 3-3.5",
  real: "m3.5 8.5 3 3 6-7",
  luck: "M5.7 6a2.3 2.3 0 1 1 3.5 2c-.8.5-1.2.9-1.2 1.7M8 12.3h0",
  fit: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[name] }));
}

/** @param {keyof typeof ICONS} name @param {string} title @param {() => unknown} onclick @param {Props} more */
export function iconButton(name, title, onclick, more = {}) {
  return h("button.quiet.square", { title, "aria-label": title, onclick, ...more }, icon(name));
}

/**
 * @param {string} name for screen readers @param {string | number} value
 * @param {(string | number)[][]} options each a value, and its text where that differs
 * @param {(value: string) => unknown} choose @param {Props} more
 */
export function select(name, value, options, choose, more = {}) {
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) => choose(target.value);
  const items = options.map(([each, text]) => h("option", { value: String(each) }, text ?? each));
  return h("select", { "aria-label": name, value: String(value), onchange, ...more }, items);
}

/** @param {Session} session */
export function classOptions({ state }) {
  return state.classes.map(({ name }, label) => [label, name]);
}

/** @param {Session} session @param {number | null} label @param {string} text */
export function classChip(session, label, text = session.state.classes[label ?? -1]?.name) {
  return h("span.chip", { "--color": session.color(label), title: text }, h("span", {}, text));
}

/** A box's text in pieces, so that a line breaks between its conditions. @param {string} text */
export function clauses(text) {
  return text.split(/ (?=and )/).flatMap((clause, place) => [place > 0 && " ", h("span", {}, clause)]);
}
