// The way down to the open folder, then the folders in it, or beside it if it has none.

import { act } from "./actions.js";
import { linkTo, view } from "./address.js";
import { byId, fromTemplate, setChildren, setIcon, setText } from "./dom.js";
import { nameOf, trailTo } from "./paths.js";
import { countOf, statesOf } from "./states.js";
import { number } from "./words.js";

const BATCH = 200;

const more = byId("more-folders");
let rows = new Map();
let shown = {};
let limit = BATCH;

export const folderName = (path) => (path === "_inbox" ? "Inbox" : nameOf(path) || "All photos");

export function drawFolders(selection) {
  const { branch } = selection;
  if (!branch || branch === shown.branch) return;
  if (branch.path !== shown.branch?.path) limit = BATCH;
  shown = { branch, states: selection.states };
  drawRows();
}

function drawRows() {
  const { branch, states } = shown;
  const trail = trailTo(branch.path).map((path) => (path === branch.path ? branch : { path }));
  const children = branch.folders.filter(
    ({ photos }) => countOf(photos, states) || countOf(photos, statesOf("")),
  );
  limit = Math.max(limit, children.findIndex(({ path }) => path === view.folder) + 1);
  const listed = [...trail, ...children.slice(0, limit)];
  rows = new Map(listed.map(({ path }) => [path, rows.get(path) ?? newRow(path)]));
  for (const { path, photos } of listed) drawRow(rows.get(path), path, photos, states);
  setChildren(byId("folder-list"), [...rows.values()]);
  setText(more, children.length > limit ? `Show more (${number(children.length - limit)})` : "");
}

function newRow(path) {
  const row = fromTemplate("folder");
  row.style.setProperty("--depth", trailTo(path).length - 1);
  setIcon(row, path ? "folder" : "photo");
  setText(row.querySelector(".name"), folderName(path));
  row.querySelector("a").onclick = () => byId("folders").togglePopover(false);
  for (const button of row.querySelectorAll("button")) {
    button.ariaLabel = `${button.title} ${folderName(path)}`;
    button.onclick = () => act(button.dataset.action, path);
  }
  return row;
}

function drawRow(row, path, counts, states) {
  const { pending = 0, done = 0 } = counts ?? {};
  const link = row.querySelector("a");
  link.href = linkTo({ folder: path });
  link.title = folderName(path) + (pending ? `: ${number(pending)} waiting` : "");
  link.ariaCurrent = path === view.folder ? "page" : null;
  setText(row.querySelector(".count"), counts && number(countOf(counts, states)));
  const progress = { hidden: !pending, max: pending + done || 1, value: done };
  Object.assign(row.querySelector("progress"), progress);
  // They act on the whole folder, which is more than a search shows.
  for (const button of row.querySelectorAll("button")) button.hidden = !pending || Boolean(view.q);
}

more.onclick = () => {
  limit += BATCH;
  drawRows();
};
