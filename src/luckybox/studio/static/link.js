/**
 * The line to Python. Edits wait in an outbox until they are acknowledged, one in flight at a time.
 * @import { Edit, Jobs, Kind, Refusal, Reply, Request, State, Transport } from "./types.js"
 */

/** @typedef {{ id: string, edit: Edit, done?: (made: boolean) => void }} Letter */
/**
 * @typedef {object} Listener
 * @property {(state: State) => void} onState
 * @property {(refusal: Refusal, edit: Edit) => void} onRefusal
 * @property {() => void} onStatus
 */

const RETRY_MS = 700;
/** A job is asked after less often as it ages, so a quick one is shown at once and a slow one costs little. */
const JOB_MS = { least: 10, most: 700 };

export class Link {
  /** @type {Letter[]} */ outbox = [];
  lost = false;
  /** What is wrong with the rule file, if anything. */
  problem = "";
  #transport;
  #listener;
  #storageKey = "";
  /** The revision that the waiting edits were made to. */
  #base = "";
  #polling = false;

  /** @param {Transport} transport @param {Listener} listener */
  constructor(transport, listener) {
    this.#transport = transport;
    this.#listener = listener;
  }

  /** Carry on with any edits that an earlier page could not deliver. @param {State} state */
  start({ workspace, revision }) {
    this.#storageKey = `unsent edits of ${workspace}`;
    const unsent = JSON.parse(this.#transport.storage?.getItem(this.#storageKey) ?? "null");
    [this.#base, this.outbox] = unsent ?? [revision, []];
    if (unsent) this.#deliver();
    this.#transport.watch(() => this.#poll(), workspace);
  }

  /**
   * Keeps trying until there is a reply.
   * @template {Kind} K
   * @param {Request<K>} request @returns {Promise<Reply<K>>}
   */
  async request(request) {
    for (;;) {
      const reply = await this.#transport.send(request).catch(() => null);
      this.#setStatus(!reply, this.problem);
      if (reply) return reply;
      await sleep(RETRY_MS);
    }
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

  /** @param {Edit} edit @returns {Promise<boolean>} whether it was made */
  edit(edit) {
    return new Promise((done) => {
      this.outbox.push({ id: newId(), edit, done });
      this.#keep();
      if (this.outbox.length === 1) this.#deliver();
    });
  }

  /** Resolves once every edit so far has been answered. */
  async settled() {
    while (this.outbox.length) await sleep(20);
  }

  async #deliver() {
    for (let last = false; !last; ) {
      const { id, edit, done } = this.outbox[0];
      const reply = await this.request({ kind: "edit", id, after: this.#base, edit });
      this.outbox.shift();
      last = !this.outbox.length;
      // Edits that wait behind one made to an old revision are as old, and must not pass for new.
      const wasOld = "error" in reply ? reply.conflict : reply.behind;
      if (reply.state && (last || !wasOld)) this.#base = reply.state.revision;
      this.#keep();
      if (reply.state) this.#listener.onState(reply.state);
      if ("error" in reply) this.#listener.onRefusal(reply, edit);
      done?.(!("error" in reply));
    }
  }

  async #poll() {
    if (this.#polling || this.outbox.length) return;
    this.#polling = true;
    const revision = this.#base;
    const reply = await this.request({ kind: "poll", revision });
    this.#polling = false;
    this.#setStatus(false, "error" in reply ? reply.error : "");
    if (!reply.state || this.outbox.length || revision !== this.#base) return;
    this.#base = reply.state.revision;
    this.#listener.onState(reply.state);
  }

  #keep() {
    const { storage } = this.#transport;
    if (this.outbox.length) storage?.setItem(this.#storageKey, JSON.stringify([this.#base, this.outbox]));
    else storage?.removeItem(this.#storageKey);
    this.#listener.onStatus();
  }

  /** @param {boolean} lost @param {string} problem */
  #setStatus(lost, problem) {
    if (lost === this.lost && problem === this.problem) return;
    [this.lost, this.problem] = [lost, problem];
    this.#listener.onStatus();
  }
}

/** Keeps one thing up to date with one request in flight: while it waits, only the newest wish is kept. */
export class Follower {
  #key = "";
  /** @type {((isNewest: () => boolean) => Promise<void>) | null} */ #next = null;
  #busy = false;

  /** Run `load`, unless `key` is as it was last time. @param {unknown} key @param {(isNewest: () => boolean) => Promise<void>} load */
  async follow(key, load) {
    const text = JSON.stringify(key);
    if (text === this.#key) return;
    [this.#key, this.#next] = [text, load];
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#next) {
        const run = this.#next;
        this.#next = null;
        await run(() => !this.#next);
      }
    } finally {
      this.#busy = false;
    }
  }
}

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
