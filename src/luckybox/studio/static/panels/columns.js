/**
 * New columns, which columns the gallery and the search may use, and the notes on how the table was read.
 * @import { Session } from "../session.js"
 */

import { h } from "../dom.js";

const MOST_LISTED = 200;

/** @param {Session} session */
export function columnsPanel(session) {
  const { columns, notes } = session.state;
  const filter = session.columnFilter.toLowerCase();
  const matching = columns.filter(({ name }) => name.toLowerCase().includes(filter));
  const waiting = /** @type {string[] | undefined} */ (
    session.link.outbox.findLast(({ edit }) => edit.action === "leave out")?.edit.columns
  );
  const leftOut = waiting ?? columns.filter((column) => column.left_out).map(({ name }) => name);
  const items = matching.slice(0, MOST_LISTED).map(({ name, kind, formula }) => {
    const checked = !leftOut.includes(name);
    const next = checked ? [...leftOut, name] : leftOut.filter((each) => each !== name);
    const onchange = () => session.edit({ action: "leave out", columns: next });
    return h(
      "label",
      {},
      h("input", { type: "checkbox", checked, onchange }),
      h("span.grow", {}, name),
      h("small", {}, formula && formula !== name ? `= ${formula}` : kind),
    );
  });
  return h(
    ".columns",
    { key: "columns" },
    formulaForm(session),
    h("p.muted", {}, "Untick a column to leave it out of the gallery and the search."),
    columns.length > 12 &&
      h("input", {
        type: "search",
        "aria-label": "Find a column",
        placeholder: `Find among ${columns.length.toLocaleString("en-US")} columns`,
        value: session.columnFilter,
        oninput: ({ target }) => session.update({ columnFilter: target.value }),
      }),
    h("div", {}, items),
    matching.length > MOST_LISTED && h("p.muted", {}, `and ${matching.length - MOST_LISTED} more`),
    notes.map((note) => h("p.muted", {}, note)),
  );
}

/** @param {Session} session */
function formulaForm(session) {
  const { formula, state } = session;
  const add = async () => {
    if (!formula.trim()) return;
    session.update({ formula: "" });
    if (!(await session.edit({ action: "derive", definition: formula })))
      return session.update({ formula: session.formula || formula });
    const added = session.state.columns.findLast((each) => each.formula)?.name;
    if (added && added !== session.view.x && added !== session.view.y)
      session.lookAt(added, session.view.y ?? session.view.x);
    session.focusPlot();
  };
  const [a = "a", b = "b"] = state.columns
    .filter(({ kind, name }) => kind === "numbers" && /^\w+$/.test(name))
    .map(({ name }) => name);
  return h(
    ".line",
    {},
    h("input.grow", {
      "aria-label": "New column",
      placeholder: `ratio = ${a} / ${b}`,
      spellcheck: "false",
      value: formula,
      oninput: ({ target }) => session.update({ formula: target.value }),
      onkeydown: ({ key }) => void (key === "Enter" && add()),
    }),
    h("button", { disabled: !formula.trim(), onclick: add }, "Add a column"),
  );
}
