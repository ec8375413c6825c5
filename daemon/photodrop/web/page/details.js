import { explain, get } from "./api.js";
import { urlPath } from "./paths.js";

/** What the daemon knows of the open photo and its neighbours, beyond what a list of photos has. */
export class Details {
  #entries = new Map();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Once it has been read: the `photo`, or an `error`. One that has moved has `movedTo`. */
  of(path) {
    return this.#entries.get(path)?.known ?? {};
  }

  /** Reads those that are new, and forgets all others. */
  keep(paths) {
    for (const path of this.#entries.keys()) if (!paths.includes(path)) this.#entries.delete(path);
    for (const path of paths) {
      if (this.#entries.has(path)) continue;
      this.#entries.set(path, {});
      this.#read(path);
    }
  }

  refresh(path) {
    if (this.#entries.has(path)) this.#read(path);
  }

  refreshAll() {
    for (const path of this.#entries.keys()) this.#read(path);
  }

  async #read(path) {
    const entry = this.#entries.get(path);
    const turn = (entry.turn = Symbol());
    let known;
    try {
      const photo = await get(`photos/${urlPath(path)}`);
      known = { photo, movedTo: photo.moved_to, isGone: photo.state === "gone" };
    } catch (error) {
      known = { photo: entry.known?.photo, error: explain(error) };
      if (error.status === 404) known = { movedTo: error.answer.moved_to, isGone: true };
    }
    if (turn !== entry.turn) return; // a later read is on its way
    entry.known = known;
    this.#onChange();
  }
}
