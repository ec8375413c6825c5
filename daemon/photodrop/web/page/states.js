// How each state of a photo is shown.

import { isOwner } from "./address.js";
import { percent } from "./words.js";

export const STATES = {
  done: { label: "Ready", icon: "done" },
  pending: { label: "Waiting", icon: "waiting" },
  failed: { label: "Failed", icon: "failed" },
  incomplete: { label: "Incomplete", icon: "incomplete" },
  cancelled: { label: "Cancelled", icon: "cancel" },
  missing: { label: "Missing", icon: "search" },
  ignored: { label: "Ignored", icon: "cancel" },
  imported: { label: "Imported", icon: "done" },
};

// Being held is no state of its own: a file that cannot be filed may be ready, or no photo at all.
export const FILTERS = { ...STATES, held: { label: "Held", icon: "failed" } };

// The library has the photos that were imported, so they are not shown twice.
const NOT_PHOTOS = ["ignored", "imported"];

export const STAGES = {
  read: "Reading",
  decode: "Decoding",
  resize: "Resizing",
  encode: "Encoding",
};

export function stageLabel({ stage, state, progress }) {
  const label = STAGES[stage] ?? (stage === "render" ? "On a helper" : "Starting");
  if (progress === null) return label;
  return `${state === "suspended" ? "Suspended" : label} ${percent(progress)}`;
}

/** The states that a filter shows. With none chosen, all that are photos. */
export function statesOf(filter) {
  if (Object.hasOwn(STATES, filter)) return [filter];
  return Object.keys(STATES).filter((state) => filter === "held" || !NOT_PHOTOS.includes(state));
}

export const canRetry = ({ state, held }) =>
  isOwner && (state === "failed" || state === "cancelled" || Boolean(held));

/** Of a file that was not rendered, `held` says only that, and `reason` says why. */
export const reasonOf = ({ state, held, reason }) =>
  ["failed", "incomplete"].includes(state) ? (reason ?? held) : (held ?? reason);

export const isPausedByHand = (status) => status.troubles.some(({ kind }) => kind === "paused");

export const countOf = (counts, states) => states.reduce((sum, s) => sum + (counts[s] ?? 0), 0);

/** A video has its posters while its playable copy is still being made. */
export const hasPictures = (photo) => photo?.state === "done" || Boolean(photo?.copying);

export function appearanceOf(photo, status) {
  if (photo.copying) return { look: "done", ...STATES.done };
  if (photo.state === "pending") {
    const worker = status.workers.find((each) => each.photo === photo.path);
    if (worker) return { look: "busy", label: stageLabel(worker), icon: "busy" };
    if (status.paused) return { look: "pending", label: "Paused", icon: "pause" };
    if (status.queue.viewing) return { look: "next", label: "Up next", icon: "raise" };
  }
  if (photo.held && photo.state === "ignored") return { look: "held", ...FILTERS.held };
  return { look: photo.state, ...(STATES[photo.state] ?? { label: "Deleted", icon: "cancel" }) };
}

export const UNLOADABLE = { look: "unloadable", label: "Could not be loaded", icon: "photo" };
