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
  catch: ["Catch most, on a budget", "Flag at most, % of rows", 0.02],
  "lowest error": ["Fewest errors, may abstain", "Answer at least, % of rows", 0.8],
};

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
  const label = goal.label ?? form.label;
  const setGoal = (/** @type {Partial<Goal>} */ changes) =>
    session.edit({ action: "set goal", name: goal.name, label, share: goal.share, ...changes });
  const setLabel = (/** @type {string} */ chosen) => {
    set({ label: Number(chosen) });
    if (goal.name === "recall" || goal.name === "catch") setGoal({ label: Number(chosen) });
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
    h("p.muted", {}, `The search aims at ${state.goal.text}.`),
    field("Class to find", select("Class to find", label, classOptions(session), setLabel)),
    shareName &&
      field(
        shareName,
        number(Number(((goal.share ?? 0) * 100).toPrecision(12)), 0.001, 100, (share) =>
          setGoal({ share: share / 100 }),
        ),
      ),
    field(
      "Conditions, at most",
      number(form.size, 1, 200, (size) => set({ size: Math.round(size) })),
    ),
    h(
      "button.primary",
      { key: "list", disabled: Boolean(searching), onclick: () => session.ask("list") },
      icon("spark"),
      "Propose a whole list",
    ),
    option("rival", "Yours against the machine's", "The best list it finds of your list's size", !state.size),
    option("size curve", "What each condition buys", "Pick how long a list is worth having"),
    option("box curve", "Recall against precision", "Pick one box, from pure to broad"),
  );
}
