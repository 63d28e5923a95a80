/**
 * What this page knows and what its user can do. Python owns the rules; this owns the view and the selection.
 * @import { Condition, Level, Scene, Window } from "./plot/types.js"
 * @import { Advice, Box, Comparison, Edit, Goal, Hello, Layer, Question, RankedView, Rows, State, View } from "./types.js"
 * @import { Line } from "./link.js"
 */

import { newId } from "./link.js";
import { StudioLink } from "./requests.js";

/** @typedef {{ text: string, bad?: boolean }} Toast */

/** @type {Window} */
export const WHOLE = [
  [0, 1],
  [0, 1],
];

const TOAST_MS = 6000;

export class Session {
  /** @type {string | null} */ selected = null;
  /** @type {"boxes" | "search" | "sql" | "columns"} */ tab = "boxes";
  /** @type {"keys" | "seal" | null} */ dialog = null;
  /** @type {Toast | null} */ toast = null;
  /** @type {Scene | null} */ scene = null;
  /** @type {RankedView[] | null} */ gallery = null;
  /** Whether the gallery on show is out of date. */
  ranking = true;
  /** Whether the search is still loading, or being compiled on its first run. */
  preparing = true;
  /** Whether to go to the best view once the ranking is done. */
  wantsBestView = false;
  /** @type {Rows | null} */ boxRows = null;
  /** @type {Rows | null} */ point = null;
  /** @type {{ topic: string, share: number | null } | null} */ searching = null;
  /** @type {(Advice & { topic: string, revision: string }) | null} */ advice = null;
  /** Which of the advice's proposals is on show. */
  choice = 0;
  /** Of that proposal with the present list. @type {Comparison | { error: string } | null} */
  comparison = null;
  form = { label: 0, size: 10 };
  /** A condition of the selected box that has no value yet, and so is not saved. A new one's place is infinite. @type {{ place: number, condition: Condition } | null} */
  unfinished = null;
  /** By place in the selected box, conditions as they were before they became tests for missing. @type {Map<number, Condition>} */
  setAside = new Map();
  /** A box made with a key starts in the middle, so its label follows it until the user chooses one or leaves it. @type {string | null} */
  placing = null;
  /** @type {Map<string, Level[]>} */ levels = new Map();
  /** The latest SQL that Python has sent. @type {{ text?: string, error?: string, revision: string, dialect: string } | null} */
  sql = null;
  dialect = "duckdb";
  pasted = "";
  columnFilter = "";
  formula = "";
  reporting = false;
  /** Keyboard focus belongs here after an action. */
  focusPlot = () => {};
  #onChange;
  #scheduled = false;

  /** @param {Line} line @param {Hello} hello @param {() => void} onChange */
  constructor(line, { state, view, dialects, earlier }, onChange) {
    this.state = state;
    this.view = view;
    this.dialects = dialects;
    this.earlier = state.undo || state.redo ? null : earlier;
    this.form.label = state.goal.label ?? state.rarest;
    if (state.amount) this.form.size = 3;
    this.#onChange = onChange;
    this.link = new StudioLink(line, {
      onState: (next) => this.#receive(next),
      onError: (text) => this.#failed(text),
      onStatus: () => this.update({}),
    });
    this.link.start(state.workspace, state.revision);
  }

  /** @param {Partial<Session>} changes */
  update(changes) {
    Object.assign(this, changes);
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#onChange();
    });
  }

  /** The layers as they will be once the waiting edits are made. @returns {Layer[]} */
  get layers() {
    return this.link.outbox.reduce(
      (layers, { edit }) => foresee(layers, edit, this.state),
      this.state.layers,
    );
  }

  get layer() {
    return this.layers.find(({ id }) => id === this.selected);
  }

  /** The goal as it will be once the waiting edits are made. @returns {Goal} */
  get goal() {
    const waiting = this.link.outbox.findLast(({ edit }) => edit.action === "set goal");
    return { ...this.state.goal, ...waiting?.edit };
  }

  get proposal() {
    return this.advice?.proposals[this.choice];
  }

  /** Grey stands for no class. @param {number | null} label */
  color(label) {
    return this.state.classes[label ?? -1]?.color ?? "#8a8f98";
  }

  /** @param {Edit} edit */
  edit(edit) {
    if (this.view.shuffle && ["add", "reshape", "relabel"].includes(edit.action)) {
      this.say({ text: "The target is shuffled, so whatever that box caught was luck. It was not kept." });
      return Promise.resolve(false);
    }
    this.update({ point: null, placing: edit.action === "relabel" ? null : this.placing });
    if (edit.action === "reshape") this.update({ wantsBestView: false });
    // Any edit may move the condition that an unfinished one stands in for.
    if (this.unfinished?.place !== Infinity) this.update({ unfinished: null });
    return this.link.edit(edit);
  }

  /** Edit the selected layer, if there is one. @param {string} action @param {object} more */
  editLayer(action, more = {}) {
    if (this.layer) this.edit({ action, layer: this.layer.id, ...more });
  }

  /** The edit that a drag on a box makes, or one that draws a box if there is no id. @param {string} id @param {Condition[]} conditions @returns {Edit & { layer: string }} */
  dragEdit(id, conditions) {
    if (!id) return { action: "add", layer: newId(), conditions };
    return { action: "reshape", layer: id, conditions, relabel: id === this.placing };
  }

  /** Python's count of that edit, which it tries and does not keep. @param {string} id @param {Condition[]} conditions */
  async preview(id, conditions) {
    await this.link.settled();
    const edit = this.dragEdit(id, conditions);
    const reply = await this.link.request({
      kind: "preview",
      edit,
      layer: edit.layer,
      shuffle: this.view.shuffle,
    });
    return "error" in reply ? null : reply;
  }

  /** @param {Condition[]} conditions @param {number} label to show until Python answers @param {boolean} byKey */
  draw(conditions, label, byKey) {
    const edit = this.dragEdit("", conditions);
    this.edit({ ...edit, label });
    if (this.view.shuffle) return;
    this.select(edit.layer);
    this.update({ placing: byKey ? edit.layer : null });
  }

  /** @param {string | null} id */
  select(id) {
    if (id === this.selected) return;
    if (this.view.within) this.look({ within: null });
    this.update({
      selected: id,
      boxRows: null,
      point: null,
      unfinished: null,
      setAside: new Map(),
      placing: null,
      tab: id ? "boxes" : this.tab,
    });
  }

  /** @param {number} by places towards the top */
  reorder(by) {
    const place = this.layers.findIndex(({ id }) => id === this.selected) + by;
    if (place >= 0 && place < this.layers.length) this.editLayer("reorder", { place });
  }

  /** @param {Partial<View>} changes */
  look(changes) {
    this.update({ view: { ...this.view, ...changes }, point: null, wantsBestView: false });
  }

  /** An axis that stays keeps its scale. @param {string} x @param {string | null} y */
  lookAt(x, y) {
    const { view } = this;
    const scaleOf = (/** @type {string | null} */ name) =>
      view.scales[[view.x, view.y].indexOf(name)] ?? "auto";
    this.look({ x, y, scales: [scaleOf(x), scaleOf(y)], window: WHOLE });
  }

  /** Go to a view of a box's columns, unless this is one. @param {Box} box */
  reveal({ conditions }) {
    const { x, y } = this.view;
    const names = [...new Set(conditions.map(({ column }) => column))];
    if (names.filter((name) => name === x || name === y).length >= Math.min(2, names.length)) return;
    const [first, second = y ?? x] = names;
    if (second === x || first === y) this.lookAt(second, first);
    else this.lookAt(first, second);
  }

  /** Show only the selected box's rows, in the view that best splits them; or stop doing so. */
  refine() {
    const { layer, view } = this;
    if (view.within || !layer || layer.hidden || layer.locked) return this.look({ within: null });
    this.look({ within: layer.id, shuffle: 0, only: "all" });
    this.update({ wantsBestView: true });
    this.focusPlot();
  }

  shuffle() {
    this.look({ shuffle: 1 + Math.floor(Math.random() * 1e9) });
  }

  /** @param {[number, number]} point @param {[number, number]} reach */
  async inspect(point, reach) {
    const { view } = this;
    const reply = await this.link.request({ kind: "point", view, point, reach });
    if (view === this.view) this.update({ point: "error" in reply ? null : reply.rows });
  }

  /** @param {Question["topic"]} topic @returns {Promise<void>} */
  async ask(topic) {
    if (topic === "tidy" && this.state.amount) return;
    const searching = { topic, share: /** @type {number | null} */ (null) };
    this.update({ searching, advice: null });
    await this.link.settled();
    const { revision } = this.state;
    const reply = await this.link.job({ kind: "ask", question: { topic, ...this.form } }, (share) => {
      searching.share = share;
      this.update({});
      return this.searching === searching;
    });
    if (!reply || this.searching !== searching) return;
    if (buildsOnRules(topic) && (revision !== this.state.revision || this.link.outbox.length)) {
      return this.ask(topic);
    }
    this.update({ searching: null });
    if ("error" in reply) return this.say({ text: reply.error, bad: true });
    if (!reply.proposals.length) return this.say({ text: reply.text });
    this.select(null);
    this.update({ advice: { ...reply, topic, revision } });
    const { length } = reply.proposals;
    this.choose(topic === "box curve" ? Math.floor(length / 2) : length - 1);
  }

  /** @param {number} choice */
  choose(choice) {
    this.update({ choice });
    const top = this.proposedBoxes.at(-1);
    if (top) this.reveal(top);
  }

  /** The proposal's boxes that the user does not have already. */
  get proposedBoxes() {
    const own = new Set(this.state.layers.filter(({ hidden }) => !hidden).map(({ digest }) => digest));
    return this.proposal?.boxes.filter(({ digest }) => !own.has(digest)) ?? [];
  }

  /** Whether the proposal leaves out a locked box, and so cannot be accepted. */
  get dropsLocked() {
    const kept = new Set(this.proposal?.boxes.map(({ digest }) => digest));
    return this.layers.some(({ locked, hidden, digest }) => locked && !hidden && !kept.has(digest));
  }

  accept() {
    if (this.dropsLocked) return;
    if (this.proposal) this.edit({ action: "accept", rules: this.proposal.rules });
    this.update({ advice: null, tab: "boxes" });
    this.focusPlot();
  }

  /** @param {Toast} toast */
  say(toast) {
    this.update({ toast });
    setTimeout(() => this.toast === toast && this.update({ toast: null }), TOAST_MS);
  }

  /** @param {State} state */
  #receive(state) {
    const before = this.state.columns;
    const stale = this.advice && buildsOnRules(this.advice.topic) && this.advice.revision !== state.revision;
    this.update({ state, advice: stale ? null : this.advice });
    // Undo can take a derived column away.
    const { x, y } = this.view;
    const names = state.columns.map(({ name }) => name);
    const lost = before.filter(({ name }) => !names.includes(name) && (name === x || name === y));
    if (lost.some(({ formula }) => formula)) {
      const [first, second = null] = new Set([...names.filter((name) => name === x || name === y), ...names]);
      this.lookAt(first, second);
    }
    if (!this.layer) this.select(null);
    else if (this.view.within && (this.layer.locked || this.layer.hidden)) this.look({ within: null });
  }

  /** @param {string} text */
  #failed(text) {
    this.say({ text, bad: true });
    if (!this.layer) this.select(null);
  }
}

/** Such advice is out of date as soon as the rules change. @param {string} topic */
function buildsOnRules(topic) {
  return topic === "next box" || topic === "tidy";
}

/** What an edit will do to the plot. Figures wait for Python. @param {Layer[]} layers @param {Edit} edit @param {State} state @returns {Layer[]} */
function foresee(layers, { action, layer: id = "", conditions = [], label, place, name }, state) {
  const own = layers.find((layer) => layer.id === id);
  const labelled = { label: label ?? 0, says: state.classes[label ?? 0]?.name };
  if (!own) {
    const blank = { digest: "", name: "", text: "…", hidden: false, locked: false };
    const uncounted = { number: null, figures: null, warning: null };
    return action === "add" ? [...layers, { ...blank, ...uncounted, ...labelled, id, conditions }] : layers;
  }
  const others = layers.filter((layer) => layer !== own);
  if (action === "delete" && !own.locked) return others;
  if (action === "reorder" && !own.locked) return others.toSpliced(Number(place), 0, own);
  /** @type {Record<string, Partial<Layer>>} */
  const changes = {
    hide: { hidden: true },
    show: { hidden: false },
    lock: { locked: true },
    unlock: { locked: false },
    rename: { name: String(name) },
    ...(own.locked ? {} : { reshape: { conditions }, relabel: labelled }),
  };
  return layers.with(layers.indexOf(own), { ...own, ...changes[action] });
}
