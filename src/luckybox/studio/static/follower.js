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
