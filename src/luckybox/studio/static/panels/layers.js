/**
 * The boxes as layers, the deciding one first, and then the default.
 * @import { Session } from "../session.js"
 * @import { Figures, Layer } from "../types.js"
 */

import { h, once } from "../dom.js";
import { classChip, classOptions, clauses, icon, iconButton, select } from "./controls.js";
import { editor } from "./editor.js";

/** @type {WeakMap<Session, string | null>} */
const scrolledTo = new WeakMap();
/** @type {WeakMap<Layer, ReturnType<typeof h>>} */
const closedCards = new WeakMap();

/** @param {Session} session */
export function layersPanel(session) {
  const { layers, state, searching } = session;
  const busy = Boolean(searching);
  const cards = layers.map((layer) => {
    const card = () => layerCard(session, layer);
    return layer.id === session.selected ? card() : once(closedCards, layer, card);
  });
  return [
    h(
      ".actions",
      { key: "actions" },
      h(
        "button",
        { onclick: () => session.ask("next box"), disabled: busy, title: "Ask the search (S)" },
        icon("spark"),
        "Suggest a box",
      ),
      !state.amount &&
        h(
          "button",
          {
            onclick: () => session.ask("tidy"),
            disabled: busy || !state.size,
            title: "Round edges, and drop what does not pay (T)",
          },
          icon("tidy"),
          "Tidy",
        ),
      state.size > 0 &&
        h(
          "span.muted",
          {},
          `${state.size.toLocaleString("en-US")} ${state.size === 1 ? "condition" : "conditions"}`,
        ),
    ),
    h(
      "p.basis.muted",
      { key: "basis", "data-testid": "basis" },
      `The search aims at ${state.goal.text}.`,
      state.figure_rows && ` The figures below are from ${state.figure_rows}.`,
    ),
    h(
      "ol.layers",
      { key: "layers" },
      cards.reverse(),
      !layers.length && h("li.none", {}, "No boxes yet. Drag on the plot to draw one."),
      !state.amount && defaultCard(session),
    ),
  ];
}

/** @param {Session} session @param {Layer} layer */
function layerCard(session, layer) {
  const { id, hidden, locked } = layer;
  const selected = id === session.selected;
  const place = () => session.layers.findIndex((each) => each.id === id);
  const toggle = (/** @type {string} */ action) => () => session.edit({ action, layer: id });
  const pick = () => {
    session.select(selected ? null : id);
    if (!selected) session.reveal(layer);
    session.focusPlot();
  };
  const summary = h(
    "button.summary",
    { "aria-expanded": selected, onclick: pick },
    h("span.number", {}, layer.number ?? "–"),
    h("span.muted", {}, session.state.amount ? "is " : "says ", h("b", {}, layer.says)),
    h("span.name", {}, layer.name),
  );
  return h(
    "li.layer",
    {
      key: id,
      class: [selected && "selected", hidden && "hidden"].filter(Boolean).join(" "),
      "--color": session.color(layer.label),
      "data-testid": "layer",
      ref: (/** @type {HTMLElement} */ card) => selected && scrollTo(session, card),
      ondragover: (/** @type {DragEvent} */ event) => event.preventDefault(),
      ondrop: (/** @type {DragEvent} */ event) =>
        session.edit({ action: "reorder", layer: event.dataTransfer?.getData("layer"), place: place() }),
    },
    h(
      ".heading",
      {
        draggable: String(!locked),
        ondragstart: (/** @type {DragEvent} */ event) => event.dataTransfer?.setData("layer", id),
      },
      summary,
      iconButton(locked ? "lock" : "unlock", locked ? "Unlock" : "Lock", toggle(locked ? "unlock" : "lock"), {
        class: locked ? "" : "shy",
      }),
      iconButton(hidden ? "hide" : "show", hidden ? "Show" : "Hide", toggle(hidden ? "show" : "hide"), {
        class: hidden ? "" : "shy",
      }),
    ),
    !selected && h("p.rule", { onclick: pick }, clauses(layer.text)),
    layer.warning && h("p.doubt", {}, layer.warning),
    layer.figures && figures(layer.figures),
    selected && editor(session, layer, place()),
    selected &&
      layer.figures &&
      session.state.certificate.priced &&
      h("p.bits.muted", {}, layer.figures.bits),
  );
}

/** @param {Session} session */
function defaultCard(session) {
  const { label, says, figures: own } = session.state.default;
  const options = [...classOptions(session), ...(label === -1 ? [[-1, says]] : []), ["", "no answer"]];
  const choose = (/** @type {string} */ next) =>
    session.edit({ action: "set default", label: next ? Number(next) : null });
  return h(
    "li.layer.otherwise",
    { key: "default", "--color": session.color(label) },
    h(
      ".heading",
      {},
      classChip(session, label, "Otherwise"),
      select("Default label", label ?? "", options, choose),
    ),
    own && figures(own),
  );
}

/** @param {Figures} figures */
export function figures({ rows, figure, against, verdict, real, conditions, bar }) {
  const right = [figure[0], h("b", {}, figure[1]), figure[2]];
  const title =
    "Whether these rows show that it matters, allowing for all the boxes that could have been drawn";
  const lucky = real && conditions.length > 1 ? conditions.filter((each) => each.real === false) : [];
  return h(
    ".figures",
    {},
    bar.length > 0 && meter(bar),
    h("p", {}, h("span", {}, right), h("span", {}, h("b", {}, rows), rows === "1" ? " row" : " rows")),
    verdict &&
      h("p", {}, h("span", { class: real ? "real" : "luck", title }, verdict), h("span", {}, against)),
    lucky.length > 0 && h("p.doubt", {}, `Could be luck: ${lucky.map(({ text }) => text).join("; ")}`),
  );
}

/** @param {number[]} bar */
function meter([bound, seen, upper, overall]) {
  const marks = { "--bound": bound, "--seen": seen, "--upper": upper, "--overall": overall };
  if (upper === undefined) return h(".meter", marks);
  return h(".meter.interval", {
    ...marks,
    title: "Its value and its bounds. The line marks the whole table's",
  });
}

/** Once for each selection, and only the list: a notebook must not jump. @param {Session} session @param {HTMLElement} card */
function scrollTo(session, card) {
  const panel = card.closest(".panel");
  if (!panel || scrolledTo.get(session) === session.selected) return;
  scrolledTo.set(session, session.selected);
  const [outer, inner] = [panel, card].map((each) => each.getBoundingClientRect());
  panel.scrollTop += Math.min(inner.top - outer.top - 8, Math.max(0, inner.bottom - outer.bottom + 8));
}
