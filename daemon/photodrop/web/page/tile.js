import { retryPhoto } from "./actions.js";
import { linkTo, view } from "./address.js";
import { fromTemplate, setIcon, setText } from "./dom.js";
import { nameOf, parentOf } from "./paths.js";
import { pictureUrl } from "./renditions.js";
import { isInInbox } from "./sources.js";
import { UNLOADABLE, appearanceOf, canRetry, hasPictures, reasonOf } from "./states.js";
import { clock, sentence } from "./words.js";

/** What its picture alone would hide. */
function flagOf(photo, status) {
  if (photo.held) return "Cannot be filed";
  if (photo.damaged) return "Original damaged";
  return isInInbox(photo.path, status) && "Not filed yet";
}

/** One photo in the grid: its picture, or a placeholder that says why there is none. */
export class Tile {
  element = fromTemplate("tile");
  link = this.element.querySelector("a");

  #image = this.element.querySelector("img");
  #retry = this.element.querySelector("button");
  #photo;
  #url = null;
  #isBroken = false;

  constructor(path, onBroken) {
    this.element.dataset.path = path;
    this.link.href = linkTo({ photo: path });
    this.element.querySelector(".name").textContent = nameOf(path);
    // Search results come from any folder, and many can have one name.
    this.element.classList.toggle("found", Boolean(view.q));
    setText(this.element.querySelector(".where"), view.q && parentOf(path));
    this.#retry.ariaLabel = `Retry ${nameOf(path)}`;
    this.#retry.onclick = () => {
      this.link.focus({ preventScroll: true }); // the button is about to go
      retryPhoto(this.#photo);
    };
    this.#image.onload = () => this.element.classList.add("pictured");
    this.#image.onerror = () => {
      this.#isBroken = true;
      this.element.classList.remove("pictured");
      onBroken();
    };
  }

  show(photo, status, rendition) {
    this.#photo = photo;
    // In any other state, a request would wait for a worker or be refused.
    if (hasPictures(photo)) this.#load(pictureUrl(photo, rendition));
    const isUnloadable = this.#isBroken && hasPictures(photo);
    const { look, label, icon } = isUnloadable ? UNLOADABLE : appearanceOf(photo, status);
    const reason = photo.state === "pending" ? null : sentence(reasonOf(photo));
    Object.assign(this.element.dataset, { state: photo.state, look });
    this.element.classList.toggle("troubled", Boolean(photo.held || photo.damaged));
    setIcon(this.element.querySelector(".note"), icon);
    setText(this.element.querySelector(".state"), label);
    setText(this.element.querySelector(".reason"), reason);
    const badge = this.element.querySelector(".length");
    badge.hidden = photo.kind !== "video" || !hasPictures(photo);
    setText(badge.querySelector("span"), photo.duration ? clock(photo.duration) : "Video");
    setText(this.element.querySelector(".flag"), look === "done" && flagOf(photo, status));
    this.link.title = reason ?? "";
    this.#retry.hidden = !canRetry(photo) || Boolean(view.q);
  }

  /** The grid is one stop for the Tab key; the arrows move within it. */
  set isTabStop(isStop) {
    this.link.tabIndex = this.#retry.tabIndex = isStop ? 0 : -1;
  }

  forgetFailure() {
    if (this.#isBroken) this.#url = null;
  }

  /** Ends a download that nobody will see. */
  discard() {
    this.#image.onerror = null;
    this.#image.removeAttribute("src");
  }

  #load(url) {
    if (!url || url === this.#url) return;
    this.#isBroken = false;
    this.#image.src = this.#url = url;
  }
}
