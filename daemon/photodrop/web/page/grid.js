import { byId, hasModifier, setChildren } from "./dom.js";
import { tileRendition } from "./renditions.js";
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
  #shape = { columns: 1, pitch: 1, gap: 0, width: 0 };
  #destination = null; // an index to scroll to, once the selection is known to be that long
  #drift = 0; // places that the photos have moved, short of a whole row
  #cursor = 0; // the index that the keyboard is at
  #owesFocus = false;

  constructor({ redraw, onRest }) {
    this.#redraw = redraw;
    const frame = byId("scroller");
    this.#scroller = new Scroller(frame, byId("extent"), {
      onScroll: redraw,
      onRest: () => {
        redraw();
        if (this.#destination === null) onRest(this.#firstOnScreen());
      },
    });
    new ResizeObserver(redraw).observe(frame);
    frame.addEventListener("keydown", (event) => this.#onKey(event));
    this.#element.addEventListener("focusin", ({ target }) => {
      this.#cursor = this.#selection.indexOf(target.closest(".tile").dataset.path) ?? this.#cursor;
      redraw();
    });
  }

  open(selection, index) {
    this.#selection = selection;
    this.#destination = this.#cursor = index;
    this.#drift = 0;
    this.#keepTiles(new Map());
    this.#element.replaceChildren();
  }

  /** Scrolls along with photos that have moved by so many places. */
  follow(places) {
    if (!places) return;
    const { columns, pitch } = this.#shape;
    const rows = Math.trunc((this.#drift + places) / columns);
    const top = this.#scroller.top + rows * pitch;
    this.#drift += places - rows * columns;
    this.#cursor += places;
    this.#fit();
    this.#scroller.scrollTo(top);
  }

  /** Scrolls no further than it takes to show this photo. */
  reveal(index) {
    const { columns, pitch, gap } = this.#shape;
    const rowTop = Math.floor(index / columns) * pitch;
    const least = rowTop + pitch + gap - this.#scroller.viewHeight;
    this.#cursor = index;
    this.#destination = index < this.#selection.total ? null : index;
    this.#scroller.scrollTo(clamp(this.#scroller.top, least, rowTop));
    this.#redraw();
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
    this.#measure();
    this.#fit();
    const { columns, pitch, gap, width } = this.#shape;
    const rowsOnScreen = Math.ceil(this.#scroller.viewHeight / pitch);
    if (this.#destination !== null) {
      if (this.#destination > 0 && !selection.counts) return;
      this.#scroller.scrollTo(Math.floor(this.#destination / columns) * pitch);
      this.#destination = null;
    }

    const top = this.#scroller.top;
    const first = this.#firstOnScreen();
    const end = Math.ceil((top + this.#scroller.viewHeight - gap) / pitch) * columns;
    selection.want(first, first + (rowsOnScreen + 1) * columns);
    this.visible = range(first, end).flatMap((index) => selection.at(index) ?? []);
    if (!status) return;

    const firstDrawn = Math.max(0, first - SPARE_ROWS * columns);
    const drawn = range(firstDrawn, Math.min(selection.total, end + SPARE_ROWS * columns));
    const hadFocus = this.#element.contains(document.activeElement);
    this.rendition = tileRendition(status, width);
    this.#element.style.top = `${(firstDrawn / columns) * pitch - this.#scroller.shift}px`;
    this.#cursor = clamp(this.#cursor, first, Math.min(end, selection.total) - 1);
    this.#drawTiles(drawn, status);
    this.#settleFocus(hadFocus);
  }

  #drawTiles(indexes, status) {
    const tiles = new Map();
    const elements = indexes.map((index) => {
      const photo = this.#selection.at(index);
      if (!photo) return blankTile();
      const tile = this.#tiles.get(photo.path) ?? new Tile(photo.path, this.#redraw);
      tiles.set(photo.path, tile);
      tile.show(photo, status, this.rendition);
      tile.isTabStop = index === this.#cursor;
      tile.element.ariaPosInSet = index + 1;
      tile.element.ariaSetSize = this.#selection.total;
      return tile.element;
    });
    this.#keepTiles(tiles);
    setChildren(this.#element, elements);
  }

  #keepTiles(tiles) {
    for (const [path, tile] of this.#tiles) if (!tiles.has(path)) tile.discard();
    this.#tiles = tiles;
  }

  /** When the tile with the focus goes, the keys must still reach the grid. */
  #settleFocus(hadFocus) {
    if (hadFocus && !this.#element.contains(document.activeElement)) {
      byId("scroller").focus({ preventScroll: true });
    }
    const tile = this.#tiles.get(this.#selection.at(this.#cursor)?.path);
    if (this.#owesFocus && tile) tile.link.focus({ preventScroll: true });
    if (tile || !this.#selection.total) this.#owesFocus = false;
  }

  #firstOnScreen() {
    const { columns, pitch } = this.#shape;
    return Math.floor(Math.max(0, this.#scroller.top + 1) / pitch) * columns;
  }

  #measure() {
    const style = getComputedStyle(this.#element);
    const [gap, leastWidth, aspect] = ["row-gap", "--least-width", "--aspect"].map((name) =>
      parseFloat(style.getPropertyValue(name)),
    );
    const room = this.#element.clientWidth + gap;
    const columns = Math.max(1, Math.floor(room / (leastWidth + gap)));
    const width = room / columns - gap;
    const pitch = Math.round(width / aspect) + gap;
    if (columns === this.#shape.columns && pitch === this.#shape.pitch) return;
    this.#destination ??= this.#firstOnScreen();
    this.#shape = { columns, pitch, gap, width };
    this.#element.style.setProperty("--columns", columns);
    this.#element.style.setProperty("--row-height", `${pitch - gap}px`);
  }

  #fit() {
    const { columns, pitch, gap } = this.#shape;
    const rows = Math.ceil(this.#selection.total / columns);
    this.#scroller.resize(rows && rows * pitch + gap);
  }

  #onKey(event) {
    const { columns, pitch } = this.#shape;
    const screenful = Math.max(1, Math.floor(this.#scroller.viewHeight / pitch)) * columns;
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -screenful,
      PageDown: screenful,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (!step || hasModifier(event) || !this.#selection.total) return;
    event.preventDefault();
    this.reveal(clamp(this.#cursor + step, 0, this.#selection.total - 1));
    this.focus();
  }
}
