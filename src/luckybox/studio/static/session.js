/**
 * What this page knows and what its user can do. Python owns the rules; this owns the view and the selection.
 * @import { Condition, Level, Scene, Window } from "./plot/types.js"
 * @import { Advice, Box, Edit, Goal, Hello, Layer, Question, RankedView, Rows, State, View } from "./types.js"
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
  form = { label: 0, size: 10 };
  /** A condition that is being typed and is not yet part of the selected box. @type {Condition | null} */
  newCondition = null;
  /** @type {Map<string, Level[]>} */ levels = new Map();
  sql = "";
  dialect = "duckdb";
  pasted = "";
  columnFilter = "";
  reporting = false;
  /** Keyboard focus belongs here after an action. */
  focusPlot = () => {};
  #onChange;
  #scheduled = false;

  /** @param {Line} line @param {Hello} hello @param {() => void} onChange */
  constructor(line, { state, view, dialects }, onChange) {
    this.state = state;
    this.view = view;
    this.dialects = dialects;
    this.form.label = state.goal.label ?? state.rarest;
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
    this.update({ point: null });
    return this.link.edit(edit);
  }

  /** Edit the selected layer, if there is one. @param {string} action @param {object} more */
  editLayer(action, more = {}) {
    if (this.layer) this.edit({ action, layer: this.layer.id, ...more });
  }

  /** A rectangle is a new box, or else more conditions for the box being refined. @param {Condition[]} conditions @param {number} label */
  draw(conditions, label) {
    const { x, y, within, shuffle } = this.view;
    const refined = this.layers.find(({ id }) => id === within);
    if (shuffle)
      this.say({ text: "These labels are shuffled, so whatever that box caught was luck. It was not kept." });
    else if (refined) {
      const elsewhere = refined.conditions.filter(({ column }) => column !== x && column !== y);
      this.edit({ action: "reshape", layer: refined.id, conditions: [...elsewhere, ...conditions] });
      this.update({ wantsBestView: false });
    } else {
      const layer = newId();
      this.edit({ action: "add", layer, conditions, label });
      this.select(layer);
    }
  }

  /** @param {string | null} id */
  select(id) {
    if (id === this.selected) return;
    if (this.view.within) this.look({ within: null });
    this.update({
      selected: id,
      boxRows: null,
      point: null,
      newCondition: null,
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

  accept() {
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
    const stale = this.advice && buildsOnRules(this.advice.topic) && this.advice.revision !== state.revision;
    this.update({ state, advice: stale ? null : this.advice });
    if (!this.layer) this.select(null);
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
function foresee(layers, { action, layer: id = "", conditions = [], label }, state) {
  if (action === "add" && !layers.some((layer) => layer.id === id)) {
    const blank = {
      digest: "",
      name: "",
      text: "…",
      hidden: false,
      locked: false,
      number: null,
      figures: null,
    };
    return [...layers, { ...blank, id, conditions, label: label ?? 0, says: state.classes[label ?? 0].name }];
  }
  if (action === "delete") return layers.filter((layer) => layer.id !== id || layer.locked);
  return action === "reshape"
    ? layers.map((layer) => (layer.id === id ? { ...layer, conditions } : layer))
    : layers;
}
