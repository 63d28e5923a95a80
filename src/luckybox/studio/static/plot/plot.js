/**
 * A scatter plot to draw boxes on. It knows nothing of servers: its owner gives it a scene and boxes, and
 * hears what the user did. Canvas paints the rows, and SVG holds everything that moves.
 * @import { Layer } from "./cloud.js"
 * @import { Hold, Point } from "./gestures.js"
 * @import { ClassStyle, PlotBox, PlotOptions, Scene, Tick, Window } from "./types.js"
 */

import { h, render } from "../dom.js";
import { makeAxis } from "./axis.js";
import { decode } from "./cloud.js";
import { Counter } from "./counter.js";
import { Frame } from "./frame.js";
import { cursor, dragged, drawn, grip, narrowed, nudged, panned, zoomed } from "./gestures.js";
import { bandMark, boxMark, countMark, isInView, isPartial, selectionMark } from "./marks.js";
import { paint } from "./paint.js";

/** @typedef {{ start: Point, frame: Frame, pans: boolean, holds: Hold[] | null, moved?: boolean }} Drag */

/** @type {Record<string, [number, number]>} the axis and the direction */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowDown: [1, -1], ArrowUp: [1, 1] };

const MOST_TITLES = 24;
/** For the margins, where colour must not pass for an amount. */
const ARM_COLORS = ["#8a8f98", "#8a8f98"];

export class Plot {
  #host;
  #options;
  #counter;
  #canvas = document.createElement("canvas");
  /** @type {Record<string, HTMLElement>} */ #parts = {};
  /** @type {Scene | null} */ #scene = null;
  /** @type {Frame | null} */ #frame = null;
  /** @type {Layer[]} */ #layers = [];
  /** @type {ClassStyle[]} */ #classes = [];
  /** @type {PlotBox[]} */ #boxes = [];
  /** @type {string | null} */ #selected = null;
  /** @type {Drag | null} */ #drag = null;
  /** The box under the pointer, as it would be if released now. @type {PlotBox | null} */ #draft = null;
  /** @type {Point | null} */ #marker = null;
  /** The unnamed categories under the pointer, by axis. @type {(Tick | null)[]} */ #bands = [];
  #spaceHeld = false;

  /** @param {HTMLElement} host @param {PlotOptions} options */
  constructor(host, options) {
    this.#host = host;
    this.#options = options;
    this.#counter = new Counter(options, () => this.#drawLive());
    host.classList.add("lb-plot");
    host.dataset.testid = "plot";
    host.tabIndex = 0;
    host.role = "application";
    host.ariaLabel =
      "Scatter plot. Drag, or press B, to draw a box. Arrow keys move it; with Shift or Alt they resize it.";
    const part = (/** @type {string} */ name) => ({
      ref: (/** @type {HTMLElement} */ element) => (this.#parts[name] = element),
    });
    render(
      host,
      h("svg", part("backdrop")),
      h(".rows", part("rows")),
      h("svg", part("boxes")),
      h("svg.live", part("live")),
    );
    this.#parts.rows.append(this.#canvas);
    host.addEventListener("pointerdown", (event) => this.#press(event));
    host.addEventListener("pointermove", (event) => this.#move(event));
    host.addEventListener("pointerup", (event) => this.#release(event));
    host.addEventListener("pointerleave", () => this.#nameBands([]));
    host.addEventListener("pointercancel", () => this.#endDrag());
    host.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    host.addEventListener("keydown", (event) => this.#key(event) && event.preventDefault());
    for (const type of ["keyup", "blur"]) host.addEventListener(type, () => (this.#spaceHeld = false));
    new ResizeObserver(() => this.#frame && this.#layOut(this.#frame.window, true)).observe(host);
  }

  /**
   * @param {Scene} scene @param {ClassStyle[]} classes
   * @param {Window} window where the user has zoomed to since the scene was asked for
   */
  show(scene, classes, window = scene.window) {
    if (scene.x.column !== this.#scene?.x.column || scene.y.column !== this.#scene?.y.column) this.#endDrag();
    this.#bands = [];
    [this.#scene, this.#classes, this.#layers, this.#marker] = [scene, classes, decode(scene), null];
    this.#layOut(window, true);
  }

  /** @param {PlotBox[]} boxes in the order placed @param {string | null} selected */
  setBoxes(boxes, selected) {
    const unchanged = JSON.stringify([boxes, selected]) === JSON.stringify([this.#boxes, this.#selected]);
    [this.#boxes, this.#selected] = [boxes, selected];
    if (!unchanged) this.#drawBoxes();
  }

  /** @param {Window} window */
  zoomTo(window) {
    if (String(window) !== String(this.#frame?.window)) this.#layOut(window, false);
  }

  /** Ring a spot, given in shares of the plot. @param {Point | null} point */
  mark(point) {
    this.#marker = point;
    this.#drawLive();
  }

  /** @param {Window} window @param {boolean} repaint or else stretch the last painting until a new scene comes */
  #layOut(window, repaint) {
    const scene = this.#scene;
    if (!scene) return;
    const { clientWidth, clientHeight } = this.#host;
    const axes = [scene.x, scene.y].map(makeAxis);
    const frame = new Frame(clientWidth, clientHeight, axes, window, Boolean(this.#options.anonymous));
    this.#frame = frame;
    const colors = scene.shades ? ARM_COLORS : this.#classes.map((each) => each.color);
    if (repaint) paint(this.#canvas, this.#layers, scene.shades ?? colors, frame.width, frame.height);
    const [[left, right], [bottom, top]] = scene.window.map((span, side) =>
      span.map((at) => frame.pixel(side, at)),
    );
    position(this.#parts.rows, frame.left, frame.top, frame.width, frame.height);
    position(this.#canvas, left - frame.left, top - frame.top, right - left, bottom - top);
    const settled = String(window) === String(scene.window);
    render(this.#parts.backdrop, frame.backdrop(), settled && frame.marginals(this.#layers, colors));
    this.#drawBoxes();
  }

  #drawBoxes() {
    const frame = this.#frame;
    if (!frame) return;
    const still = this.#boxes.filter((box) => box.id !== this.#selected && isInView(frame, box));
    const crowded = still.length > MOST_TITLES;
    render(
      this.#parts.boxes,
      still.map((box) =>
        boxMark(frame, crowded ? { ...box, title: "" } : box, this.#classes[box.label], false),
      ),
    );
    this.#drawLive();
  }

  #drawLive() {
    const frame = this.#frame;
    if (!frame) return;
    const count = this.#draft && this.#count(frame, this.#draft);
    const draft = this.#draft && { ...this.#draft, label: count?.label ?? this.#draft.label };
    const selected = this.#selectedBox();
    const box = draft ?? selected;
    const style = box ? this.#classes[box.label] : undefined;
    const marker = this.#marker && {
      cx: frame.left + this.#marker[0] * frame.width,
      cy: frame.bottom - this.#marker[1] * frame.height,
    };
    render(
      this.#parts.live,
      h(
        "g",
        {},
        selected && selected.id !== box?.id && boxMark(frame, selected, this.#classes[selected.label], false),
      ),
      box && [boxMark(frame, box, style, true), selectionMark(frame, box, style?.color ?? "#8a8f98")],
      draft && countMark(frame, draft, style, count),
      this.#bands.map((tick, side) => tick && bandMark(frame, side, tick)),
      marker && h("circle.marker", { ...marker, r: 7 }),
    );
  }

  #selectedBox() {
    const box = this.#boxes.find((each) => each.id === this.#selected);
    return box && this.#frame && isInView(this.#frame, box) ? box : undefined;
  }

  /** @param {Frame} frame @param {PlotBox} box */
  #count(frame, box) {
    const buried =
      Boolean(box.id) && (box.refining || box.id !== this.#boxes.findLast(({ ghost }) => !ghost)?.id);
    return this.#scene && this.#counter.count(frame, this.#scene, this.#layers, box, buried);
  }

  /** @param {Frame} frame @param {Point} start @param {Point} end @param {boolean} snap @returns {PlotBox} */
  #newBox(frame, start, end, snap) {
    return { id: "", conditions: drawn(frame, start, end, snap), label: -1 };
  }

  /** @param {Frame} frame @param {PlotBox} box @param {boolean} byKey */
  #add(frame, box, byKey) {
    if (!this.#scene) return;
    const { label } = this.#counter.estimate(frame, this.#scene, this.#layers, box);
    this.#options.onDraw(box.conditions, label, byKey);
  }

  /** @param {(Tick | null)[]} bands */
  #nameBands(bands) {
    const changed = [0, 1].some((side) => bands[side]?.at !== this.#bands[side]?.at);
    this.#bands = bands;
    if (changed) this.#drawLive();
  }

  /** @param {MouseEvent} event @returns {Point} */
  #point({ clientX, clientY }) {
    const { left, top } = this.#host.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /** With Shift, a drag draws a new box even inside the selected one. @param {Frame} frame @param {PointerEvent} event */
  #holds(frame, event) {
    const box = this.#selectedBox();
    if (!box || box.locked || box.refining || event.shiftKey) return null;
    const holds = grip(frame, box.conditions, this.#point(event), event.pointerType === "touch");
    if (!holds || !isPartial(frame, box)) return holds;
    // A dashed box is mostly elsewhere, so only the edges that it has here take a drag.
    const edges = holds.map((hold, side) =>
      hold !== "both" && frame.axes[side].own(box.conditions).length ? hold : null,
    );
    return edges.some(Boolean) ? edges : null;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const frame = this.#frame;
    if (!frame || event.button > 1) return;
    if (!event.isPrimary) return this.#endDrag(); // a second finger makes it a pinch
    event.preventDefault();
    this.#host.focus({ preventScroll: true });
    this.#host.setPointerCapture(event.pointerId);
    const pans = Boolean(this.#options.onZoom) && (event.button === 1 || this.#spaceHeld);
    this.#drag = {
      start: this.#point(event),
      frame,
      pans,
      holds: this.#holds(frame, event),
    };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [drag, frame, point] = [this.#drag, this.#frame, this.#point(event)];
    if (!frame) return;
    this.#nameBands(point.map((pixel, side) => frame.unnamed(side, pixel)));
    if (!drag) {
      const holds = this.#holds(frame, event);
      this.#host.style.cursor = this.#spaceHeld ? "grab" : holds ? cursor(holds) : "";
      return;
    }
    drag.moved ||= Math.hypot(point[0] - drag.start[0], point[1] - drag.start[1]) > 4;
    if (!drag.moved) return;
    if (drag.pans) return this.#zoom(panned(drag.frame, drag.start, point));
    // The box is looked up now, since the press itself may have ended some typing in it.
    const box = this.#boxes.find(({ id }) => id === this.#selected);
    const [{ holds, start }, snap] = [drag, !event.altKey];
    if (box?.refining)
      this.#draft = { ...box, conditions: narrowed(frame, box.conditions, start, point, snap) };
    else if (box && holds)
      this.#draft = { ...box, conditions: dragged(frame, box.conditions, holds, start, point, snap) };
    else this.#draft = this.#newBox(frame, start, point, snap);
    this.#drawLive();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const [drag, draft, frame] = [this.#drag, this.#draft, this.#frame];
    this.#endDrag();
    if (!drag || !frame) return;
    if (draft?.id) this.#options.onReshape(draft.id, draft.conditions);
    else if (draft) this.#add(frame, draft, false);
    else if (!drag.moved) this.#click(frame, this.#point(event));
  }

  #endDrag() {
    [this.#drag, this.#draft] = [null, null];
    this.#counter.forget();
    this.#drawLive();
  }

  /** @param {Frame} frame @param {Point} point */
  #click(frame, point) {
    const hit = this.#boxes.findLast(
      (box) => !box.ghost && isInView(frame, box) && grip(frame, box.conditions, point),
    );
    this.#options.onSelect(hit?.id ?? null);
    this.#ask(frame, point, 7);
  }

  /** @param {Frame} frame @param {Point} point @param {number} reach in pixels */
  #ask({ left, bottom, width, height }, [x, y], reach) {
    this.#options.onPoint?.([(x - left) / width, (bottom - y) / height], [reach / width, reach / height]);
  }

  /** Where the page itself scrolls, the wheel zooms only once the plot has the focus. @param {WheelEvent} event */
  #wheel(event) {
    const embedded = this.#host.getRootNode() !== document;
    if (!this.#frame || !this.#options.onZoom || (embedded && !this.#host.matches(":focus"))) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.#zoom(zoomed(this.#frame, this.#point(event), Math.exp(pixels * (event.ctrlKey ? 0.01 : 0.002))));
  }

  /** @param {Window} window */
  #zoom(window) {
    if (!this.#options.onZoom || String(window) === String(this.#frame?.window)) return;
    this.#marker = null;
    this.#layOut(window, false);
    this.#options.onZoom(window);
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether the key was the plot's */
  #key(event) {
    const frame = this.#frame;
    if (!frame || event.ctrlKey || event.metaKey) return false;
    /** @param {number} x @param {number} y @returns {Point} */
    const spot = (x, y) => [frame.left + x * frame.width, frame.top + y * frame.height];
    const centre = spot(0.5, 0.5);
    if (event.key in ARROWS) this.#arrow(frame, event, centre);
    else if (event.key === "Escape" && this.#drag) this.#endDrag();
    else if (event.key === " ") this.#spaceHeld = true;
    else if (event.key === "+" || event.key === "=") this.#zoom(zoomed(frame, centre, 2 / 3));
    else if (event.key === "-") this.#zoom(zoomed(frame, centre, 3 / 2));
    else if (event.key === "0") this.#zoom(zoomed(frame, centre, Infinity));
    else if (event.key === "i") this.#ask(frame, centre, frame.width);
    else if (event.key.toLowerCase() === "b") this.#middleBox(frame, spot(0.35, 0.35), spot(0.65, 0.65));
    else return false;
    return true;
  }

  /** @param {Frame} frame @param {Point} start @param {Point} end */
  #middleBox(frame, start, end) {
    const box = this.#boxes.find(({ refining }) => refining);
    if (box) this.#options.onReshape(box.id, narrowed(frame, box.conditions, start, end, true));
    else this.#add(frame, this.#newBox(frame, start, end, true), true);
  }

  /** @param {Frame} frame @param {KeyboardEvent} event @param {Point} centre */
  #arrow(frame, event, [x, y]) {
    const [side, direction] = ARROWS[event.key];
    const box = this.#selectedBox();
    if (!box) this.#zoom(panned(frame, [x, y], side ? [x, y + 60 * direction] : [x - 60 * direction, y]));
    if (!box || box.locked) return;
    const conditions = nudged(
      frame,
      box.conditions,
      side,
      event.shiftKey ? "to" : event.altKey ? "from" : "both",
      direction,
    );
    if (conditions !== box.conditions) this.#options.onReshape(box.id, conditions);
  }
}

/** @param {HTMLElement} element @param {number[]} pixels left, top, width and height */
function position(element, ...pixels) {
  for (const [i, name] of ["left", "top", "width", "height"].entries())
    element.style.setProperty(name, `${pixels[i]}px`);
}
