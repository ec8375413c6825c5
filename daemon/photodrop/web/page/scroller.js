import { debounced } from "./throttle.js";

// Browsers cap an element's height: Chromium at 33 million device pixels, Firefox at 17 million.
const TALLEST = 4_000_000;
const TRUE_ENDS = 20_000;

/** Maps one range onto another: one to one near each end, and in proportion in between. */
function rescale(position, from, to) {
  if (from === to || position <= TRUE_ENDS) return position;
  if (position >= from - TRUE_ENDS) return to - (from - position);
  return TRUE_ENDS + ((position - TRUE_ENDS) * (to - 2 * TRUE_ENDS)) / (from - 2 * TRUE_ENDS);
}

/**
 * Scrolls content of any height. Where that is more than an element can have, the scroll bar
 * stands for it in proportion, while a wheel or a finger still moves it pixel for pixel.
 */
export class Scroller {
  shift = 0; // how far the content is ahead of the element's own scroll position

  #element;
  #extent;
  #height = 0;
  #lastSeen = 0;

  constructor(element, extent, { onScroll, onRest }) {
    this.#element = element;
    this.#extent = extent;
    const restSoon = debounced(() => {
      this.scrollTo(this.top); // brings the scroll bar back in line
      onRest();
    }, 300);
    element.addEventListener("scroll", () => {
      onScroll();
      restSoon();
    });
  }

  get viewHeight() {
    return this.#element.clientHeight;
  }

  get top() {
    const position = this.#element.scrollTop;
    const [inner, outer] = this.#ranges();
    const isJump = Math.abs(position - this.#lastSeen) > 3 * this.viewHeight;
    if (isJump || position <= 0 || position >= outer - 1) {
      this.shift = Math.round(rescale(position, outer, inner) - position);
    }
    this.#lastSeen = position;
    return position + this.shift;
  }

  resize(height) {
    if (height === this.#height) return;
    const top = this.top;
    this.#height = height;
    this.#extent.style.height = `${Math.min(height, TALLEST)}px`;
    this.scrollTo(top);
  }

  scrollTo(wanted) {
    const [inner, outer] = this.#ranges();
    const top = Math.max(0, Math.min(wanted, inner));
    const position = rescale(top, inner, outer);
    // Setting it, even to what it is, would stop a fling.
    if (Math.abs(position - this.#element.scrollTop) >= 1) this.#element.scrollTop = position;
    this.#lastSeen = this.#element.scrollTop;
    this.shift = inner === outer ? 0 : Math.round(top - this.#lastSeen);
  }

  #ranges() {
    const heights = [this.#height, Math.min(this.#height, TALLEST)];
    return heights.map((height) => Math.max(0, height - this.viewHeight));
  }
}
