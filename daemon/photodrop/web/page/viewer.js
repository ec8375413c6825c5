import { amend, closePhoto } from "./address.js";
import { Details } from "./details.js";
import { byId, hasModifier, isCompact, setText } from "./dom.js";
import { drawDownloadLink } from "./downloads.js";
import { drawFacts } from "./facts.js";
import { drawNotice } from "./notice.js";
import { nameOf } from "./paths.js";
import { Player } from "./player.js";
import { copyRendition, largeRendition, pictureUrl, sizeWithin } from "./renditions.js";
import { REACH, Slides } from "./slides.js";
import { Slideshow } from "./slideshow.js";
import { hasPictures } from "./states.js";
import { throttled } from "./throttle.js";
import { number } from "./words.js";

const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  i: "show-facts",
  d: "download",
  s: "slideshow",
};
const STEPS = Array.from({ length: 2 * REACH + 1 }, (_, place) => place - REACH);
const LEAST_VIDEO_WIDTH = 320; // any narrower, and its controls do not fit

/** One photo, large, over the grid. */
export class Viewer {
  #dialog = byId("viewer");
  #redraw;
  #selection;
  #details;
  #slides;
  #slideshow = new Slideshow(() => this.#step(1));
  #path = "";
  #index = null; // where it is in the selection, or was before it left
  #player = null;
  #isLivePlaying = false;
  #sizes = new Map(); // of the pictures that have loaded, by URL
  #broken = new Set();

  constructor(redraw) {
    this.#redraw = redraw;
    this.#details = new Details(() => this.#onDetails());
    this.#slides = new Slides(this.#dialog, byId("stage"), {
      onSwipe: (photo) => amend({ photo }),
      onClose: closePhoto,
      onTap: () => this.#dialog.classList.toggle("bare"),
      onLoaded: (url, { naturalWidth: width, naturalHeight: height }) => {
        if (width) this.#sizes.set(url, { width, height });
        else this.#broken.add(url);
        redraw();
      },
      onBroken: (url) => {
        this.#broken.add(url);
        redraw();
      },
    });
    const clicks = {
      close: closePhoto,
      previous: () => this.#step(-1),
      next: () => this.#step(1),
      "show-facts": () => this.#showFacts(byId("facts").hidden),
      "play-live": () => this.#playLive(true),
      slideshow: () => this.#slideshow.turn(!this.#slideshow.isOn),
    };
    for (const [id, click] of Object.entries(clicks)) {
      byId(id).onclick = () => {
        click();
        redraw();
      };
    }
    this.#showFacts(!isCompact());
    this.#dialog.addEventListener("close", () => this.#path && !this.#dialog.open && closePhoto());
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** The open photo, then those that may be opened next. */
  get photos() {
    return this.#path ? [this.#photo(), this.#neighbour(1), this.#neighbour(-1)] : [];
  }

  get index() {
    return this.#index;
  }

  /** The empty path closes it. */
  open(path, selection) {
    const isFollowing = path && path === this.#details.of(this.#path).movedTo;
    const index = isFollowing && selection === this.#selection ? this.#index : null;
    this.#selection = selection;
    this.#path = path;
    this.#index = selection.indexOf(path) ?? index;
    this.#playLive(false);
    if (path) {
      if (!this.#dialog.open) this.#dialog.showModal();
      this.#onDetails();
      return;
    }
    this.#slideshow.turn(false);
    this.#slides.close();
    this.#details.keep([]);
    this.#sizes.clear();
    this.#broken.clear();
    this.#dialog.classList.remove("bare");
    this.#dialog.close();
  }

  refresh() {
    this.#broken.clear();
    this.#details.refreshAll();
    this.#redraw();
  }

  hear(photo) {
    this.#details.refresh(photo.path);
    if (this.#details.of(this.#path).isGone) this.#lookAgain(); // this may be its new place
  }

  #lookAgain = throttled(
    () => this.#details.refresh(this.#path),
    () => 300,
  );

  #onDetails() {
    const [path, { movedTo }] = [this.#path, this.#details.of(this.#path)];
    if (movedTo) queueMicrotask(() => path === this.#path && amend({ photo: movedTo }));
    this.#redraw();
  }

  draw(status, smallRendition) {
    if (!this.#path || !status) return;
    const listedAt = this.#selection.indexOf(this.#path);
    this.#index = listedAt ?? this.#index;
    const paths = STEPS.map((step) => (step ? this.#neighbour(step)?.path : this.#path));
    this.#details.keep([this.#path, ...paths.filter(Boolean)]);
    const slides = paths.map((path) => path && this.#slideOf(path, status, smallRendition));
    const [photo, still] = [this.#photo(), slides[REACH]];
    this.#keepPlayer(photo, still, status);
    if (this.#player) slides[REACH] = this.#videoSlide(still);

    const open = { ...this.#details.of(this.#path), photo, isBroken: still.isBroken };
    const ways = { isPlaying: Boolean(this.#player), reload: () => this.refresh() };
    const hasNotice = drawNotice(
      { ...open, ...ways, isGone: open.isGone && !open.movedTo },
      status,
    );
    this.#drawBar(photo, still, listedAt, status);
    drawFacts(photo);
    this.#player?.draw(status);
    this.#slides.show(slides, this.#index);
    const isSettled = hasNotice || this.#sizes.has(still.src);
    this.#slideshow.watch(this.#path, { isSettled, player: this.#player });
    this.#dialog.classList.toggle("showing", this.#slideshow.isOn);
  }

  #drawBar(photo, still, listedAt, status) {
    setText(byId("viewer-name"), nameOf(this.#path));
    const total = number(this.#selection.total);
    setText(byId("position"), listedAt === null ? "" : `${number(listedAt + 1)} of ${total}`);
    byId("previous").hidden = !this.#neighbour(-1);
    byId("next").hidden = !this.#neighbour(1);
    byId("slideshow").hidden = !this.#slideshow.isOn && !this.#neighbour(1);
    const copy = copyRendition(status);
    byId("play-live").hidden = !(still.src && copy && photo.kind === "photo" && photo.live_partner);
    drawDownloadLink(photo, still);
  }

  /** The tile's picture is in the browser's cache, and stands in until the large one arrives. */
  #slideOf(path, status, smallRendition) {
    const { photo } = this.#details.of(path);
    const keepsPictures = hasPictures(photo) || (path === this.#path && this.#player && photo);
    const rendition = largeRendition(status);
    const src = keepsPictures && photo.state !== "gone" && pictureUrl(photo, rendition);
    if (!src || this.#broken.has(src)) return { path, isBroken: Boolean(src) };
    const size = this.#sizes.get(src) ?? sizeWithin(photo.facts, status.renditions[rendition]);
    const smallSrc = smallRendition && pictureUrl(photo, smallRendition);
    return { path, src, smallSrc, alt: nameOf(path), ...size };
  }

  #videoSlide({ path, width, height }) {
    const scale = this.#isLivePlaying ? 1 : Math.max(1, LEAST_VIDEO_WIDTH / width);
    const { element } = this.#player;
    // A slide that is made anew pauses its video, so the first size is kept.
    this.#player.size ??= { width: width * scale, height: height * scale };
    return { path, video: element, ...this.#player.size };
  }

  #keepPlayer(photo, still, status) {
    const copy = copyRendition(status);
    const isWanted = copy && still.src && (photo.kind === "video" || this.#isLivePlaying);
    const url = isWanted ? pictureUrl(photo, copy) : null;
    if (url === (this.#player?.url ?? null)) return;
    this.#player?.close();
    const file = this.#isLivePlaying ? photo?.live_partner : this.#path;
    const player = (this.#player = url && new Player(url, file, still.src, this.#redraw));
    if (!player || !this.#isLivePlaying) return;
    player.element.controls = false;
    queueMicrotask(() => player.play({ onEnd: () => this.#playLive(false) }));
  }

  /** It plays once, and the still comes back. */
  #playLive(isPlaying) {
    this.#player?.close();
    this.#player = null;
    this.#isLivePlaying = isPlaying;
    this.#redraw();
  }

  #photo() {
    const { photo, isGone } = this.#details.of(this.#path);
    return photo ?? (isGone ? null : this.#selection.at(this.#selection.indexOf(this.#path) ?? -1));
  }

  /** If the open photo has left the selection, the one after it has moved up into its place. */
  #neighbour(step) {
    const listedAt = this.#selection.indexOf(this.#path);
    if (listedAt !== null) return this.#selection.at(listedAt + step);
    if (this.#index === null) return undefined;
    return this.#selection.at(this.#index + step - (step > 0 ? 1 : 0));
  }

  #step(step) {
    const neighbour = this.#neighbour(step);
    if (neighbour) amend({ photo: neighbour.path });
    else this.#redraw();
    return Boolean(neighbour);
  }

  #showFacts(isShown) {
    byId("facts").hidden = !isShown;
    byId("show-facts").ariaExpanded = isShown;
  }

  #onKey(event) {
    if (event.key === " " && this.#path && !event.target.closest("button, video")) {
      event.preventDefault();
      if (this.#player) this.#player.toggle();
      else if (!byId("play-live").hidden) this.#playLive(true);
    }
    const id = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!id || !this.#path || hasModifier(event)) return;
    event.preventDefault();
    if (id !== "download" || !byId(id).hidden) byId(id).click();
  }
}
