import { explain, get } from "./api.js";
import { isBelow, parentOf, sortKey } from "./paths.js";
import { countOf, statesOf } from "./states.js";
import { throttled } from "./throttle.js";

const MARGIN = 200; // photos held on each side of the screen
const LEAST_MARGIN = 60;
const LARGEST_PAGE = 1000;
const RETRY_WAIT = 3000;
const SHOWN = { live: "0" }; // the video of a Live Photo is played through its still

/** Where a path is, or would be, among photos in path order. */
function placeAmong(photos, path) {
  const key = sortKey(path);
  let [low, high] = [0, photos.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sortKey(photos[middle].path) < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The photos of one folder, filter and search: how many there are, and a run of them around the
 * screen. An event updates a photo in that run. For anything else it is a hint to read again.
 */
export class Selection {
  total = 0;
  counts = null; // by state, whatever the filter
  branch = null; // the folders to choose from, and their parent
  error = null;
  isLoaded = false;

  #start = 0;
  #photos = [];
  #reachesEnd = false;
  #screen = null;
  #isStale = true;
  #heardWhileReading = new Map();
  #aborter = new AbortController();
  #onChange;

  /** `onChange` is told by how many places the photos on the screen have moved. */
  constructor({ folder, state, q }, onChange) {
    Object.assign(this, { folder, q, states: statesOf(state) });
    this.#onChange = onChange;
  }

  close() {
    this.#aborter.abort();
  }

  at(index) {
    return this.#photos[index - this.#start];
  }

  indexOf(path) {
    const place = this.#photos.findIndex((photo) => photo.path === path);
    return place < 0 ? null : this.#start + place;
  }

  /** The photos before and after a path, which need not be in the selection itself. */
  neighboursOf(path) {
    const place = placeAmong(this.#photos, path);
    const after = this.#photos[place]?.path === path ? place + 1 : place;
    return [this.#photos[place - 1], this.#photos[after]];
  }

  /** Sees to it that the photos from `first` up to `end` are held. */
  want(first, end) {
    this.#screen = { first, end };
    if (!this.error && (this.#isStale ? !this.isLoaded : !this.#holdsScreen())) this.#read();
  }

  async locate(path) {
    return this.indexOf(path) ?? (await this.#pageAround(path, 0, 2 * MARGIN)).found;
  }

  refresh() {
    this.#reread();
    this.#recount();
  }

  hear(photo) {
    if (!isBelow(photo.path, this.folder)) {
      if (this.branch?.path !== this.folder && photo.was !== photo.state) this.#recount();
      return;
    }
    this.#heardWhileReading.set(photo.path, photo);
    this.#update(photo);
    // An event does not have a video's length, or say whether it was a Live Photo's before.
    if (photo.kind === "video") this.refresh();
    if (this.states.includes(photo.was) !== this.states.includes(photo.state)) this.#reread();
    if (photo.was !== photo.state) this.#recount();
  }

  #update(photo) {
    const index = this.indexOf(photo.path);
    if (index === null) return;
    if (this.states.includes(photo.state) && !photo.live) {
      this.#photos[index - this.#start] = { duration: this.at(index).duration, ...photo };
    } else {
      this.#photos.splice(index - this.#start, 1);
      this.total -= 1;
    }
    this.#onChange(0);
  }

  #holdsScreen() {
    const { first, end } = this.#screen;
    const holdsEnd = this.#reachesEnd || end + LEAST_MARGIN <= this.#start + this.#photos.length;
    return holdsEnd && this.#start <= Math.max(0, first - LEAST_MARGIN);
  }

  // Reads that nobody is waiting for leave the daemon four fifths of the time, however slow it is.
  #reread = throttled(
    () => {
      this.#isStale = true;
      return this.#read();
    },
    (spent) => Math.max(250, 4 * spent),
  );

  #recount = throttled(
    () => this.#attempt(() => this.#readCounts()),
    (spent) => Math.max(400, 4 * spent),
  );

  #read = throttled(
    () => this.#attempt(() => this.#readScreen()),
    () => 0,
  );

  async #attempt(read) {
    try {
      await read();
    } catch (error) {
      if (this.#aborter.signal.aborted) return;
      this.error = explain(error);
      this.#onChange(0);
      if (error.status !== 400) setTimeout(this.#retry, RETRY_WAIT);
    }
  }

  #retry = throttled(
    () => document.hidden || this.refresh(),
    () => RETRY_WAIT,
  );

  async #readScreen() {
    if (!this.#screen || (!this.#isStale && this.#holdsScreen())) return;
    this.#isStale = false;
    this.#heardWhileReading.clear();
    const { first, end } = this.#screen;
    const size = Math.min(LARGEST_PAGE, end - first + 2 * MARGIN);
    // Away from the top, the screen stays with its photos when others come or go above them.
    const anchor = first > 0 && this.at(first);
    const page = await (anchor ? this.#pageAround(anchor.path, first, size) : this.#page(first, size));

    this.#start = page.start;
    this.#photos = page.photos;
    this.#reachesEnd = !page.next;
    this.isLoaded = true;
    this.error = null;
    this.#settleTotal();
    for (const photo of this.#heardWhileReading.values()) this.#update(photo);
    this.#onChange(anchor ? page.found - first : 0);
  }

  async #page(index, limit) {
    const offset = Math.max(0, index - MARGIN);
    const query = { folder: this.folder, state: this.states, q: this.q, offset, limit, ...SHOWN };
    return { start: offset, ...(await get("photos", query, this.#aborter.signal)) };
  }

  /** The server does not say at which index a path is, so a wrong guess starts a bisection. */
  async #pageAround(path, guess, size) {
    let [low, high] = [0, Infinity];
    for (;;) {
      const page = await this.#page(guess, size);
      const place = placeAmong(page.photos, path);
      const found = page.start + place;
      if (place === 0 && page.start > low) high = found;
      else if (place === page.photos.length && page.next && found < high) low = found;
      else return { ...page, found };
      guess = high === Infinity ? 2 * low : Math.floor((low + high) / 2);
    }
  }

  async #readCounts() {
    const read = async (folder) => ({
      path: folder,
      ...(await get("folders", { folder, q: this.q, ...SHOWN }, this.#aborter.signal)),
    });
    const own = await read(this.folder);
    this.counts = own.photos;
    this.#settleTotal();
    this.#onChange(0);
    this.branch = own.folders.length || !this.folder ? own : await read(parentOf(this.folder));
    this.#onChange(0);
  }

  /** The counts and the photos are read at different moments. The photos have the last word. */
  #settleTotal() {
    const held = this.#start + this.#photos.length;
    const counted = countOf(this.counts ?? {}, this.states);
    if (!this.#reachesEnd) this.total = Math.max(counted, held);
    else this.total = this.#photos.length ? held : Math.min(counted, held);
  }
}
