// What stands in for the grid when it has no photos: why, and the way on.

import { isOwner, linkTo, placeBeforeSearch, view } from "./address.js";
import { byId, setIcon, setText } from "./dom.js";
import { inboxesOf } from "./sources.js";
import { FILTERS } from "./states.js";
import { sentence } from "./words.js";

const EVERYTHING = { label: "Show all photos", changes: { folder: "", state: "", q: "" } };

function messageFor({ error }, status) {
  if (error) {
    const way = view.folder ? EVERYTHING : null;
    return { icon: "failed", title: "The photos cannot be listed", text: sentence(error), way };
  }
  if (view.q) {
    return {
      icon: "search",
      title: `Nothing matches “${view.q}”`,
      text: "The search looks at the names of photos and of their folders.",
      way:
        view.folder || view.state
          ? { label: "Search all photos", changes: { folder: "", state: "" } }
          : { label: "Clear the search", changes: { q: "", at: placeBeforeSearch() } },
    };
  }
  if (Object.hasOwn(FILTERS, view.state)) {
    return {
      icon: view.state === "done" ? "waiting" : "done",
      title: `No photos are ${FILTERS[view.state].label.toLowerCase()}`,
      text: "This list keeps itself up to date.",
      way: { label: "Clear the filter", changes: { state: "" } },
    };
  }
  const inbox = isOwner && inboxesOf(status).find(({ folder }) => folder === view.folder);
  if (inbox) {
    const way = { label: "Show the imports", changes: { folder: "", imports: inbox.name } };
    const text = "Its imports tell where each file has gone, and why any has stayed.";
    return { icon: "import", title: "No photos are waiting to be filed", text, way };
  }
  if (view.folder) {
    const text = "It may have been moved, renamed or emptied.";
    return { icon: "folder", title: "No photos in this folder", text, way: EVERYTHING };
  }
  if (!isOwner)
    return { icon: "photo", title: "No photos yet", text: "They appear here as they arrive." };
  return {
    icon: "photo",
    title: "Ready for your photos",
    text: "Copy some into the drop folder, and they appear here as they arrive.",
    code: status?.sources.map(({ path }) => path).join(", "),
  };
}

export function drawEmpty(selection, status) {
  const panel = byId("empty");
  panel.hidden = selection.total > 0 || !(selection.isLoaded || selection.error);
  if (panel.hidden) return;
  const { icon, title, text, code, way } = messageFor(selection, status);
  setIcon(panel, icon);
  setText(panel.querySelector("h2"), title);
  setText(panel.querySelector("p"), text);
  setText(panel.querySelector("code"), code);
  setText(panel.querySelector("a"), way?.label);
  panel.querySelector("a").href = linkTo(way?.changes);
}
