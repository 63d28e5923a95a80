/**
 * The count that follows a drag. It is of the box that releasing would make, so the plot's owner, who will make
 * it, has the last word. The dots give an estimate meanwhile, but only where they are the rows that count.
 * @import { Layer } from "./cloud.js"
 * @import { Frame } from "./frame.js"
 * @import { PlotBox, PlotOptions, Preview, Scene, Span } from "./types.js"
 */

import { Follower } from "../follower.js";
import { sleep } from "../link.js";
import { commonest, enriched } from "./cloud.js";
import { isPartial, pieces } from "./marks.js";

/** @typedef {Preview & { rough: boolean }} Count */

/** While there is an estimate, the owner is asked only once the pointer rests. */
const REST_MS = 40;

export class Counter {
  #options;
  #onAnswer;
  #follower = new Follower();
  /** @type {{ key: string, preview: Preview } | null} */ #answer = null;
  #drags = 0;

  /** @param {PlotOptions} options @param {() => void} onAnswer */
  constructor(options, onAnswer) {
    this.#options = options;
    this.#onAnswer = onAnswer;
  }

  /** The drag is over, and what was counted for it may be out of date by the next. */
  forget() {
    this.#answer = null;
    this.#drags++;
  }

  /**
   * @param {Frame} frame @param {Scene} scene @param {Layer[]} layers @param {PlotBox} box
   * @param {boolean} buried whether other boxes lie above it
   * @returns {Count | null}
   */
  count(frame, scene, layers, box, buried) {
    const { preview } = this.#options;
    if (!preview)
      return { ...this.estimate(frame, scene, layers, box), rough: layers.some(({ side }) => side) };
    const [key, drag] = [JSON.stringify(box.conditions), this.#drags];
    const isAlone = (!buried || Boolean(scene.shades)) && this.#options.addsUp?.() !== false;
    const inSight = isAlone && !isPartial(frame, box) && layers.every(({ rows, total }) => rows === total);
    this.#follower.follow([drag, key], async (isNewest) => {
      if (inSight) await sleep(REST_MS);
      const answer = drag === this.#drags && isNewest() && (await preview(box));
      if (!answer || drag !== this.#drags) return;
      this.#answer = { key, preview: answer };
      this.#onAnswer();
    });
    if (this.#answer?.key === key) return { ...this.#answer.preview, rough: false };
    const guess = inSight ? this.estimate(frame, scene, layers, box) : this.#answer?.preview;
    return guess ? { ...guess, rough: true } : null;
  }

  /** From the rows drawn inside a box. @param {Frame} frame @param {Scene} scene @param {Layer[]} layers @param {PlotBox} box @returns {Preview} */
  estimate(frame, { window, steps, shades }, layers, { id, label, conditions }) {
    const lengths = window.map(([from, to]) => to - from);
    const blurs = lengths.map((length) => length / steps);
    const rects = pieces(frame, conditions, blurs).map((piece) =>
      piece.map(
        (span, side) => /** @type {Span} */ (span.map((at) => (at - window[side][0]) / lengths[side])),
      ),
    );
    const sum = (/** @type {Layer} */ layer, ofAmounts = false) =>
      rects.reduce((total, [across, up]) => total + layer.count(across, up, ofAmounts), 0);
    const counts = layers.map((layer) => sum(layer));
    if (shades) {
      const [last, first = 0] = layers.map((layer, arm) => sum(layer, true) / counts[arm]).reverse();
      const value = shades.overall + shades.spread * (last - first);
      const digits = { maximumSignificantDigits: 3 };
      const text = Number.isFinite(value) ? value.toLocaleString("en-US", digits) : null;
      return { counts, label: last < first ? 0 : 1, value: text };
    }
    const labelOf = this.#options.majority ? commonest : enriched;
    return { counts, label: id ? label : labelOf(counts, layers) };
  }
}
