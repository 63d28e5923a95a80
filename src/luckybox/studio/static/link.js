/**
 * A page's line to Python: the studio's, the widget's and a study's. It owns unsent edits and conflicts.
 *
 * An edit waits here, and in the browser's storage, until Python answers it. It names the revision that it was
 * made to, and Python keeps three promises: an edit made to the current revision becomes the next revision,
 * under its own id; an id that comes again changes nothing; and an edit that would overwrite what its author
 * has not seen is refused as a conflict. So any page may deliver what another has left behind.
 */

import { h } from "./dom.js";

/**
 * @typedef {object} Line
 * @property {(request: any) => Promise<any>} send rejects only when Python cannot be reached
 * @property {(check: () => void, subject: string) => void} watch calls `check` when others may have edited
 * @property {string} lostText what to tell the user while Python is silent
 * @property {Storage} [storage] where unsent edits outlive the page
 */
/**
 * @template Edit
 * @typedef {{ id: string, after: string, edit: Edit, time: number, refused?: boolean, done?: (made: boolean) => void }} Letter
 */
/**
 * @template State
 * @typedef {object} Listener
 * @property {(state: State) => void} onState
 * @property {(error: string) => void} onError an edit cannot be made, and has been dropped
 * @property {() => void} onStatus
 */

const RETRY_MS = 700;

/** @template {{ revision: string }} State @template Edit */
export class Link {
  /** Edits that Python has yet to answer, oldest first. @type {Letter<Edit>[]} */ outbox = [];
  /** Edits that met a conflict, until the user makes or discards them. @type {Letter<Edit>[]} */ refused =
    [];
  lost = false;
  /** Why Python cannot save, if it cannot. */
  problem = "";
  #line;
  #listener;
  #prefix = "";
  #revision = "";
  #polling = false;

  /** @param {Line} line @param {Listener<State>} listener */
  constructor(line, listener) {
    this.#line = line;
    this.#listener = listener;
  }

  /** Begin, with whatever earlier pages left unsent. @param {string} subject what is edited @param {string} revision */
  start(subject, revision) {
    [this.#prefix, this.#revision] = [`unsent edit of ${subject}: `, revision];
    /** @type {Letter<Edit>[]} */
    const left = Object.entries(this.#line.storage ?? {})
      .filter(([key]) => key.startsWith(this.#prefix))
      .map(([, text]) => JSON.parse(text))
      .sort((a, b) => a.time - b.time);
    this.refused = left.filter(({ refused }) => refused);
    this.outbox = left.filter(({ refused }) => !refused);
    if (this.outbox.length) this.#deliver();
    this.#line.watch(() => this.#poll(), subject);
  }

  /** Keeps trying until there is a reply. @param {any} request @returns {Promise<any>} */
  async request(request) {
    for (;;) {
      const reply = await this.#line.send(request).catch(() => null);
      this.#setStatus(!reply, this.problem);
      if (reply) return reply;
      await sleep(RETRY_MS);
    }
  }

  /** @param {Edit} edit @returns {Promise<boolean>} whether it was made */
  edit(edit, id = newId()) {
    return new Promise((done) => {
      const last = this.outbox.at(-1);
      const time = Math.max(Date.now(), (last?.time ?? 0) + 1);
      const letter = { id, after: last?.id ?? this.#revision, edit, time, done };
      this.outbox.push(letter);
      this.#keep(letter);
      this.#listener.onStatus();
      if (!last) this.#deliver();
    });
  }

  /** Resolves once every edit so far has been answered. */
  async settled() {
    while (this.outbox.length) await sleep(20);
  }

  /** How saving stands. @param {string} savedText @returns {["saved" | "saving" | "lost", string]} */
  status(savedText) {
    const unsaved = this.outbox.length + this.refused.length;
    if (this.lost || this.problem || this.refused.length)
      return ["lost", unsaved ? `${unsaved} not saved yet` : "Not saving"];
    return unsaved ? ["saving", "Saving…"] : ["saved", savedText];
  }

  /** What the user must know or decide. Each stays for as long as it is true. */
  notices() {
    const trouble = this.lost ? this.#line.lostText : this.problem;
    const { length } = this.refused;
    const [edits, them] = length > 1 ? [`${length} of your edits were`, "them"] : ["your edit was", "it"];
    return [
      trouble && h(".notice.bad", { key: "trouble", role: "alert" }, h("p", {}, trouble)),
      length > 0 &&
        h(
          ".notice.bad",
          { key: "refused", role: "alert" },
          h("p", {}, `The boxes were changed elsewhere, so ${edits} not made.`),
          h("button", { onclick: () => this.#decide(true) }, `Make ${them} anyway`),
          h("button", { onclick: () => this.#decide(false) }, "Discard"),
        ),
    ].filter((notice) => notice !== "");
  }

  /** @param {boolean} make */
  #decide(make) {
    for (const { id, edit } of this.refused.splice(0)) {
      if (make) this.edit(edit, id);
      else this.#line.storage?.removeItem(this.#prefix + id);
    }
    this.#listener.onStatus();
  }

  async #deliver() {
    for (let last = false; !last; ) {
      const letter = this.outbox[0];
      const { id, after, edit, done } = letter;
      const reply = await this.request({ kind: "edit", id, after, edit });
      this.outbox.shift();
      last = !this.outbox.length;
      if (reply.conflict) {
        this.refused.push(letter);
        this.#keep({ ...letter, refused: true });
      } else this.#line.storage?.removeItem(this.#prefix + id);
      const failed = "error" in reply && !reply.conflict;
      // A failed edit leaves no revision, so the next one follows what it followed.
      for (const next of this.outbox)
        if (failed && next.after === id) this.#keep(Object.assign(next, { after }));
      if (reply.state) this.#receive(reply.state);
      if (failed) this.#listener.onError(reply.error);
      this.#listener.onStatus();
      done?.(!("error" in reply));
    }
  }

  async #poll() {
    if (this.#polling || this.outbox.length) return;
    this.#polling = true;
    const revision = this.#revision;
    const reply = await this.request({ kind: "poll", revision });
    this.#polling = false;
    this.#setStatus(false, reply.error ?? "");
    if (reply.state && !this.outbox.length && revision === this.#revision) this.#receive(reply.state);
  }

  /** @param {State} state */
  #receive(state) {
    this.#revision = state.revision;
    this.#listener.onState(state);
  }

  /** Each edit has its own key, so that pages never overwrite each other's. @param {Letter<Edit>} letter */
  #keep(letter) {
    this.#line.storage?.setItem(this.#prefix + letter.id, JSON.stringify(letter));
  }

  /** @param {boolean} lost @param {string} problem */
  #setStatus(lost, problem) {
    if (lost === this.lost && problem === this.problem) return;
    [this.lost, this.problem] = [lost, problem];
    this.#listener.onStatus();
  }
}

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
}

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
