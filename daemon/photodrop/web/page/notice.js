// What the viewer says in place of a picture: why there is none, and what can be done about it.

import { retryPhoto, setPaused } from "./actions.js";
import { isOwner } from "./address.js";
import { byId, setIcon, setText } from "./dom.js";
import {
  UNLOADABLE,
  appearanceOf,
  canRetry,
  hasPictures,
  isPausedByHand,
  reasonOf,
} from "./states.js";
import { sentence } from "./words.js";

const GONE = {
  label: "No longer here",
  icon: "search",
  reason: "This photo has been deleted, or moved to where photodrop cannot find it.",
};

export const offerToResume = (status) =>
  isOwner &&
  isPausedByHand(status) && { label: "Resume", icon: "play", take: () => setPaused(false) };

/** An offer has a `label`, an `icon` and a function `take`. With none, the button is hidden. */
export function drawOffer(button, offer) {
  button.hidden = !offer;
  if (!offer) return;
  setIcon(button, offer.icon);
  setText(button.querySelector("span"), offer.label);
  button.onclick = offer.take;
}

function noticeFor({ photo, error, isGone, isBroken, isPlaying, reload }, status) {
  if (isGone) return GONE;
  if (isBroken || (error && !photo?.facts)) {
    return { ...UNLOADABLE, reason: error, offer: { label: "Retry", icon: "retry", take: reload } };
  }
  // A request for its playable copy makes a video wait again, and the player tells of that.
  if (!photo || hasPictures(photo) || (isPlaying && photo.state === "pending")) return null;
  const notice = { ...appearanceOf(photo, status), reason: reasonOf(photo) };
  if (photo.state === "pending" && status.paused) {
    const offer = offerToResume(status);
    return { ...notice, reason: "This photo is rendered once photodrop carries on.", offer };
  }
  const offer = canRetry(photo) && { label: "Retry", icon: "retry", take: () => retryPhoto(photo) };
  return { ...notice, advice: photo.advice, offer };
}

/** Gives whether there is anything to say. */
export function drawNotice(open, status) {
  const [element, notice] = [byId("notice"), noticeFor(open, status)];
  element.hidden = !notice;
  if (!notice) return false;
  const { look = "", label, icon, reason, advice, offer } = notice;
  element.dataset.look = look;
  setIcon(element, icon);
  setText(element.querySelector("h3"), label);
  setText(element.querySelector(".reason"), sentence(reason));
  setText(element.querySelector(".advice"), advice);
  drawOffer(element.querySelector("button"), offer);
  return true;
}
