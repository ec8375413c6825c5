// How each state of a photo is shown.

import { percent } from "./words.js";

export const STATES = {
  done: { label: "Ready", icon: "done" },
  pending: { label: "Waiting", icon: "waiting" },
  failed: { label: "Failed", icon: "failed", canRetry: true },
  incomplete: { label: "Incomplete", icon: "incomplete" },
  cancelled: { label: "Cancelled", icon: "cancel", canRetry: true },
  missing: { label: "Missing", icon: "search" },
  ignored: { label: "Ignored", icon: "cancel" },
  imported: { label: "Imported", icon: "done" },
};

// The library has the photos that were imported, so they are not shown twice.
const NOT_PHOTOS = ["ignored", "imported"];

export const STAGES = { read: "Reading", decode: "Decoding", resize: "Resizing", encode: "Encoding" };

export function stageLabel({ stage, state, progress }) {
  const label = STAGES[stage] ?? (stage === "render" ? "On a helper" : "Starting");
  if (progress === null) return label;
  return `${state === "suspended" ? "Suspended" : label} ${percent(progress)}`;
}

/** The states that a filter shows. With none chosen, all that are photos. */
export const statesOf = (filter) =>
  Object.hasOwn(STATES, filter) ? [filter] : Object.keys(STATES).filter((s) => !NOT_PHOTOS.includes(s));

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
  return { look: photo.state, ...(STATES[photo.state] ?? { label: "Deleted", icon: "cancel" }) };
}

export const UNLOADABLE = { look: "unloadable", label: "Could not be loaded", icon: "photo" };
