import { act } from "./actions.js";
import { amend, closePhoto } from "./address.js";
import { explain, get } from "./api.js";
import { byId, hasModifier, setIcon, setText } from "./dom.js";
import { drawFacts } from "./facts.js";
import { nameOf, urlPath } from "./paths.js";
import { Player, copyRendition } from "./player.js";
import { largeRendition, pictureUrl } from "./renditions.js";
import { UNLOADABLE, appearanceOf, hasPictures } from "./states.js";
import { onSwipe } from "./swipe.js";
import { number, sentence } from "./words.js";

const imageOf = (src, alt = "") => Object.assign(new Image(), { src, alt, draggable: false });

/** One photo, large, over the grid. */
export class Viewer {
  #dialog = byId("viewer");
  #redraw;
  #selection;
  #path = "";
  #photo = null;
  #facts;
  #error = null;
  #url = null;
  #player = null;
  #livePartner = null;
  #isBroken = false;
  #aborter = new AbortController();

  constructor(redraw) {
    this.#redraw = redraw;
    byId("close").onclick = closePhoto;
    byId("previous").onclick = () => this.#step(0);
    byId("next").onclick = () => this.#step(1);
    byId("show-facts").onclick = () => this.#showFacts(byId("facts").hidden);
    byId("notice").querySelector("button").onclick = () => act("retry", this.#path);
    this.#showFacts(matchMedia("(width >= 760px)").matches);
    this.#dialog.addEventListener("close", () => this.#path && !this.#dialog.open && closePhoto());
    addEventListener("keydown", (event) => this.#onKey(event));
    onSwipe(byId("stage"), {
      left: () => this.#step(1),
      right: () => this.#step(0),
      down: closePhoto,
    });
  }

  /** The open photo, then those that may be opened next. */
  get photos() {
    return this.#path ? [this.#photo, ...this.#neighbours().reverse()] : [];
  }

  /** The empty path closes it. */
  open(path, selection) {
    this.#selection = selection;
    this.#path = path;
    this.#photo = selection.at(selection.indexOf(path) ?? -1);
    this.#facts = undefined;
    this.#error = this.#url = null;
    this.#isBroken = false;
    this.#player?.close();
    this.#player = this.#livePartner = null;
    byId("picture").replaceChildren();
    if (!path) this.#dialog.close();
    else if (!this.#dialog.open) this.#dialog.showModal();
    this.refresh();
  }

  async refresh() {
    this.#aborter.abort();
    if (!this.#path) return;
    const { signal } = (this.#aborter = new AbortController());
    if (this.#isBroken) this.#url = null;
    try {
      this.#photo = await get(`photos/${urlPath(this.#path)}`, {}, signal);
      this.#facts = this.#photo.facts;
      this.#livePartner = this.#photo.kind === "photo" ? this.#photo.live_partner : null;
      this.#error = null;
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 404) this.#photo = null;
      this.#error = explain(error);
    }
    this.#redraw();
  }

  hear(photo) {
    if (photo.path !== this.#path) return;
    this.#photo = photo;
    if (photo.state !== "gone") {
      this.refresh(); // for its facts
      return;
    }
    const [previous, next] = this.#neighbours();
    if (next ?? previous) amend({ photo: (next ?? previous).path });
    else closePhoto();
  }

  draw(status, smallRendition) {
    if (!this.#path || !status) return;
    const [previous, next] = this.#neighbours();
    const index = this.#selection.indexOf(this.#path);
    setText(byId("viewer-name"), nameOf(this.#path));
    byId("position").textContent =
      index === null ? "" : `${number(index + 1)} of ${number(this.#selection.total)}`;
    byId("previous").hidden = !previous;
    byId("next").hidden = !next;
    const [large, copy] = [largeRendition(status), copyRendition(status)];
    const isReady = hasPictures(this.#photo);
    if (isReady && copy && this.#photo.kind === "video") this.#showVideo(this.#path, copy, large);
    else if (isReady) this.#load(large, smallRendition);
    this.#player?.draw(status);
    byId("download").hidden = !isReady;
    byId("play-live").hidden = !(isReady && copy && this.#livePartner);
    byId("play-live").onclick = () => this.#playLive(copy, large);
    drawFacts(this.#photo, this.#facts);
    this.#drawNotice(status);
  }

  #showVideo(path, copy, large) {
    const poster = pictureUrl(this.#photo, large);
    if (!poster || (this.#player && poster === this.#url)) return;
    this.#url = poster;
    this.#player?.close();
    this.#player = new Player(this.#photo, path, copy, poster, this.#redraw);
    byId("picture").replaceChildren(this.#player.element);
    if (path === this.#path) byId("download").href = this.#player.element.src;
  }

  /** It plays once, and the still comes back. */
  #playLive(copy, large) {
    this.#showVideo(this.#livePartner, copy, large);
    this.#player.element.onended = () => this.open(this.#path, this.#selection);
    this.#player.play();
  }

  /** The tile's picture is in the browser's cache, and stands in until the large one arrives. */
  #load(rendition, smallRendition) {
    const url = pictureUrl(this.#photo, rendition);
    if (!url || url === this.#url) return;
    byId("download").href = this.#url = url;
    this.#isBroken = false;
    const frame = byId("picture");
    if (!frame.firstChild && smallRendition) {
      frame.append(imageOf(pictureUrl(this.#photo, smallRendition)));
    }
    const image = imageOf(url, nameOf(this.#path));
    image.onload = () => {
      if (url !== this.#url || this.#player) return;
      frame.replaceChildren(image);
      const [, next] = this.#neighbours();
      if (next?.state === "done") imageOf(pictureUrl(next, rendition)); // ready for the next step
    };
    image.onerror = () => {
      this.#isBroken ||= url === this.#url;
      this.#redraw();
    };
  }

  #drawNotice(status) {
    const photo = this.#photo;
    const notice = byId("notice");
    const isUnloadable = photo ? hasPictures(photo) && this.#isBroken : Boolean(this.#error);
    const isPlaying = this.#player && photo?.state === "pending"; // its request has queued it
    notice.hidden = !isUnloadable && (!photo || hasPictures(photo) || isPlaying);
    if (notice.hidden) return;
    const { look, label, icon, canRetry } = isUnloadable ? UNLOADABLE : appearanceOf(photo, status);
    notice.dataset.look = look;
    setIcon(notice, icon);
    setText(notice.querySelector("h3"), label);
    setText(notice.querySelector(".reason"), sentence(photo ? photo.reason : this.#error));
    setText(notice.querySelector(".advice"), photo?.advice);
    notice.querySelector("button").hidden = !canRetry;
  }

  #neighbours() {
    return this.#selection.neighboursOf(this.#path);
  }

  #step(side) {
    const neighbour = this.#neighbours()[side];
    if (neighbour) amend({ photo: neighbour.path });
  }

  #showFacts(isShown) {
    byId("facts").hidden = !isShown;
    byId("show-facts").ariaExpanded = isShown;
  }

  #onKey(event) {
    const id = { ArrowLeft: "previous", ArrowRight: "next", i: "show-facts", d: "download" }[
      event.key.length === 1 ? event.key.toLowerCase() : event.key
    ];
    if (!id || !this.#path || hasModifier(event)) return;
    event.preventDefault();
    if (id !== "download" || !byId(id).hidden) byId(id).click();
  }
}
