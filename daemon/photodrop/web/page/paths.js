// A byte of a name that is not UTF-8 arrives as a lone surrogate, from U+DC80 to U+DCFF.
const BYTE_OR_TEXT = /([\udc80-\udcff])|[^\udc80-\udcff]+/gu;

export const percentEncode = (text) =>
  text.replace(BYTE_OR_TEXT, (run, byte) =>
    byte ? `%${(byte.charCodeAt(0) - 0xdc00).toString(16)}` : encodeURIComponent(run),
  );

export const urlPath = (path) => path.split("/").map(percentEncode).join("/");

export const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);

export const parentOf = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const isBelow = (path, folder) => !folder || path.startsWith(`${folder}/`);

/** From the drop folder down to this one. */
export const trailTo = (folder) => (folder ? [...trailTo(parentOf(folder)), folder] : [""]);
