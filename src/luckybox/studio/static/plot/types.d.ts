export type Level = string | number | boolean;
export type Op = "<" | "<=" | ">" | ">=" | "in" | "not in" | "is missing" | "is not missing";

/** As in the rule file. A date is ISO text. */
export interface Condition {
  column: string;
  op: Op;
  value: number | string | Level[] | null;
  or_missing: boolean;
}

/** A stretch of an axis, which runs from 0 to 1. */
export type Span = [number, number];
export type Window = [Span, Span];

/** See `axis.py`. */
export interface AxisSpec {
  column: string | null;
  kind: "numbers" | "dates" | "categories" | "none";
  scale: string;
  stops: number[];
  starts: number[];
  ends: number[];
  gutter: number;
  whole: boolean;
  zoned: boolean;
  levels: Level[];
  /** How many rows have each level. */
  rows: number[];
  piles: number[];
}

/** One class's rows in view, as dots or as a grid. See `scene.py`. */
export interface LayerSpec {
  rows: number;
  total: number;
  dots?: string;
  grid?: string;
  side?: number;
  counts?: number[];
  /** With an amount: for each dot or cell, its rows' distances from their arm's mean, in spreads. */
  sums?: string;
}

/** The colours of an amount, as indices: one for each dot, or else for each cell of a square grid. */
export interface Shades {
  colors: string[];
  dots?: string;
  cells?: string;
  /** The values of the first, the middle and the last colour. */
  legend: string[];
  overall: number;
  spread: number;
  /** Whether either kind can be shown. */
  has_choice?: boolean;
}

export interface Scene {
  x: AxisSpec;
  y: AxisSpec;
  window: Window;
  steps: number;
  layers: LayerSpec[];
  shades?: Shades;
}

export interface ClassStyle {
  name: string;
  color: string;
  /** With an amount: "mean" or "difference". The two styles are then for lower and for higher. */
  measure?: string;
}

export interface PlotBox {
  id: string;
  /** An index into the classes. */
  label: number;
  conditions: Condition[];
  title?: string;
  locked?: boolean;
  /** Every drag narrows it, and none draws another box. */
  refining?: boolean;
  /** A proposal: shown, but not yet the user's. */
  ghost?: boolean;
}

/** A box's label, and the rows of each class that it decides. */
export interface Preview {
  label: number;
  counts: number[];
  /** With an amount: the mean or the difference inside it, if it has one. */
  value?: string | null;
}

export interface PlotOptions {
  onDraw(conditions: Condition[], label: number, byKey: boolean): void;
  onReshape(id: string, conditions: Condition[]): void;
  /** What releasing the drag would make of this box, whose id is empty if it is new. Without it, the dots are counted. */
  preview?(box: PlotBox): Promise<Preview | null>;
  /** Whether the rows drawn add up to that preview. They do not where groups or weights count instead. */
  addsUp?(): boolean;
  onSelect(id: string | null): void;
  /** Without it, the plot does not zoom or pan. */
  onZoom?(window: Window): void;
  /** A click, and how far from it a row still counts, both in shares of the plot from its bottom left. */
  onPoint?(point: [number, number], reach: [number, number]): void;
  /** A new box takes the class with most rows in it, and not the one that it most enriches. */
  majority?: boolean;
  /** Show no names, ticks or values. */
  anonymous?: boolean;
}

/** Where a box's sides along one axis are to go. A side left out stays exactly as it is. */
export interface Sides {
  from?: number;
  to?: number;
}

export interface Tick {
  at: number;
  text: string;
}
