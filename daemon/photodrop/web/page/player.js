// Plays a video's copy in the viewer. The copy may be made only now, as the browser asks for it.

import { byId, setText } from "./dom.js";
import { pictureUrl } from "./renditions.js";
import { percent, sentence } from "./words.js";

const RETRY_WAIT = 1000;

/** The largest of the playable copies, if the settings have any. */
export function copyRendition(status) {
  const copies = Object.entries(status.video_renditions);
  return copies.sort(([, a], [, b]) => Math.max(...b.size) - Math.max(...a.size))[0]?.[0];
}

export class Player {
  element = Object.assign(document.createElement("video"), {
    controls: true,
    playsInline: true,
    preload: "none", // so that stepping past a video does not have it encoded
  });

  #path;
  #redraw;
  #isWaiting = false;
  #hasAskedAgain = false;
  #error = null;
  #aborter = new AbortController();

  /** `video` is a video, or the still of a Live Photo. `path` is that of the video's own file. */
  constructor(video, path, rendition, poster, redraw) {
    this.#path = path;
    this.#redraw = redraw;
    Object.assign(this.element, { poster, src: pictureUrl(video, rendition) });
    this.element.onplay = () => this.#setWaiting(this.element.readyState === 0);
    this.element.onloadedmetadata = () => {
      this.#hasAskedAgain = false;
      this.#setWaiting(false);
    };
    this.element.onerror = () => this.#askAgain();
  }

  play() {
    this.#setWaiting(this.element.readyState === 0);
    this.element.play().catch(() => {}); // the error event tells of a fault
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
    setText(box.querySelector("span"), this.#error ?? text);
    const bar = box.querySelector("progress");
    bar.hidden = Boolean(this.#error);
    if (progress === null) bar.removeAttribute("value");
    else bar.value = progress;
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
        if (response.ok) throw new Error("this browser cannot play it");
        if (response.status !== 503) throw new Error((await response.json()).error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_WAIT));
      }
      this.#hasAskedAgain = true;
      this.element.load();
      this.play();
    } catch (error) {
      if (!signal.aborted) this.#setWaiting(false, sentence(error.message));
    }
  }
}
