// Numbers, sizes and times, as people say them.

export const number = (value) => value.toLocaleString();

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const photoCount = (count) => counted(count, "photo");

export const formatName = (format) => (format === "webp" ? "WebP" : format.toUpperCase());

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
  if (bytes < 1000) return counted(bytes, "byte");
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes < 999_500 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const moment = (date) =>
  date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const day = (date) => date.toLocaleDateString(undefined, { dateStyle: "medium" });

/** Of "2024-06", of a year alone, or of null, as the daemon's timeline has them. */
export function monthName(month) {
  if (!month) return "No date yet";
  if (!month.includes("-")) return `Some time in ${month}`;
  const format = { month: "long", year: "numeric" };
  return new Date(`${month}-15T12:00`).toLocaleDateString(undefined, format);
}

export const percent = (share) => `${Math.floor(share * 100)}%`;

/** A video's length, as players show it: 0:07 or 1:02:03. */
export function clock(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (value) => `${value}`.padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}
