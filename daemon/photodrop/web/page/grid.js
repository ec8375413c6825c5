import { byId, hasModifier, setChildren } from "./dom.js";
import { drawMonth } from "./months.js";
import { tileRendition } from "./renditions.js";
import { Rows } from "./rows.js";
import { Scroller } from "./scroller.js";
import { Tile } from "./tile.js";

const SPARE_ROWS = 2;

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

const range = (first, end) => Array.from({ length: Math.max(0, end - first) }, (_, n) => first + n);

function blankTile() {
  const element = document.createElement("li");
  element.className = "tile";
  return element;
}

/** Has tiles for the rows on the screen and a few more, however many photos there are. */
export class Grid {
  visible = []; // the photos on the screen, in reading order
  rendition = null;

  #element = byId("grid");
  #scroller;
  #redraw;
  #selection;
  #tiles = new Map();
  #headings = new Map();
  #shape = { columns: 1, pitch: 1, gap: 0, width: 0, heading: 0 };
  #rows = new Rows(0, null, this.#shape);
  #destination = null; // an index to scroll to, once the selection is known to be that long
  #toReveal = null; // an index to bring onto the screen
  #moved = 0; // places that the photos have moved since they were last laid out
  #drift = 0; // how far along the first row the photo is that the screen stays with
  #cursor = 0; // the index that the keyboard is at
  #owesFocus = false;

  constructor({ redraw, onRest }) {
    this.#redraw = redraw;
    const frame = byId("scroller");
    this.#scroller = new Scroller(frame, byId("extent"), {
      onScroll: redraw,
      onRest: () => {
        redraw();
        onRest(this.place);
      },
    });
    new ResizeObserver(redraw).observe(frame);
    frame.addEventListener("keydown", (event) => this.#onKey(event));
    // Whoever has gone on to another control should not be pulled back once a tile is there.
    addEventListener("focusin", ({ target }) => (this.#owesFocus &&= frame.contains(target)));
    this.#element.addEventListener("focusin", ({ target }) => {
      const path = target.closest(".tile")?.dataset.path;
      this.#cursor = this.#selection.indexOf(path) ?? this.#cursor;
      redraw();
    });
  }

  /** The index of the first photo on the screen. */
  get place() {
    return this.#destination ?? this.#firstRow().first;
  }

  /** That of the first photo on the screen, if the photos are by date. */
  get month() {
    return this.#firstRow().section?.month;
  }

  open(selection, index) {
    this.#selection = selection;
    this.#toReveal = null;
    this.#keepTiles(new Map());
    this.#element.replaceChildren();
    this.jumpTo(index);
  }

  jumpTo(index) {
    this.#destination = this.#cursor = index;
    this.#drift = this.#moved = 0;
  }

  /** Scrolls along with photos that have moved by so many places. */
  follow(places) {
    this.#moved += places;
    this.#cursor += places;
  }

  /** Scrolls no further than it takes to show this photo, and puts the keyboard there. */
  reveal(index) {
    this.#toReveal = this.#cursor = index;
  }

  focus() {
    this.#owesFocus = true;
    this.#redraw();
  }

  reloadBroken() {
    for (const tile of this.#tiles.values()) tile.forgetFailure();
  }

  draw(status) {
    const selection = this.#selection;
    this.#layOut();
    const { columns, pitch, gap, width } = this.#shape;
    const { viewHeight } = this.#scroller;
    const screenful = (Math.ceil(viewHeight / pitch) + 1) * columns;
    if (this.#destination > 0 && !selection.isCounted) {
      selection.want(this.#destination, this.#destination + screenful);
      return;
    }
    this.#scrollAsAsked();

    const top = this.#scroller.top;
    const { first } = this.#firstRow();
    const { end } = this.#rows.at(top + viewHeight - gap - 1);
    selection.want(first, first + screenful);
    this.visible = range(first, end).flatMap((index) => selection.at(index) ?? []);
    if (!status) return;

    const spare = SPARE_ROWS * pitch;
    const drawn = this.#rows.between(top - spare, top + viewHeight + spare);
    const hadFocus = this.#element.contains(document.activeElement);
    this.rendition = tileRendition(status, width);
    this.#element.style.top = `${(drawn[0]?.top ?? 0) - this.#scroller.shift}px`;
    this.#cursor = clamp(this.#cursor, first, end - 1);
    this.#drawRows(drawn, status);
    this.#settleFocus(hadFocus);
  }

  #drawRows(rows, status) {
    const [tiles, headings] = [new Map(), new Map()];
    const drawTile = (index) => {
      const photo = this.#selection.at(index);
      if (!photo) return blankTile();
      const tile = this.#tiles.get(photo.path) ?? new Tile(photo.path, this.#redraw);
      tiles.set(photo.path, tile);
      tile.show(photo, status, this.rendition);
      tile.isTabStop = index === this.#cursor;
      tile.element.ariaPosInSet = index + 1;
      tile.element.ariaSetSize = this.#selection.total;
      return tile.element;
    };
    const elements = rows.flatMap(({ first, end, section, hasHeading }) => {
      const row = range(first, end).map(drawTile);
      if (!hasHeading) return row;
      const { isCounted } = this.#selection;
      const heading = drawMonth(this.#headings.get(section.month), section, isCounted);
      headings.set(section.month, heading);
      return [heading, ...row];
    });
    this.#keepTiles(tiles);
    this.#headings = headings;
    setChildren(this.#element, elements);
  }

  #keepTiles(tiles) {
    for (const [path, tile] of this.#tiles) if (!tiles.has(path)) tile.discard();
    this.#tiles = tiles;
  }

  /** When the tile with the focus goes, the one at the keyboard's place takes it. */
  #settleFocus(hadFocus) {
    this.#owesFocus ||= hadFocus && !this.#element.contains(document.activeElement);
    if (!this.#owesFocus) return;
    const tile = this.#tiles.get(this.#selection.at(this.#cursor)?.path);
    (tile?.link ?? byId("scroller")).focus({ preventScroll: true });
    if (tile || (this.#selection.isLoaded && !this.#selection.total)) this.#owesFocus = false;
  }

  #firstRow() {
    return this.#rows.at(this.#scroller.top + 1);
  }

  /** Whatever has changed above it or in the window's size, the first photo keeps its height. */
  #layOut() {
    const [top, before] = [this.#scroller.top, this.#firstRow()];
    const kept = Math.min(before.first + this.#drift, before.end - 1) + this.#moved;
    const belowTiles = (top - before.bottom) / this.#shape.pitch;
    this.#measure();
    this.#rows = new Rows(this.#selection.total, this.#selection.months, this.#shape);
    this.#scroller.resize(this.#rows.height && this.#rows.height + this.#shape.gap);
    const after = this.#rows.of(kept);
    this.#moved = 0;
    this.#drift = top > 0 ? Math.max(0, kept - after.first) : 0;
    if (top > 0 && (after.top !== before.top || after.bottom !== before.bottom)) {
      this.#scroller.scrollTo(Math.max(after.top, after.bottom + belowTiles * this.#shape.pitch));
    }
  }

  #scrollAsAsked() {
    if (this.#destination !== null) this.#scroller.scrollTo(this.#rows.of(this.#destination).top);
    if (this.#toReveal !== null) {
      const { top, bottom } = this.#rows.of(this.#toReveal);
      const least = bottom + this.#shape.gap - this.#scroller.viewHeight;
      this.#scroller.scrollTo(clamp(this.#scroller.top, least, top));
      this.#cursor = this.#toReveal;
    }
    this.#destination = this.#toReveal = null;
  }

  #measure() {
    const style = getComputedStyle(this.#element);
    const names = ["row-gap", "--least-width", "--aspect", "--heading"];
    const [gap, leastWidth, aspect, heading] = names.map((name) =>
      parseFloat(style.getPropertyValue(name)),
    );
    const room = this.#element.clientWidth + gap;
    const columns = Math.max(1, Math.floor(room / (leastWidth + gap)));
    const width = room / columns - gap;
    const pitch = Math.round(width / aspect) + gap;
    this.#shape = { columns, pitch, gap, width, heading: heading + gap };
    this.#element.style.setProperty("--columns", columns);
    this.#element.style.setProperty("--row-height", `${pitch - gap}px`);
  }

  #onKey(event) {
    const row = this.#rows.of(this.#cursor);
    const inRowAt = (y) => {
      const { first, end } = this.#rows.at(y);
      return Math.min(first + this.#cursor - row.first, end - 1);
    };
    const screen = Math.max(this.#shape.pitch, this.#scroller.viewHeight - this.#shape.pitch);
    const index = {
      ArrowLeft: this.#cursor - 1,
      ArrowRight: this.#cursor + 1,
      ArrowUp: inRowAt(row.top - 1),
      ArrowDown: inRowAt(row.bottom),
      PageUp: inRowAt(row.top - screen),
      PageDown: inRowAt(row.bottom - 1 + screen),
      Home: 0,
      End: Infinity,
    }[event.key];
    if (index === undefined || hasModifier(event) || !this.#selection.total) return;
    event.preventDefault();
    this.reveal(clamp(index, 0, this.#selection.total - 1));
    this.focus();
  }
}
