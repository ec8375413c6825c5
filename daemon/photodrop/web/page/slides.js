// The only module that knows PhotoSwipe, which does the viewer's swiping, pinching and zooming.

import PhotoSwipe from "./photoswipe/photoswipe.esm.min.js";

export const REACH = 2; // slides that are known on each side of the open one

const ANYWHERE = 1e6; // the index of a photo whose place is not known, with room on either side
const CONTROLS_HEIGHT = 80; // of a video, where a drag seeks
const DOUBLE_CLICK_TIME = 500;
const BLANK = { type: "blank" };

const OPTIONS = {
  // PhotoSwipe would build its own controls from HTML in strings, which the content policy forbids.
  close: false,
  zoom: false,
  counter: false,
  arrowPrev: false,
  arrowNext: false,
  preloader: false,
  errorMsg: "",
  // The viewer's dialog sees to these.
  escKey: false,
  arrowKeys: false,
  trapFocus: false,
  returnFocus: false,
  showHideAnimationType: "none",

  loop: false,
  preload: [1, 1],
  bgOpacity: 1,
  bgClickAction: false,
  wheelToZoom: true,
  secondaryZoomLevel: ({ fit }) => Math.max(2 * fit, Math.min(1, 3 * fit)),
};

const isSame = (a, b) =>
  ["path", "src", "width", "height", "video"].every((key) => a?.[key] === b?.[key]);

/**
 * A slide has a `path`, and with a `width` and `height` either a picture's `src` or a `video`.
 * PhotoSwipe's indexes only count steps here, as a photo's own changes when others come and go.
 */
export class Slides {
  #gallery = null;
  #slides = new Map();
  #path = "";
  #parent;
  #room;
  #handlers;

  /** The open slide is fitted into the element `room`. */
  constructor(parent, room, handlers) {
    this.#parent = parent;
    this.#room = room;
    this.#handlers = handlers;
    new ResizeObserver(() => this.#gallery?.updateSize(true)).observe(room);
  }

  /** `slides` has the open one in its middle, and null past either end of the list. */
  show(slides, index) {
    const { path } = slides[REACH];
    const isStep = path !== this.#path;
    this.#path = path;
    if (this.#gallery && isStep) {
      const here = this.#gallery.currIndex;
      const near = [here - 1, here + 1].find((each) => this.#slides.get(each)?.path === path);
      if (near !== undefined) this.#gallery.goTo(near);
    }
    // Nothing can be swiped in from before index 0.
    if (isStep && this.#gallery?.currIndex === 0 && slides[REACH - 1]) this.close();

    const middle = this.#gallery?.currIndex ?? index ?? ANYWHERE;
    const before = this.#slides;
    const placed = slides.map((slide, place) => [middle - REACH + place, slide]);
    this.#slides = new Map(placed.filter(([at, slide]) => slide && at >= 0));
    if (!this.#gallery) this.#open(middle);
    else {
      for (const at of new Set([...before.keys(), ...this.#slides.keys()])) {
        if (!isSame(before.get(at), this.#slides.get(at))) this.#gallery.refreshSlideContent(at);
      }
    }
  }

  close() {
    const gallery = this.#gallery;
    this.#gallery = null;
    gallery?.destroy();
    gallery?.element.remove(); // PhotoSwipe would do so only in a moment
  }

  #open(index) {
    const openedAt = performance.now();
    const gallery = new PhotoSwipe({
      ...OPTIONS,
      index,
      appendToEl: this.#parent,
      paddingFn: (viewport) => {
        const { top, left, right, bottom } = this.#room.getBoundingClientRect();
        return { top, left, right: viewport.x - right, bottom: viewport.y - bottom };
      },
      imageClickAction: (point) => {
        // A double click on a tile opens its photo, and should not zoom it too.
        const isEarly = performance.now() - openedAt < DOUBLE_CLICK_TIME;
        if (!isEarly || gallery.currIndex !== index) gallery.currSlide.toggleZoom(point);
      },
      tapAction: (_, { target }) => target.matches("video") || this.#handlers.onTap(),
    });
    gallery.addFilter("numItems", () => Math.max(...this.#slides.keys()) + 1);
    gallery.addFilter("itemData", (_, at) => {
      const slide = this.#slides.get(at);
      return slide?.src ? slide : { ...slide, ...BLANK };
    });
    gallery.addFilter("placeholderSrc", (_, { data }) => data.smallSrc ?? false);
    gallery.on("contentLoad", (event) => {
      const { content } = event;
      if (content.isImageContent()) return;
      event.preventDefault();
      content.element = Object.assign(document.createElement("div"), {
        className: "pswp__content",
      });
      if (content.data.video) content.element.append(content.data.video);
    });
    gallery.on("loadComplete", ({ content, isError }) => {
      if (isError) this.#handlers.onBroken(content.data.src);
      else this.#handlers.onLoaded(content.data.src, content.element);
    });
    gallery.on("pointerDown", (event) => {
      const { target, offsetY, pointerType } = event.originalEvent;
      const isOnControls =
        pointerType === "mouse" || offsetY > target.clientHeight - CONTROLS_HEIGHT;
      if (target.matches("video") && isOnControls) event.preventDefault();
    });
    gallery.on("change", () => this.#onChange(gallery));
    gallery.on("close", () => gallery === this.#gallery && this.#handlers.onClose());
    this.#gallery = gallery;
    gallery.init();
    gallery.element.removeAttribute("role"); // it is in a dialog already
  }

  #onChange(gallery) {
    const slide = this.#slides.get(gallery.currIndex);
    if (!slide)
      gallery.next(); // it was swiped past the first photo
    else if (slide.path !== this.#path) this.#handlers.onSwipe((this.#path = slide.path));
  }
}
