/**
 * The selected box, condition by condition, for typing exact values.
 * @import { Condition, Level, Op } from "../plot/types.js"
 * @import { Session } from "../session.js"
 * @import { Layer } from "../types.js"
 */

import { h } from "../dom.js";
import { classOptions, icon, iconButton, select } from "./controls.js";

const MISSING_OPS = [["is missing"], ["is not missing"]];
const EDGE_OPS = [[">=", "≥"], [">"], ["<=", "≤"], ["<"], ...MISSING_OPS];
const SET_OPS = [["in"], ["not in"], ...MISSING_OPS];

/** @param {Session} session @param {Layer} layer @param {number} place */
export function editor(session, layer, place) {
  const { state, unfinished, view } = session;
  const saved = layer.conditions;
  const conditions = unfinished ? saved.toSpliced(unfinished.place, 1, unfinished.condition) : saved;
  const rows = conditions.map((condition, at) =>
    conditionRow(session, condition, (changed) => changeCondition(session, saved, at, changed)),
  );
  const begin = (/** @type {string} */ column) => {
    const op = kindOf(session, column) === "categories" ? "in" : ">=";
    changeCondition(session, saved, saved.length, { column, op, value: null, or_missing: false });
  };
  const columns = state.columns.filter((column) => !column.left_out).map(({ name }) => [name]);
  const labels = [...classOptions(session), ...(layer.label < 0 ? [[-1, layer.says]] : [])];
  return h(
    "fieldset.editor",
    { disabled: layer.locked },
    rows,
    h(
      ".line",
      { key: "more" },
      select("Add a condition", "", [["", "Add a condition…"], ...columns], begin, { class: "grow" }),
      h(
        "button",
        {
          "aria-pressed": Boolean(view.within),
          disabled: layer.hidden,
          onclick: () => session.refine(),
          title: "Show only its rows, and narrow it on other columns (R)",
        },
        icon("refine"),
        "Refine",
      ),
    ),
    h(
      ".line",
      { key: "whole" },
      !state.amount &&
        select("Label", layer.label, labels, (label) =>
          session.editLayer("relabel", { label: Number(label) }),
        ),
      h("input.grow", {
        "aria-label": "Name",
        placeholder: "Name it",
        maxlength: 200,
        value: layer.name,
        onchange: ({ target }) => session.edit({ action: "rename", layer: layer.id, name: target.value }),
      }),
      h(
        ".group",
        {},
        iconButton("up", "Move up", () => session.reorder(1), {
          disabled: place === session.layers.length - 1,
        }),
        iconButton("down", "Move down", () => session.reorder(-1), { disabled: place === 0 }),
        iconButton("delete", "Delete", () => [session.editLayer("delete"), session.focusPlot()]),
      ),
    ),
  );
}

/** @param {Session} session @param {Condition[]} saved @param {number} place @param {Condition | null} changed */
function changeCondition(session, saved, place, changed) {
  const { setAside } = session;
  const [before, earlier] = [saved.at(place), setAside.get(place)];
  const needsValue = changed?.value === null && !changed.op.endsWith("missing");
  if (needsValue && earlier?.column !== changed.column)
    return session.update({ unfinished: { place: before ? place : Infinity, condition: changed } });
  if (!changed) setAside.clear();
  else if (before && before.value !== null && changed.value === null) setAside.set(place, before);
  const kept = needsValue && earlier ? { ...earlier, op: changed.op } : changed;
  session.update({ unfinished: null });
  if (before || kept)
    session.editLayer("reshape", { conditions: saved.toSpliced(place, 1, ...(kept ? [kept] : [])) });
}

/** @param {Session} session @param {Condition} condition @param {(changed: Condition | null) => void} change */
function conditionRow(session, condition, change) {
  const { column, op, value, or_missing } = condition;
  const isSet = op === "in" || op === "not in" || kindOf(session, column) === "categories";
  const valued = !op.endsWith("missing");
  const chooseOp = (/** @type {string} */ next) => {
    const bare = next.endsWith("missing") ? { value: null, or_missing: false } : {};
    change({ ...condition, op: /** @type {Op} */ (next), ...bare });
  };
  const setValue = (/** @type {Condition["value"]} */ next) => change({ ...condition, value: next });
  const toggleMissing = () => change({ ...condition, or_missing: !or_missing });
  return h(
    ".condition",
    { class: valued ? kindOf(session, column) : "bare" },
    h("span.column", { title: column }, column),
    select(`Test on ${column}`, op, isSet ? SET_OPS : EDGE_OPS, chooseOp),
    valued && (isSet ? levelInput(session, condition, setValue) : edgeInput(session, condition, setValue)),
    valued &&
      h(
        "button.quiet.null",
        {
          "aria-pressed": or_missing,
          title: "Let missing values pass too",
          "aria-label": `${column} or missing`,
          onclick: toggleMissing,
        },
        "+null",
      ),
    iconButton("close", `Remove this test on ${column}`, () => [change(null), session.focusPlot()]),
    Array.isArray(value) &&
      h(
        ".levels",
        {},
        value.map((level, i) => {
          const onclick = () => (value.length > 1 ? setValue(value.toSpliced(i, 1)) : change(null));
          return h(
            "button",
            { title: `Remove ${level}`, onclick },
            h("span", {}, String(level)),
            icon("close"),
          );
        }),
      ),
  );
}

/** @param {Session} session @param {Condition} condition @param {(value: number | string) => void} setValue */
function edgeInput(session, { column, op, value }, setValue) {
  const isDate = kindOf(session, column) === "dates";
  const onchange = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    const text = target.value.trim();
    const number = Number(/^-?\d{1,3}(,\d{3})+(\.\d*)?$/.test(text) ? text.replaceAll(",", "") : text);
    if (text && (isDate || Number.isFinite(number))) setValue(isDate ? text : number);
    else
      session.say({
        text: `The edge on ${column} must be a ${isDate ? "date" : "number"}, not "${text}".`,
        bad: true,
      });
  };
  return h("input", {
    "aria-label": `${column} ${op}`,
    placeholder: isDate ? "2024-03-01" : "number",
    value: String(value ?? "")
      .replace(/(T00:00:00|(?<=T\d\d:\d\d):00)(\.000)?$/, "")
      .replace("T", " "),
    onchange,
  });
}

/** @param {Session} session @param {Condition} condition @param {(value: Level[]) => void} setValue */
function levelInput(session, { column, value }, setValue) {
  const listed = Array.isArray(value) ? value : [];
  const known = session.levels.get(column) ?? [];
  const list = `levels-${session.state.columns.findIndex(({ name }) => name === column)}`;
  const onfocus = async () => {
    const reply = await session.link.request({ kind: "levels", column });
    session.levels.set(column, "error" in reply ? [] : reply.levels);
    session.update({});
  };
  const onchange = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    const text = target.value;
    const numeric = typeof (listed[0] ?? known[0]) === "number" && Number.isFinite(Number(text));
    target.value = "";
    const loosely = (/** @type {Level} */ level) => String(level).toLowerCase() === text.trim().toLowerCase();
    const level = known.find((each) => String(each) === text) ?? known.find(loosely);
    if (text) setValue([...listed, level ?? (numeric ? Number(text) : text)]);
  };
  return h(
    "span",
    {},
    h("input", { "aria-label": `Add a value of ${column}`, placeholder: "add…", list, onfocus, onchange }),
    h(
      "datalist",
      { id: list },
      known.map((level) => h("option", { value: String(level) })),
    ),
  );
}

/** @param {Session} session @param {string} column */
function kindOf({ state }, column) {
  return state.columns.find(({ name }) => name === column)?.kind;
}
