/**
 * The studio's own requests, with their types, and its long work.
 * @import { Edit, Jobs, Kind, Refusal, Reply, Request, State } from "./types.js"
 */

import { Link, newId, sleep } from "./link.js";

/** A job is asked after less often as it ages, so a quick one is shown at once and a slow one costs little. */
const JOB_MS = { least: 10, most: 700 };

/** @extends {Link<State, Edit>} */
export class StudioLink extends Link {
  /** @override @template {Kind} K @param {Request<K>} request @returns {Promise<Reply<K>>} */
  request(request) {
    return super.request(request);
  }

  /**
   * Long work, which Python drops once it is no longer asked for.
   * @template {keyof Jobs} K
   * @param {{ kind: K } & Jobs[K][0]} request @param {(share: number | null) => boolean} stillWanted
   * @returns {Promise<Jobs[K][1] | Refusal | null>}
   */
  async job(request, stillWanted = () => true) {
    const job = newId();
    for (const start = performance.now(); ; ) {
      const reply = await this.request(/** @type {Request<keyof Jobs>} */ ({ ...request, job }));
      if ("error" in reply) return reply;
      if ("result" in reply) return reply.result;
      if (!stillWanted(reply.progress)) return null;
      await sleep(Math.min(JOB_MS.most, JOB_MS.least + (performance.now() - start) / 8));
    }
  }
}
