/**
 * The participants' page: one round at a time on the studio's plot.
 * @import { PlotBox } from "/static/studio/plot/types.js"
 * @import { Edit, Progress, State } from "./types.js"
 */

import { h, render } from "/static/studio/dom.js";
import { overHttp } from "/static/studio/http.js";
import { Link, newId } from "/static/studio/link.js";
import { Plot } from "/static/studio/plot/plot.js";
import { identity, join, lastToken, token, welcomeView } from "./joining.js";
import { resultsView } from "./results.js";

const CLASSES = ["Blue", "Orange"].map((name) => ({ name, color: "" }));

/** @type {State | null} */ let state = null;
/** On the join link: who last used this browser. @type {Progress | null} */ let last = null;
/** The edits that would take back this tab's own, in the order made. @type {Edit[]} */ let undos = [];
/** @type {string | null} */ let selected = null;
let nickname = "";
let problem = "";
let askingToSkip = false;

/** @type {Link<State, Edit>} */
const link = new Link(overHttp({ token, lostAdvice: "If this lasts, tell the organiser." }), {
  onState: receive,
  onError(error) {
    problem = error;
    show();
  },
  onStatus: show,
});
const host = document.createElement("div");
const plot = new Plot(host, {
  anonymous: true,
  majority: true,
  onDraw(conditions, label) {
    selected = newId();
    change("draw", selected, { label, conditions });
  },
  onReshape(id, conditions) {
    const box = boxes().find((each) => each.id === id);
    if (box) change("reshape", id, { label: box.label, conditions });
  },
  onSelect(id) {
    selected = id;
    show();
  },
});

const waiting = () => link.outbox.map(({ edit }) => edit).filter(({ step }) => step === state?.step);
const finishing = () => waiting().some(({ action }) => action === "finish");
/** The boxes as they will be once the waiting edits are made. */
const boxes = () => waiting().reduce(foresee, state?.boxes ?? []);
/** @param {PlotBox} box */
const relabel = ({ id, label, conditions }) => change("relabel", id, { label: 1 - label, conditions });
/** @param {PlotBox} box */
const remove = ({ id }) => change("delete", id);

/** @param {PlotBox[]} before @param {Edit} edit */
function foresee(before, { box: id = "", becomes, place = before.length }) {
  const others = before.filter((box) => box.id !== id);
  const at = before.findIndex((box) => box.id === id);
  return becomes ? others.toSpliced(at < 0 ? place : at, 0, { id, ...becomes }) : others;
}

/** @param {Edit["action"]} action @param {string} box @param {Edit["becomes"]} [becomes] */
function change(action, box, becomes) {
  if (!state || finishing()) return;
  const { step } = state;
  const place = boxes().findIndex(({ id }) => id === box);
  const was = boxes()[place];
  const restored = was && { place, becomes: { label: was.label, conditions: was.conditions } };
  undos.push({ step, action: "undo", box, ...restored });
  send({ step, action, box, becomes });
}

function undo() {
  const edit = finishing() ? undefined : undos.pop();
  if (edit) send(edit);
}

/** A round with no box is lost for good, so a stray second tap must not end it. @param {State} state */
function next({ step }) {
  if (step && !boxes().length) askToSkip(true);
  else finish(step);
}

/** @param {boolean} asking */
function askToSkip(asking) {
  askingToSkip = asking;
  show();
}

/** @param {number} step */
function finish(step) {
  askingToSkip = false;
  send({ step, action: "finish", nickname });
}

/** @param {Edit} edit */
function send(edit) {
  problem = "";
  link.edit(edit);
}

/** @param {State} received */
function receive(received) {
  const isNewRound = received.step !== state?.step;
  state = received;
  if (isNewRound) [undos, selected, askingToSkip] = [[], null, false];
  for (const [code, color] of state.colors.entries()) CLASSES[code].color = color;
  show();
  if (isNewRound && state.scene) plot.show(state.scene, CLASSES);
}

function show() {
  if (state?.scene) render(document.body, header(state), roundView(state), askingToSkip && skipDialog(state));
  else if (state?.results)
    render(document.body, header(state), notices(), resultsView(state.results, state.steps));
  else render(document.body, notices(), last && welcomeView(last, link));
  plot.setBoxes(
    boxes().map((box, index) => ({ ...box, title: String(index + 1) })),
    selected,
  );
}

function notices() {
  const own = problem && h(".notice.bad", { key: "problem", role: "alert" }, h("p", {}, problem));
  return h(".notices", { key: "notices" }, link.notices(), own || null);
}

/** @param {State} state */
function header({ step, steps }) {
  const title = step > steps ? "Finished" : step ? `Round ${step} of ${steps}` : "Practice round";
  const [kind, text] = link.status("Saved");
  return h(
    "header",
    { key: "header" },
    h("h1", { "aria-live": "polite" }, title),
    h("progress", { max: steps, value: Math.max(0, step - 1), "aria-label": "Rounds finished" }),
    h("span.hint", { class: kind, "data-testid": "saved" }, text),
  );
}

/** @param {State} state */
function roundView(state) {
  const { step, steps } = state;
  const onward =
    step === steps ? "Finish and see results" : step ? "Next round" : `Start the ${steps} rounds`;
  const undecided = link.refused.length > 0; // finishing would put such an edit out of reach
  return h(
    "main.round",
    { key: "round" },
    h(".stage", { ref: (element) => host.isConnected || element.append(host) }),
    h(
      "aside",
      {},
      notices(),
      h(
        ".guide",
        { key: `guide ${step}`, class: step > 0 && "practised" },
        h("h2", {}, "Box where one colour dominates"),
        instructions(state),
        !step && nicknameField(),
        h(
          ".heading",
          {},
          h("h3", {}, "Your boxes"),
          h("button.quiet", { onclick: undo, disabled: !undos.length }, "Undo"),
        ),
        boxes().length
          ? h("ul.boxes", {}, boxes().map(boxRow).reverse())
          : h("p.boxes.hint", {}, "None yet. A round with no box cannot be won."),
      ),
      h(
        "footer",
        { key: "footer" },
        h(
          "button.primary",
          { onclick: (event) => event.detail > 1 || next(state), disabled: finishing() || undecided },
          onward,
        ),
        identity(state),
      ),
    ),
  );
}

/** @param {State} state */
function skipDialog({ step }) {
  const close = () => askToSkip(false);
  return h(
    "dialog",
    {
      key: "skip",
      "aria-label": "Skip this round?",
      onclose: close,
      ref: (element) => element.open || element.showModal(),
    },
    h("h2", {}, `Skip round ${step}?`),
    h("p", {}, "You have drawn no box, so you would lose this round. You cannot come back to it."),
    h(
      ".choices",
      {},
      h("button", { onclick: () => finish(step) }, "Skip it"),
      h("button.primary", { onclick: close, autofocus: true }, "Keep drawing"),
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
    h("li", {}, "You can leave at any time. This page's address brings you back."),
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
  if (event.target instanceof HTMLInputElement || askingToSkip) return;
  const box = boxes().find((each) => each.id === selected);
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (box && ["Delete", "Backspace"].includes(event.key)) remove(box);
});
addEventListener("beforeunload", (event) => link.outbox.length && event.preventDefault());

const hello = await link.request({ kind: "hello", last: lastToken });
if (hello.state) {
  link.start(`participant ${token}`, hello.state.revision);
  receive(hello.state);
} else if (hello.last) {
  last = hello.last;
  show();
} else join(link);
