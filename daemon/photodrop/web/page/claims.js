// Tells the daemon which waiting photos are on this screen, so that it renders them first.

import { post } from "./api.js";
import { throttled } from "./throttle.js";

const MOST_PATHS = 500;
const REST = 120;
const REST_AFTER_FAILURE = 2000;

let viewer = null;
let wanted = [];
let claimed = [];
let hasFailed = false;

const send = throttled(
  async () => {
    if (!viewer || document.hidden || wanted.join("\0") === claimed.join("\0")) return;
    claimed = wanted;
    try {
      await post("viewing", { viewer, paths: wanted });
      hasFailed = false;
    } catch {
      hasFailed = true;
      claimed = ["/"]; // unknown, so unlike any list of paths
      send();
    }
  },
  () => (hasFailed ? REST_AFTER_FAILURE : REST),
);

/** Claims end with their stream, so each new stream starts with none. */
export function claimAs(newViewer) {
  viewer = newViewer;
  claimed = [];
  send();
}

export function claim(photos) {
  const lacksPictures = (photo) => photo?.state === "pending" && !photo.copying;
  const waiting = photos.filter(lacksPictures).map(({ path }) => path);
  wanted = [...new Set(waiting)].slice(0, MOST_PATHS);
  send();
}
