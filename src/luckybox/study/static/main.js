/**
 * The participants' page: one round at a time on the studio's plot.
 * @import { PlotBox } from "/static/studio/plot/types.js"
 * @import { Action, State } from "./types.js"
 */

import { h, render } from "/static/studio/dom.js";
import { Plot } from "/static/studio/plot/plot.js";
import { resultsView } from "./results.js";
import { Session } from "./session.js";

const CLASSES = ["Blue", "Orange"].map((name) => ({ name, color: "" }));
const MOST_BOXES = 200;

/** @type {State | null} */ let state = null;
/** The boxes as they stand are last; before them is what undo returns to. @type {PlotBox[][]} */
let drawings = [[]];
/** @type {string | null} */ let selected = null;
let [lastId, nickname, problem, finishing] = [0, "", "", false];

const session = new Session((offline) => {
  problem = offline ? "Cannot reach the study. Keep this page open: it is trying again." : "";
  show();
});
const host = document.createElement("div");
const plot = new Plot(host, {
  anonymous: true,
  onDraw(conditions, label) {
    if (boxes().length >= MOST_BOXES) return;
    selected = String(++lastId);
    edit("draw", [...boxes(), { id: selected, label, conditions }]);
  },
  onReshape: (id, conditions) => edit("reshape", changed(id, { conditions })),
  onSelect(id) {
    selected = id;
    show();
  },
});

const boxes = () => drawings[drawings.length - 1];
/** @param {string} id @param {Partial<PlotBox>} change */
const changed = (id, change) => boxes().map((box) => (box.id === id ? { ...box, ...change } : box));
/** @param {PlotBox} box */
const relabel = (box) => edit("relabel", changed(box.id, { label: 1 - box.label }));
/** @param {PlotBox} box */
const remove = (box) =>
  edit(
    "delete",
    boxes().filter((each) => each !== box),
  );

/** @param {Action} action @param {PlotBox[]} next */
function edit(action, next) {
  if (finishing) return;
  drawings.push(next);
  save(action);
}

function undo() {
  if (finishing || drawings.length < 2) return;
  drawings.pop();
  save("undo");
}

/** @param {Action} action */
async function save(action) {
  const drawn = boxes().map(({ label, conditions }) => ({ label, conditions }));
  const step = state?.step;
  finishing = action === "finish";
  const reply = session.ask("drawing", { step, action, boxes: drawn, nickname });
  show();
  try {
    // A step that was not saved has been finished in another tab.
    if (!(await reply).saved || action === "finish") start(await session.ask("state"));
  } catch (error) {
    finishing = false;
    fail(error);
  }
  show();
}

/** @param {State} next */
function start(next) {
  if (next.step === state?.step) return;
  [state, selected, finishing] = [next, null, false];
  drawings = [(next.boxes ?? []).map((box) => ({ ...box, id: String(++lastId) }))];
  for (const [code, color] of next.colors.entries()) CLASSES[code].color = color;
  show();
  if (next.scene) plot.show(next.scene, CLASSES);
}

/** @param {unknown} error */
function fail(error) {
  problem = error instanceof Error ? error.message : String(error);
  show();
}

function show() {
  const handOver = session.joinToken ? () => session.handOver() : null;
  render(
    document.body,
    state && header(state),
    problem && h("p.problem", { key: "problem", role: "alert" }, problem),
    state && (state.results ? resultsView(state.results, state.steps, handOver) : roundView(state)),
  );
  plot.setBoxes(
    boxes().map((box, index) => ({ ...box, title: String(index + 1) })),
    selected,
  );
}

/** @param {State} state */
function header({ step, steps }) {
  const title = step > steps ? "Finished" : step ? `Round ${step} of ${steps}` : "Practice round";
  return h(
    "header",
    { key: "header" },
    h("h1", { "aria-live": "polite" }, title),
    h("progress", { max: steps, value: Math.max(0, step - 1), "aria-label": "Rounds finished" }),
    h("span.hint", { "data-testid": "saved" }, session.pending ? "Saving…" : "Saved"),
  );
}

/** @param {State} state */
function roundView(state) {
  const { step, steps } = state;
  const next = step === steps ? "Finish and see results" : step ? "Next round" : `Start the ${steps} rounds`;
  return h(
    "main.round",
    { key: "round" },
    h(".stage", { ref: (element) => host.isConnected || element.append(host) }),
    h(
      "aside",
      {},
      h("h2", {}, "Box where one colour dominates"),
      instructions(state),
      h(
        ".heading",
        {},
        h("h3", {}, "Your boxes"),
        h("button.quiet", { onclick: undo, disabled: drawings.length < 2 }, "Undo"),
      ),
      boxes().length
        ? h("ul.boxes", {}, boxes().map(boxRow).reverse())
        : h("p.boxes.hint", {}, "None yet. A round with no box cannot be won."),
      !step && nicknameField(),
      h(
        "button.primary",
        // The second click of a double click would pass the next round unseen.
        { key: "next", onclick: (event) => event.detail > 1 || save("finish"), disabled: finishing },
        next,
      ),
      h("p.hint", { key: "leave" }, "You can leave at any time. This page's address brings you back."),
    ),
  );
}

/** @param {State} state */
function instructions({ step, continues }) {
  const rules = h(
    "ol",
    {},
    h(
      "li",
      {},
      "Drag on the plot to draw a box. It takes the colour of most of its points, and predicts that for new ones.",
    ),
    h("li", {}, "Select a box to move or resize it. Where boxes overlap, the newest decides."),
    h("li", {}, "Points outside every box do not count. The most accurate boxes win the round."),
    h("li", {}, "You play against algorithms that see the same points. Scores come at the end."),
  );
  if (!step) return rules;
  return [
    h("p", {}, continues ? "The last round's points, with more added." : "A new set of points."),
    h("details", {}, h("summary.hint", {}, "How it works"), rules),
  ];
}

/** @param {PlotBox} box @param {number} index */
function boxRow(box, index) {
  const { name, color } = CLASSES[box.label];
  const select = () => {
    selected = box.id;
    host.focus();
    show();
  };
  return h(
    "li",
    { key: box.id, class: box.id === selected && "selected", "--color": color },
    h("button.quiet.name", { onclick: select }, `Box ${index + 1}: ${name}`),
    h("button.quiet", { onclick: () => relabel(box) }, "Swap colour"),
    h("button.quiet", { onclick: () => remove(box) }, "Delete"),
  );
}

function nicknameField() {
  return h(
    "label",
    { key: "nickname" },
    h("span.hint", {}, "A nickname for the organiser (optional)"),
    h("input", { maxlength: 40, autocomplete: "off", oninput: (event) => (nickname = event.target.value) }),
  );
}

addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) return;
  const box = boxes().find((each) => each.id === selected);
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (box && ["Delete", "Backspace"].includes(event.key)) remove(box);
});
addEventListener("beforeunload", (event) => session.pending && event.preventDefault());
session.begin().then(start, fail);
