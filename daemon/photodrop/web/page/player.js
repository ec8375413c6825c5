// Plays a video's copy in the viewer. The copy may be made only now, as the browser asks for it.

import { Refusal, explain, refusalOf } from "./api.js";
import { byId, setText } from "./dom.js";
import { drawOffer, offerToResume } from "./notice.js";
import { percent, sentence } from "./words.js";

const RETRY_WAIT = 1000;
const UNPLAYABLE = { error: "this browser cannot play it" };

export class Player {
  size = null; // on the screen, which the viewer chooses
  element = Object.assign(document.createElement("video"), {
    controls: true,
    playsInline: true,
    preload: "none", // so that stepping past a video does not have it encoded
  });

  #path;
  #redraw;
  #onFailure;
  #isWaiting = false;
  #hasAskedAgain = false;
  #error = null;
  #aborter = new AbortController();

  /** `path` is that of the video's own file, which for a Live Photo is not the open one. */
  constructor(url, path, poster, redraw) {
    this.url = url;
    this.#path = path;
    this.#redraw = redraw;
    Object.assign(this.element, { poster, src: url });
    this.element.onplay = () => this.#setWaiting(this.element.readyState === 0);
    this.element.onloadedmetadata = () => {
      this.#hasAskedAgain = false;
      this.#setWaiting(false);
    };
    this.element.onerror = () => this.#askAgain();
  }

  play({ onEnd, onFailure }) {
    this.element.onended = onEnd;
    this.#onFailure = onFailure;
    this.#start();
  }

  toggle() {
    if (this.element.paused) this.#start();
    else this.element.pause();
  }

  #start() {
    this.#setWaiting(this.element.readyState === 0);
    // The error event tells of any other fault than a browser's refusal to play by itself.
    this.element.play().catch(({ name }) => {
      if (name !== "NotAllowedError") return;
      this.element.controls = true;
      this.#setWaiting(false);
      this.#tellOfFailure();
    });
  }

  /** Ends the request, so that the daemon knows that nobody is waiting. */
  close() {
    this.#aborter.abort();
    this.element.onerror = null;
    this.element.removeAttribute("src");
    this.element.load();
    byId("preparing").hidden = true;
  }

  draw(status) {
    const box = byId("preparing");
    const worker = status.workers.find(({ photo }) => photo === this.#path);
    const progress = worker?.stage === "encode" ? worker.progress : null;
    box.hidden = !this.#isWaiting && !this.#error;
    let text = "Waiting to make a playable copy";
    if (progress !== null) text = `Making a playable copy: ${percent(progress)}`;
    if (worker?.state === "suspended") text += ", after some new photos";
    const isPaused = this.#isWaiting && status.paused && progress === null;
    if (isPaused) {
      text = "Paused. A playable copy is made once photodrop carries on.";
      this.#tellOfFailure();
    }
    setText(box.querySelector("span"), this.#error ?? text);
    const retry = this.#error && { label: "Retry", icon: "retry", take: () => this.#retry() };
    drawOffer(box.querySelector("button"), retry || (isPaused && offerToResume(status)));
    const bar = box.querySelector("progress");
    bar.hidden = Boolean(this.#error) || isPaused;
    if (progress === null) bar.removeAttribute("value");
    else bar.value = progress;
  }

  #retry() {
    this.#hasAskedAgain = false;
    this.element.load();
    this.#start();
  }

  /** At most once, as a slideshow then arranges its next step. */
  #tellOfFailure() {
    this.#onFailure?.();
    this.#onFailure = null;
  }

  #setWaiting(isWaiting, error = null) {
    this.#isWaiting = isWaiting;
    this.#error = error;
    this.#redraw();
  }

  /** A request ends after a while, though the copy goes on. The element does not say which it was. */
  async #askAgain() {
    const { signal } = this.#aborter;
    try {
      for (;;) {
        const response = await fetch(this.element.src, { signal, headers: { Range: "bytes=0-0" } });
        if (response.ok && !this.#hasAskedAgain) break;
        if (response.ok) throw new Refusal(response.status, UNPLAYABLE);
        if (response.status !== 503) throw await refusalOf(response);
        await new Promise((resolve) => setTimeout(resolve, RETRY_WAIT));
      }
      this.#hasAskedAgain = true;
      this.element.load();
      this.#start();
    } catch (error) {
      if (signal.aborted) return;
      this.#setWaiting(false, sentence(explain(error)));
      this.#tellOfFailure();
    }
  }
}
