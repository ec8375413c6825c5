// Users can rename or drop the default renditions, so the page chooses among them by size.

import { urlPath } from "./paths.js";

const edgeOf = ([, { size }]) => Math.max(...size);

function bySize(status) {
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

/** Null with no picture yet: asking for it would hold a connection until it is rendered. */
export function pictureUrl(photo, rendition) {
  if (!photo.version) return null;
  return `renditions/${urlPath(rendition)}/${urlPath(photo.path)}?v=${urlPath(`${photo.version}`)}`;
}
