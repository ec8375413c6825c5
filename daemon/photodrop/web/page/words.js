// Numbers, sizes and times, as people say them.

export const number = (value) => value.toLocaleString();

export const photoCount = (count) => `${number(count)} ${count === 1 ? "photo" : "photos"}`;

export const sentence = (text) =>
  text && !text.startsWith("photodrop") ? text[0].toUpperCase() + text.slice(1) : text;

const twoDigits = (value) => value.toLocaleString(undefined, { maximumSignificantDigits: 2 });

export const rate = (perSecond) =>
  perSecond >= 1 ? `${twoDigits(perSecond)} a second` : `${twoDigits(perSecond * 60)} a minute`;

export function duration(seconds) {
  if (seconds < 60) return `${Math.max(1, seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function fileSize(bytes) {
  if (bytes < 1000) return `${bytes} bytes`;
  return bytes < 999_500 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const moment = (date) =>
  date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
