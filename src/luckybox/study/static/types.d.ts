import type { PlotBox, Scene } from "/static/studio/plot/types.js";

/** See `Edit` in participants.py. */
export interface Edit {
  step: number;
  action: "draw" | "reshape" | "relabel" | "delete" | "undo" | "finish";
  box?: string;
  becomes?: Pick<PlotBox, "label" | "conditions">;
  place?: number;
  nickname?: string;
}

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

/** Step 0 is the practice round. */
export interface Progress {
  name: string;
  nickname: string;
  step: number;
  steps: number;
}

/** See `Participants.state`. `results` replaces `scene` after the last step. */
export interface State extends Progress {
  revision: string;
  colors: string[];
  scene?: Scene;
  boxes?: PlotBox[];
  continues?: boolean;
  results?: Result[];
}
