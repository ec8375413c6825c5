import { orderOf } from "./address.js";
import { explain, get } from "./api.js";
import { isBelow, parentOf } from "./paths.js";
import { countOf, statesOf } from "./states.js";
import { throttled } from "./throttle.js";

const MARGIN = 200; // photos held on each side of the screen
const LEAST_MARGIN = 60;
const LARGEST_PAGE = 1000;
const RETRY_WAIT = 3000;

/** The months of photos that are in the order of their dates, as the daemon's timeline has them. */
function monthsOf(photos) {
  const months = [];
  for (const { taken, taken_precision: precision } of photos) {
    const month = taken?.slice(0, precision === "year" ? 4 : 7) ?? null;
    if (months.at(-1)?.month !== month) months.push({ month, count: 0 });
    months.at(-1).count += 1;
  }
  return months;
}

/**
 * The photos of one folder, filter, search and order: how many there are, and a run of them around
 * the screen. An event updates a photo in that run. For anything else it is a hint to read again.
 */
export class Selection {
  total = 0;
  counts = null; // by state, and as `held`, whatever the filter
  months = null; // each with its `month` and `count`, if the order is by date
  branch = null; // the folders to choose from, and their parent
  error = null;
  isLoaded = false;

  #start = 0;
  #photos = [];
  #reachesEnd = false;
  #screen = null;
  #pinned = "";
  #isStale = false; // nothing is read before the first `refresh`
  #awaitsFirstPage; // counting a large library takes a while, so the first screen goes before it
  #hasAllMonths = false;
  #heardWhileReading = new Map();
  #aborter = new AbortController();
  #onChange;

  /** `onChange` is told by how many places the photos on the screen have moved. */
  constructor(view, onChange) {
    const { folder, state, q } = view;
    Object.assign(this, {
      folder,
      q,
      filter: state,
      states: statesOf(state),
      order: orderOf(view),
    });
    this.#awaitsFirstPage = !view.imports && !view.at;
    this.#onChange = onChange;
  }

  close() {
    this.#aborter.abort();
  }

  get isCounted() {
    return Boolean(this.order === "newest" ? this.#hasAllMonths : this.counts);
  }

  at(index) {
    return this.#photos[index - this.#start];
  }

  indexOf(path) {
    const place = this.#photos.findIndex((photo) => photo.path === path);
    return place < 0 ? null : this.#start + place;
  }

  /** Sees to it that the photos from `first` up to `end` are held. */
  want(first, end) {
    this.#screen = { first, end };
    const isLacking = this.isLoaded ? !this.#holdsScreen() : this.#isStale;
    if (isLacking && !this.error) this.#read();
  }

  /** Has the run stay around this photo, wherever in the order it goes. */
  pin(path) {
    this.#pinned = path;
    if (path && this.isLoaded && this.indexOf(path) === null) this.#reread();
  }

  refresh() {
    this.#reread();
    if (!this.#awaitsFirstPage) this.#recount();
  }

  hear(photo) {
    if (!isBelow(photo.path, this.folder)) {
      if (this.branch?.path !== this.folder && photo.was !== photo.state) this.#recount();
      return;
    }
    this.#heardWhileReading.set(photo.path, photo);
    this.#update(photo);
    this.#recount();
    // An event does not tell a photo's earlier date, whether it was held, or a video's length.
    const mayHaveMoved =
      this.order === "newest" || this.filter === "held" || photo.kind === "video";
    if (mayHaveMoved || this.states.includes(photo.was) !== this.#has(photo)) this.#reread();
  }

  #has(photo) {
    const isWanted = this.filter !== "held" || Boolean(photo.held);
    return isWanted && this.states.includes(photo.state) && !photo.live;
  }

  #update(photo) {
    const index = this.indexOf(photo.path);
    if (index === null) return;
    if (this.#has(photo)) {
      this.#photos[index - this.#start] = { duration: this.at(index).duration, ...photo };
      this.#onChange(0);
      return;
    }
    this.#photos.splice(index - this.#start, 1);
    this.total -= 1;
    let end = 0;
    const month = this.months?.find(({ count }) => index < (end += count));
    if (month) month.count -= 1;
    this.#shift(index < this.#screen.first ? -1 : 0);
  }

  #shift(places) {
    this.#screen = { first: this.#screen.first + places, end: this.#screen.end + places };
    this.#onChange(places);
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
    async () => {
      await this.#attempt(() => this.#readScreen());
      if (!this.#awaitsFirstPage || !(this.isLoaded || this.error)) return;
      this.#awaitsFirstPage = false;
      this.#recount();
    },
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

  /** The video of a Live Photo is played through its still, and so is never listed. */
  #get(route, parameters) {
    const query = { folder: this.folder, q: this.q, live: "0", ...parameters };
    return get(route, query, this.#aborter.signal);
  }

  /** Away from the top, the screen stays with its first photo when others come or go above it. */
  #anchor() {
    return this.#screen.first > 0 ? this.at(this.#screen.first)?.path : undefined;
  }

  async #readScreen() {
    const isStale = this.#isStale;
    if (!this.#screen || (!isStale && this.#holdsScreen())) return;
    this.#isStale = false;
    this.#heardWhileReading.clear();
    const { first, end } = this.#screen;
    const chosen = { state: this.states, held: Number(this.filter === "held") };
    const offset = Math.max(0, first - MARGIN);
    const limit = Math.min(LARGEST_PAGE, end - first + 2 * MARGIN);
    const around = isStale && (this.#pinned || this.#anchor());
    const needsMonths = isStale && this.order === "newest";
    const isFirstScreen = this.#awaitsFirstPage && !offset && !around;
    const [page, timeline] = await Promise.all([
      this.#get("photos", { ...chosen, order: this.order, offset, limit, around }),
      needsMonths && !isFirstScreen && this.#get("timeline", chosen),
    ]);

    const anchor = this.#anchor();
    this.#start = page.offset ?? offset;
    this.#photos = page.photos;
    this.#reachesEnd = !page.next;
    if (needsMonths) {
      this.months = timeline ? timeline.months : monthsOf(page.photos);
      this.#hasAllMonths = Boolean(timeline) || this.#reachesEnd;
    }
    this.isLoaded = true;
    this.error = null;
    this.#settleTotal();
    this.#shift((this.indexOf(anchor) ?? this.#screen.first) - this.#screen.first);
    for (const photo of this.#heardWhileReading.values()) this.#update(photo);
    if (needsMonths && !this.#hasAllMonths) await this.#readMonths(chosen);
  }

  async #readMonths(chosen) {
    this.months = (await this.#get("timeline", chosen)).months;
    this.#hasAllMonths = true;
    this.#settleTotal();
    this.#onChange(0);
  }

  async #readCounts() {
    const read = async (folder, held) => ({
      path: folder,
      ...(await this.#get("folders", { folder, held: Number(held) })),
    });
    const [own, held] = await Promise.all([read(this.folder, false), read(this.folder, true)]);
    this.counts = { ...own.photos, held: countOf(held.photos, statesOf("held")) };
    this.#settleTotal();
    this.#onChange(0);
    const onlyHeld = this.filter === "held";
    const shown = onlyHeld ? held : own;
    const hasChoice = shown.folders.length || !this.folder;
    this.branch = hasChoice ? shown : await read(parentOf(this.folder), onlyHeld);
    this.#onChange(0);
  }

  /** The counts and the photos are read at different moments. The photos have the last word. */
  #settleTotal() {
    const held = this.#start + this.#photos.length;
    const counted =
      this.months?.reduce((sum, { count }) => sum + count, 0) ??
      countOf(this.counts ?? {}, this.filter === "held" ? ["held"] : this.states);
    if (!this.#reachesEnd) this.total = Math.max(counted, held);
    else this.total = this.#photos.length ? held : Math.min(counted, held);
  }
}
