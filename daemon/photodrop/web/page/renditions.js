// Users can rename or drop the default renditions, so the page chooses among them by size.

import { urlPath } from "./paths.js";

const edgeOf = ([, { size }]) => Math.max(...size);

/** The pictures that every photo has, each as its name and its settings, the smallest first. */
export function bySize(status) {
  const all = Object.entries(status.renditions).sort((a, b) => edgeOf(a) - edgeOf(b));
  const everyPhotos = all.filter(([, { for_some }]) => !for_some);
  return everyPhotos.length ? everyPhotos : all;
}

/** The smallest that is sharp on a tile. Past two dots a pixel, the eye gains little. */
export function tileRendition(status, tileWidth) {
  const all = bySize(status);
  const needed = tileWidth * Math.min(devicePixelRatio, 2);
  return (all.find((each) => edgeOf(each) >= needed) ?? all.at(-1))[0];
}

/** The largest that shows the whole photo. */
export function largeRendition(status) {
  const all = bySize(status);
  return (all.findLast(([, { square }]) => !square) ?? all.at(-1))[0];
}

/** The largest of the playable copies, if the settings have any. */
export const copyRendition = (status) =>
  Object.entries(status.video_renditions).sort((a, b) => edgeOf(b) - edgeOf(a))[0]?.[0];

/** The size that a rendition is expected to have. Nothing is ever enlarged. */
export function sizeWithin(facts, { size: [boxWidth, boxHeight] }) {
  const { width = boxWidth, height = boxHeight } = facts;
  const scale = Math.min(1, boxWidth / width, boxHeight / height);
  return { width: Math.round(width * scale) || 1, height: Math.round(height * scale) || 1 };
}

/** Null with no picture yet: asking for it would hold a connection until it is rendered. */
export function pictureUrl(photo, rendition) {
  if (!photo.version) return null;
  return `renditions/${urlPath(rendition)}/${urlPath(photo.path)}?v=${urlPath(`${photo.version}`)}`;
}
