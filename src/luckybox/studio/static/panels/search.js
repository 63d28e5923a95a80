/**
 * Asking the search for a whole list, a curve or a rival.
 * @import { Session } from "../session.js"
 * @import { Goal, Question } from "../types.js"
 */

import { h } from "../dom.js";
import { classOptions, icon, select } from "./controls.js";

/** Each goal's name, and what its share means if it has one. @type {Record<string, [string, string?, number?]>} */
const GOALS = {
  auto: ["Whatever suits the table"],
  accuracy: ["Fewest errors"],
  balanced: ["Every class counts equally"],
  recall: ["Find most, at a precision", "Precision at least, %", 0.8],
  precision: ["Fewest alerts, at a recall", "Find at least, % of the class", 0.8],
  catch: ["Catch most, on a budget", "Flag at most, % of rows", 0.02],
  costs: ["Most gain, given costs"],
  "lowest error": ["Fewest errors, may abstain", "Answer at least, % of rows", 0.8],
};
const FOR_A_CLASS = ["recall", "precision", "catch", "costs"];
const DIRECTIONS = [
  ["high", "Where it is high"],
  ["low", "Where it is low"],
];

/** @param {Session} session */
export function searchPanel(session) {
  const { form, goal, state, searching } = session;
  const set = (/** @type {Partial<typeof form>} */ changes) =>
    session.update({ form: { ...form, ...changes } });
  const field = (/** @type {string} */ name, /** @type {ReturnType<typeof h>} */ control) =>
    h("label", {}, h("span", {}, name), control);
  /** @param {number} value @param {number} min @param {number} max @param {(value: number) => void} change */
  const number = (value, min, max, change) =>
    h("input", {
      type: "number",
      value,
      min,
      max,
      step: "any",
      onchange: ({ target }) => {
        if (target.valueAsNumber >= min && target.valueAsNumber <= max) return change(target.valueAsNumber);
        target.value = value;
        session.say({
          text: `That must be a number from ${min} to ${max}, so it stays ${value}.`,
          bad: true,
        });
      },
    });
  /** @param {Question["topic"]} topic @param {string} name @param {string} help */
  const option = (topic, name, help, disabled = false) =>
    h(
      "button.option",
      { disabled: disabled || Boolean(searching), onclick: () => session.ask(topic) },
      h("b", {}, name),
      h("span", {}, help),
    );
  const size = (/** @type {string} */ name) =>
    field(
      name,
      number(form.size, 1, 200, (next) => set({ size: Math.round(next) })),
    );
  const propose = (/** @type {string} */ name) =>
    h(
      "button.primary",
      { key: "list", disabled: Boolean(searching), onclick: () => session.ask("list") },
      icon("spark"),
      name,
    );
  const aim = h("p.muted", {}, `The search aims at ${state.goal.text}.`);
  if (state.amount) {
    const seek = (/** @type {string} */ name) => session.edit({ action: "seek", low: name === "low" });
    const direction = field("Look for", select("Look for", goal.name, DIRECTIONS, seek));
    const limit = size("Conditions in a box, at most");
    return h(".search", { key: "search" }, direction, aim, limit, propose("Propose the top boxes"));
  }

  const label = goal.label ?? form.label;
  const { name, share, value, miss, alert } = goal;
  const setGoal = (/** @type {Partial<Goal>} */ changes) =>
    session.edit({ action: "set goal", name, label, share, value, miss, alert, ...changes });
  /** @param {"miss" | "alert"} kind @param {string} title */
  const cost = (kind, title) =>
    field(
      title,
      h("input.formula", {
        "aria-label": title,
        title: "A number, or a formula such as 0.6 * amount",
        value: goal[kind] ?? "",
        onchange: ({ target: { value: text } }) =>
          setGoal({
            [kind]: text.trim() && Number.isFinite(Number(text)) ? Number(text) : text.trim() || null,
          }),
      }),
    );
  const numbers = state.columns.filter(({ kind, formula }) => kind === "numbers" && !formula);
  const values = [["", "Rows"], ...numbers.map((column) => [column.name])];
  const setLabel = (/** @type {string} */ chosen) => {
    set({ label: Number(chosen) });
    if (FOR_A_CLASS.includes(goal.name)) setGoal({ label: Number(chosen) });
  };
  const shareName = GOALS[goal.name]?.[1];
  const goals = Object.entries(GOALS).map(([name, [title]]) => [name, title]);
  if (goal.name === "other") goals.push(["other", "As in the rule file"]);
  return h(
    ".search",
    { key: "search" },
    field(
      "Goal",
      select("Goal", goal.name, goals, (name) => setGoal({ name, share: GOALS[name][2] ?? null })),
    ),
    aim,
    field("Class to find", select("Class to find", label, classOptions(session), setLabel)),
    shareName &&
      field(
        shareName,
        number(Number(((goal.share ?? 0) * 100).toPrecision(12)), 0.001, 100, (share) =>
          setGoal({ share: share / 100 }),
        ),
      ),
    name === "catch" &&
      field(
        "Catch most of",
        select("Catch most of", value ?? "", values, (next) => setGoal({ value: next || null })),
      ),
    name === "costs" && [cost("miss", "A miss costs"), cost("alert", "A false alert costs")],
    size("Conditions, at most"),
    propose("Propose a whole list"),
    option("rival", "Yours against the machine's", "The best list it finds of your list's size", !state.size),
    option("size curve", "What each condition buys", "Pick how long a list is worth having"),
    option("box curve", "Recall against precision", "Pick one box, from pure to broad"),
  );
}
