import type { PlotBox, Scene } from "/static/studio/plot/types.js";

export type Action = "draw" | "reshape" | "relabel" | "delete" | "undo" | "finish";

/** One player on the participant's rounds. `ahead` and `behind` count the participant's rounds against it. */
export interface Result {
  name: string;
  wins: number;
  accuracy: number | null;
  coverage: number;
  net: number;
  ahead: number;
  behind: number;
}

/** See `Participants.state`. Step 0 is the practice round; `results` replaces `scene` after the last. */
export interface State {
  name: string;
  step: number;
  steps: number;
  colors: string[];
  scene?: Scene;
  boxes?: Omit<PlotBox, "id">[];
  continues?: boolean;
  results?: Result[];
}
