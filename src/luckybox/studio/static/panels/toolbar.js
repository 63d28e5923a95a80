/**
 * Above the plot: which columns, which rows, and the legend.
 * @import { Session } from "../session.js"
 * @import { State, View } from "../types.js"
 */

import { h } from "../dom.js";
import { WHOLE } from "../session.js";
import { classChip, icon, iconButton, select } from "./controls.js";

/** @type {[View["only"], string, string][]} */
const FILTERS = [
  ["all", "All", "Every row"],
  ["errors", "Errors", "Only the rows that the rules get wrong (E)"],
  ["uncovered", "Uncovered", "Only the rows that are in no box (U)"],
];

/** @param {Session} session */
export function toolbar(session) {
  const { x, y, only } = session.view;
  const offered = FILTERS.filter(([kind]) => kind !== "errors" || !session.state.amount);
  const filters = offered.map(([kind, name, title]) =>
    h("button", { title, "aria-pressed": kind === only, onclick: () => session.look({ only: kind }) }, name),
  );
  return h(
    ".toolbar",
    {},
    axisPicker(session, 0),
    iconButton("swap", "Swap the axes (X)", () => y && session.lookAt(y, x), { disabled: !y }),
    axisPicker(session, 1),
    h(".segments", { role: "group", "aria-label": "Rows to show" }, filters),
  );
}

/** @param {Session} session */
export function legend(session) {
  const { state, view } = session;
  const zoomed = String(view.window) !== String(WHOLE);
  return h(
    ".legend",
    {},
    h("ul", { "data-testid": "legend" }, state.amount ? shadeKey(session, state.amount) : classKey(session)),
    zoomed && h("button.quiet", { onclick: () => session.look({ window: WHOLE }) }, icon("fit"), "Zoom out"),
    mode(session),
  );
}

/** @param {Session} session @param {NonNullable<State["amount"]>} amount */
function shadeKey(session, { measure, title }) {
  const { state, view, scene } = session;
  if (!scene?.shades) return null;
  const { colors, legend, has_choice } = scene.shades;
  const choices = [
    ["", `${state.target} of each row`],
    ["nearby", `local ${title}`],
  ];
  const choose = (/** @type {string} */ choice) => session.look({ nearby: Boolean(choice) });
  const help = `Grey is the ${measure} of all the rows`;
  return [
    has_choice
      ? h("li", {}, select("Colour by", view.nearby ? "nearby" : "", choices, choose))
      : h("li.target.wide", { title: `The ${title}, among nearby rows` }, `local ${title}`),
    h(
      "li.ramp",
      { title: help, "--colors": colors.join() },
      legend.map((text) => h("span", {}, text)),
    ),
  ];
}

/** @param {Session} session */
function classKey(session) {
  const { state, scene } = session;
  const entries = [...state.classes.entries()].sort((a, b) => b[1].rows - a[1].rows);
  const filtered = scene?.layers.some(({ rows, total }) => rows !== total);
  const classes = entries.map(([label, { share }]) => {
    const figure = filtered ? `${scene?.layers[label]?.rows.toLocaleString("en-US")} shown` : share;
    return h("li", {}, classChip(session, label), h("span", {}, figure));
  });
  return [h("li.target", { title: state.target }, state.target), ...classes];
}

/** @param {Session} session */
function mode(session) {
  const { view, layer } = session;
  const leave = () => [session.look({ shuffle: 0, within: null }), session.focusPlot()];
  if (view.shuffle) {
    const again = h("button", { onclick: () => session.shuffle() }, "Again");
    return h(
      ".mode.luck",
      {},
      h("span", {}, "Shuffled: this is pure luck"),
      again,
      h("button", { onclick: leave }, "Back"),
    );
  }
  if (view.within) {
    const text = `Refining box ${layer?.number ?? ""}: drag to narrow it`;
    return h(".mode", {}, h("span", {}, text), h("button", { onclick: leave }, "Done"));
  }
  const title = "See this view as pure luck would draw it";
  const name = `Try it on shuffled ${session.state.amount ? "values" : "labels"}`;
  return h(
    "button.quiet",
    { title, "aria-label": name, onclick: () => session.shuffle() },
    icon("shuffle"),
    h("span.wordy", {}, name),
  );
}

/** @param {Session} session @param {number} side */
function axisPicker(session, side) {
  const { state, view, scene } = session;
  const [own, other] = side ? [view.y, view.x] : [view.x, view.y];
  const letter = side ? "y" : "x";
  const names = state.columns
    .filter(({ name, left_out }) => !left_out || name === own)
    .map(({ name }) => [name]);
  const choose = (/** @type {string} */ name) => {
    const rest = name === other ? own : other;
    if (side) session.lookAt(rest ?? name, rest && name ? name : null);
    else session.lookAt(name, rest);
  };
  const kind = state.columns.find(({ name }) => name === own)?.kind;
  const scales = (kind === "dates" ? ["linear", "quantile"] : ["linear", "log", "quantile"]).map((each) => [
    each,
  ]);
  const scale = view.scales[side] === "auto" ? (scene?.[letter].scale ?? "linear") : view.scales[side];
  const rescale = (/** @type {string} */ next) =>
    session.look({ scales: side ? [view.scales[0], next] : [next, view.scales[1]], window: WHOLE });
  return h(
    ".picker",
    {},
    h("span", {}, letter),
    select(`${letter} column`, own ?? "", side ? [...names, ["", "(none)"]] : names, choose, {
      class: "column",
    }),
    kind && kind !== "categories" && select(`${letter} scale`, scale, scales, rescale, { class: "scale" }),
  );
}
