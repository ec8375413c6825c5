// The daemon's troubles and a lost connection, above the grid and in the viewer alike.

import { isOwner } from "./address.js";
import { fromTemplate, setText } from "./dom.js";
import { sentence } from "./words.js";

const TROUBLES = {
  paused: { title: "Paused.", reason: "New photos are noticed, and wait until work is resumed." },
  disconnected: { title: "Not connected.", isGrave: true },
  drop_unreachable: { title: "The drop folder is offline.", isGrave: true },
  drop_emptied: { title: "Photos are offline.", isGrave: true },
  output_offline: { title: "The output folder is offline.", isGrave: true },
  output_unwritable: { title: "Renditions cannot be written.", isGrave: true },
  library_offline: { title: "The library is offline.", isGrave: true },
  library_unwritable: { title: "Photos cannot be filed.", isGrave: true },
  no_workers: { title: "Workers cannot start.", isGrave: true },
  low_space: { title: "The disk is nearly full.", isGrave: true },
  cluster_unreachable: { title: "No other machine is helping." },
  quiet_hours: { title: "Quiet hours." },
  unreadable_folders: { title: "Some folders cannot be read." },
  watch_refused: { title: "New photos may be noticed late." },
  blind_mount: { title: "New photos may be noticed late." },
};
const DISCONNECTED = {
  kind: "disconnected",
  reason: "This page carries on once photodrop is back.",
};

/** Someone who only looks is told why photos are missing or late, and not how to run a server. */
const concernsReader = ({ kind }) =>
  isOwner || TROUBLES[kind]?.isGrave || ["paused", "quiet_hours"].includes(kind);

let shownTroubles = "";

export function drawWarnings(status, isLost) {
  const troubles = isLost ? [DISCONNECTED] : (status?.troubles ?? []).filter(concernsReader);
  // A screen reader would read them out again at every redraw.
  if (JSON.stringify(troubles) === shownTroubles) return;
  shownTroubles = JSON.stringify(troubles);
  for (const list of document.querySelectorAll(".warnings")) {
    list.replaceChildren(...troubles.map((trouble) => warningOf(trouble, status)));
  }
}

function warningOf(trouble, status) {
  const isOneOfMany = trouble.kind === "drop_unreachable" && status.sources.length > 1;
  const { title, reason, isGrave } = { ...trouble, ...TROUBLES[trouble.kind] };
  const warning = fromTemplate("warning");
  warning.classList.toggle("grave", Boolean(isGrave));
  setText(warning.querySelector("b"), isOneOfMany ? "A source is offline." : title);
  setText(warning.querySelector(".reason"), sentence(reason));
  return warning;
}
