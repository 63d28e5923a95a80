import type { Condition, Level, Preview, Scene, Window } from "./plot/types.js";

/** What `describe.py` sends. */
export interface State {
  workspace: string;
  revision: string;
  title: string;
  file: string | null;
  target: string;
  rows: string;
  notes: string[];
  /** Where the target is a number. The classes are then "lower" and "higher", and each box stands alone. */
  amount: { measure: "mean" | "difference"; title: string; by_row: boolean } | null;
  classes: { name: string; share: string; rows: number; color: string }[];
  /** An index into the classes. */
  rarest: number;
  columns: Column[];
  layers: Layer[];
  default: { label: number | null; says: string; figures: Figures | null };
  certificate: Certificate;
  size: number;
  score: Score;
  /** Which rows the scores and the boxes' figures are from, unless those are simply the table's. */
  score_rows: string | null;
  figure_rows: string | null;
  goal: Goal;
  /** Which rows are sealed, in words. */
  sealed: string | null;
  /** Whether the rows on show are a sample, and every row has yet to be counted. */
  counting: boolean;
  undo: string | null;
  redo: string | null;
}

export interface Column {
  name: string;
  kind: "numbers" | "dates" | "categories";
  left_out: boolean;
  formula?: string | null;
}

/** What the search aims at. `text` also describes a goal that the form cannot set, whose name is "other". */
export interface Goal {
  name: string;
  label?: number | null;
  share?: number | null;
  value?: string | null;
  miss?: number | string | null;
  alert?: number | string | null;
  text: string;
}

export interface Box {
  /** The same for boxes with the same label and conditions. */
  digest: string;
  /** An index into the classes, or -1 for a label that no row has. */
  label: number;
  says: string;
  name: string;
  text: string;
  conditions: Condition[];
}

export interface Layer extends Box {
  id: string;
  hidden: boolean;
  locked: boolean;
  number: number | null;
  figures: Figures | null;
  warning: string | null;
}

export interface Figures {
  rows: string;
  /** Words, the box's main figure if it has one, and more words. */
  figure: string[];
  /** Beside the verdict: how it compares with the other rows. */
  against: string;
  verdict: string;
  bits: string;
  /** The bound and the observed precision; or else an amount's lower bound, value, upper bound and overall value. All from 0 to 1. */
  bar: number[];
  /** Null where the counts cannot tell. */
  real: boolean | null;
  conditions: { text: string; real: boolean | null }[];
}

export interface Certificate {
  headline: { figure: string; name: string; bound?: string }[];
  /** Sealed rows charge nothing for a box. */
  priced: boolean;
  judgement: string;
  reason: string;
  lines: string[];
  real: boolean;
}

export type Score = [name: string, figure: string][];

/** See `viewer.py`. */
export interface View {
  x: string;
  y: string | null;
  scales: [string, string];
  window: Window;
  only: "all" | "errors" | "uncovered";
  within: string | null;
  shuffle: number;
  nearby?: boolean;
}

export interface Rows {
  columns: string[];
  /** `boxes` holds the numbers of the boxes that a row is in, the deciding one first. */
  rows: { label: number; boxes: number[]; cells: (string | null)[] }[];
  spot?: [number, number];
}

/** See `edits.py`. */
export interface Edit {
  action: string;
  layer?: string;
  conditions?: Condition[];
  label?: number | null;
  [more: string]: unknown;
}

/** See `advisor.py`. */
export interface Question {
  topic: "next box" | "tidy" | "list" | "rival" | "size curve" | "box curve";
  /** The class of a box curve. */
  label: number;
  size: number;
}

/** How a proposal differs from the present list, row by row. */
export interface Comparison {
  judgement: string;
  reason: string;
  changes: string[];
  /** What the bounds are about. */
  where: string;
  figures: Record<"title" | "old" | "new" | "change" | "bounds" | "verdict", string>[];
  notes: string[];
}

export interface Proposal {
  rules: string;
  boxes: Box[];
  otherwise: string;
  score: Score;
  /** One for each box. */
  figures: Figures[];
  at?: [number, number];
}

export interface RankedView {
  score: number;
  scene: Scene;
  /** The best rectangle in it. */
  box: Box;
}

export interface Advice {
  text: string;
  /** What the search could not do, or decided by itself. */
  remarks?: string[];
  proposals: Proposal[];
  axes?: [string, string];
}

export interface Hello {
  state: State;
  view: View;
  dialects: string[];
  /** A drawing that running the notebook's cell again would have lost. */
  earlier: { boxes: number; rules: string } | null;
}

/** Each request of `protocol.py` that is answered at once: what it carries, and its reply. */
interface Calls {
  hello: [object, Hello];
  poll: [{ revision: string }, { state?: State }];
  edit: [{ id: string; after: string; edit: Edit }, { state: State }];
  preview: [{ edit: Edit; layer: string; shuffle: number }, Preview];
  scene: [{ view: View }, { scene: Scene }];
  "keep view": [{ view: View }, object];
  "box rows": [{ layer: string }, { rows: Rows }];
  point: [{ view: View; point: [number, number]; reach: [number, number] }, { rows: Rows | null }];
  levels: [{ column: string }, { levels: Level[] }];
  sql: [{ dialect: string }, { text: string }];
}

/** Each request that starts long work: what it carries, and its result. */
export interface Jobs {
  report: [{ dialect: string }, { text: string }];
  "count all": [object, { state: State }];
  views: [{ within: string | null }, { views: RankedView[] }];
  ask: [{ question: Question }, Advice];
  compare: [{ rules: string }, Comparison];
}

type JobCalls = {
  [K in keyof Jobs]: [Jobs[K][0] & { job: string }, { progress: number | null } | { result: Jobs[K][1] }];
};

/** A refusal has changed nothing. A conflict comes with the state that the edit missed. */
export interface Refusal {
  error: string;
  conflict?: true;
  state?: State;
}

export type Kind = keyof Calls | keyof Jobs;
export type Request<K extends Kind> = { kind: K } & (Calls & JobCalls)[K][0];
export type Reply<K extends Kind> = (Calls & JobCalls)[K][1] | Refusal;
