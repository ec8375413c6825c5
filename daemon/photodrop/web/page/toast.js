// A short message at the foot of the screen, with at most one thing to do about it.

import { byId, setText } from "./dom.js";
import { sentence } from "./words.js";

const TIME_TO_READ = 4000;
const TIME_TO_ACT = 15_000;

const toast = byId("toast");
const button = toast.querySelector("button");
let timer;

const hide = () => toast.togglePopover(false);

export const hasOffer = () => toast.matches(":popover-open") && !button.hidden;

/** `offer` has a `label`, and a function `take`. */
export function tell(text, offer = null) {
  hide(); // shown afresh, it goes above a dialog that has opened since
  toast.togglePopover(true);
  setText(toast.querySelector("span"), sentence(text));
  setText(button, offer?.label);
  button.onclick = () => {
    hide();
    offer.take();
  };
  clearTimeout(timer);
  timer = setTimeout(hide, offer ? TIME_TO_ACT : TIME_TO_READ);
}
