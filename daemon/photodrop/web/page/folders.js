// The way down to the open folder, then the folders in it, or beside it if it has none.

import { linkAfresh, linkTo, view } from "./address.js";
import { byId, fromTemplate, setChildren, setIcon, setText } from "./dom.js";
import { trailTo } from "./paths.js";
import { folderName, inboxesOf } from "./sources.js";
import { countOf, statesOf } from "./states.js";
import { number } from "./words.js";

const BATCH = 200;

const more = byId("more-folders");
let rows = new Map();
let shown = {};
let limit = BATCH;

// "day 2" comes before "day 10", whatever the case or accents.
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

export function drawFolders(selection, status) {
  drawImportsLink(status);
  const { branch } = selection;
  if (!branch || !status || branch === shown.branch) return;
  if (branch.path !== shown.branch?.path) limit = BATCH;
  shown = { branch, states: selection.states, status };
  drawRows();
}

function drawImportsLink(status) {
  const inboxes = inboxesOf(status);
  const link = byId("show-imports");
  link.parentElement.hidden = !inboxes.length;
  const held = inboxes.find((source) => source.held);
  link.href = linkAfresh({ imports: (held ?? inboxes[0])?.name, only: held && "stayed" });
  link.ariaCurrent = view.imports ? "page" : null;
  setText(link.querySelector(".count"), status?.held && `${number(status.held)} held`);
}

function drawRows() {
  const { branch, states } = shown;
  const trail = trailTo(branch.path).map((path) => (path === branch.path ? branch : { path }));
  const children = branch.folders
    .filter(({ photos }) => countOf(photos, states) || countOf(photos, statesOf("")))
    .sort((a, b) => collator.compare(a.name, b.name));
  limit = Math.max(limit, children.findIndex(({ path }) => path === view.folder) + 1);
  const listed = [...trail, ...children.slice(0, limit)];
  rows = new Map(listed.map(({ path }) => [path, rows.get(path) ?? fromTemplate("folder")]));
  for (const { path, photos } of listed) drawRow(rows.get(path), path, photos);
  setChildren(byId("folder-list"), [...rows.values()]);
  setText(more, children.length > limit ? `Show more (${number(children.length - limit)})` : "");
}

function drawRow(row, path, counts) {
  const [link, name] = [row.querySelector("a"), folderName(path, shown.status)];
  row.style.setProperty("--depth", trailTo(path).length - 1);
  const isInbox = inboxesOf(shown.status).some(({ folder }) => folder === path);
  setIcon(row, isInbox ? "import" : path ? "folder" : "photo");
  link.href = linkTo({ folder: path, imports: "", only: "" });
  link.title = name + (counts?.pending ? `: ${number(counts.pending)} waiting` : "");
  link.ariaCurrent = path === view.folder && !view.imports ? "page" : null;
  setText(row.querySelector(".name"), name);
  setText(row.querySelector(".count"), counts && number(countOf(counts, shown.states)));
  row.querySelector(".waiting").toggleAttribute("hidden", !counts?.pending);
}

more.onclick = () => {
  limit += BATCH;
  drawRows();
};

byId("folders").addEventListener("click", ({ target }) => {
  if (target.closest("a")) byId("folders").togglePopover(false);
});
