// The watched folders. A source's files have its `folder` as the first part of their paths.

import { nameOf } from "./paths.js";

/** The sources whose files are filed in the library. */
export const inboxesOf = (status) => status?.sources.filter(({ mode }) => mode !== "watch") ?? [];

export const isInInbox = (path, status) =>
  inboxesOf(status).some(({ folder }) => path.startsWith(`${folder}/`));

export const sourceName = ({ name }) => (name === "inbox" ? "Inbox" : name);

export function folderName(path, status) {
  const source = path && status?.sources.find(({ folder }) => folder === path);
  return source ? sourceName(source) : nameOf(path) || "All photos";
}
