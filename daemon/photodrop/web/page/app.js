// Joins the parts: the address and the daemon's events change what is known, and that is drawn.

import { amend, view, watchAddress } from "./address.js";
import { claim, claimAs } from "./claims.js";
import { byId } from "./dom.js";
import { drawEmpty } from "./empty.js";
import { drawFolders } from "./folders.js";
import { Grid } from "./grid.js";
import { drawHeader } from "./header.js";
import { nameOf } from "./paths.js";
import { Selection } from "./selection.js";
import { listen } from "./stream.js";
import { onceAFrame } from "./throttle.js";
import { drawToolbar, showSearch } from "./toolbar.js";
import { Viewer } from "./viewer.js";

let selection;
let status = null;
let isLost = false;

const redraw = onceAFrame(() => {
  drawHeader(status, isLost);
  drawFolders(selection);
  drawToolbar(selection);
  drawEmpty(selection, status);
  grid.draw(status);
  viewer.draw(status, grid.rendition);
  claim([...viewer.photos, ...grid.visible]);
});

const grid = new Grid({ redraw, onRest: (at) => at !== view.at && amend({ at }) });
const viewer = new Viewer(redraw);

function openSelection() {
  selection?.close();
  selection = new Selection(view, (placesMoved) => {
    grid.follow(placesMoved);
    redraw();
  });
  grid.open(selection, view.at);
  showSearch();
  if (status || isLost) selection.refresh(); // otherwise the stream's greeting does
}

/** The grid keeps up behind the viewer, which finds the next photo through it. */
async function revealOpenPhoto() {
  const [path, within] = [view.photo, selection];
  const index = await within.locate(path).catch(() => null);
  if (index !== null && path === view.photo && within === selection) grid.reveal(index);
}

function showView(before) {
  const isNewSelection = ["folder", "state", "q"].some((key) => view[key] !== before[key]);
  if (isNewSelection) openSelection();
  if (isNewSelection || view.photo !== before.photo) {
    viewer.open(view.photo, selection);
    if (view.photo) revealOpenPhoto();
    else if (before.photo) grid.focus();
  }
  const name = nameOf(view.photo || view.folder);
  document.title = name ? `${name} · photodrop` : "photodrop";
  redraw();
}

function readAgain() {
  selection.refresh();
  viewer.refresh();
  grid.reloadBroken();
}

watchAddress(showView);
showView({});
byId("skip").onclick = () => grid.focus();

listen(
  {
    hello(greeting) {
      isLost = false;
      claimAs(greeting.viewer);
      readAgain();
    },
    status(latest) {
      if (latest.troubles.length < status?.troubles.length) readAgain();
      status = latest;
      redraw();
    },
    photo(photo) {
      selection.hear(photo);
      viewer.hear(photo);
    },
    reset: readAgain,
  },
  () => {
    isLost = true;
    claimAs(null);
    redraw();
  },
);
