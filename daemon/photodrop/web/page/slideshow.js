import { byId, setIcon } from "./dom.js";

const PICTURE_TIME = 4000;

/** Steps on from a picture after a while, and from a video when it ends. */
export class Slideshow {
  isOn = false;

  #path = null; // that the next step has been arranged for
  #timer;
  #step;

  /** `step` gives false at the last photo. */
  constructor(step) {
    this.#step = step;
  }

  turn(isOn) {
    this.isOn = isOn;
    this.#forget();
    byId("slideshow").ariaPressed = isOn;
    setIcon(byId("slideshow"), isOn ? "pause" : "slideshow");
  }

  /** Call it with whatever is open. A picture's time starts only once it `isSettled`. */
  watch(path, { isSettled, player }) {
    if (!this.isOn) return;
    if (path !== this.#path) this.#forget();
    if (path === this.#path || !(isSettled || player)) return;
    this.#path = path;
    const next = () => this.isOn && path === this.#path && !this.#step() && this.turn(false);
    const nextSoon = () => path === this.#path && (this.#timer = setTimeout(next, PICTURE_TIME));
    if (player) player.play({ onEnd: next, onFailure: nextSoon });
    else nextSoon();
  }

  #forget() {
    clearTimeout(this.#timer);
    this.#path = null;
  }
}
