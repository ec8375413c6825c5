// Joins the parts: the address and the daemon's events change what is known, and that is drawn.

import { tellFailure } from "./actions.js";
import { amend, go, view, watchAddress } from "./address.js";
import { signOut } from "./api.js";
import { claim, claimAs } from "./claims.js";
import { guardDoubleClicks } from "./clicks.js";
import { byId } from "./dom.js";
import { closeDownloads, offerRenditionsOf } from "./downloads.js";
import { drawEmpty } from "./empty.js";
import { hasLostFocus } from "./focus.js";
import { drawFolders } from "./folders.js";
import { Grid } from "./grid.js";
import { drawHeader, noteProgress, restartProgress } from "./header.js";
import { Imports } from "./imports.js";
import { drawMonthInView } from "./months.js";
import { nameOf } from "./paths.js";
import { Selection } from "./selection.js";
import { folderName } from "./sources.js";
import { listen } from "./stream.js";
import { onceAFrame } from "./throttle.js";
import { hasOffer, tell } from "./toast.js";
import { drawToolbar, setUpToolbar, showSearch } from "./toolbar.js";
import { Viewer } from "./viewer.js";
import { drawWarnings } from "./warnings.js";
import { counted } from "./words.js";

let selection;
let status = null;
let isLost = false;

const redraw = onceAFrame(() => {
  document.body.classList.toggle("at-imports", Boolean(view.imports));
  drawHeader(status, isLost);
  drawWarnings(status, isLost);
  drawFolders(selection, status);
  drawToolbar(selection, status);
  if (view.imports) imports.draw(status, isLost);
  else drawGrid();
  viewer.draw(status, grid.rendition);
  claim([...viewer.photos, ...(view.imports ? [] : grid.visible)]);
  drawTitle();
  if (hasLostFocus()) focusScreen();
});

const place = () => (view.imports ? view.at : grid.place);
const grid = new Grid({ redraw, onRest: (at) => !view.imports && at !== view.at && amend({ at }) });
const viewer = new Viewer(redraw);
const imports = new Imports(redraw);

function focusScreen() {
  if (view.photo) byId("stage").focus();
  else (view.imports ? byId("imports") : grid).focus();
}

function drawTitle() {
  const screen = view.imports ? "Imports" : view.folder && folderName(view.folder, status);
  const name = nameOf(view.photo) || screen;
  document.title = name ? `${name} · photodrop` : "photodrop";
}

function drawGrid() {
  // The grid keeps up behind the viewer, which finds the next photo through it.
  const openAt = selection.indexOf(view.photo);
  if (openAt !== null) grid.reveal(openAt);
  drawEmpty(selection, status);
  grid.draw(status);
  drawMonthInView(grid.month);
}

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

function showView(before, isStep) {
  const hasChanged = (...keys) => keys.some((key) => view[key] !== before[key]);
  const isNewSelection = hasChanged("folder", "state", "q", "order", "imports");
  const isClosing = before.photo && !view.photo && !isNewSelection;
  const lastSeen = selection?.indexOf(before.photo) ?? viewer.index;
  if (isStep) closeDownloads();
  if (isNewSelection) openSelection();
  if (hasChanged("imports", "only", "at")) imports.open();
  if (isNewSelection || hasChanged("photo")) {
    selection.pin(view.photo);
    viewer.open(view.photo, selection);
  } else if (isStep) grid.jumpTo(view.at);
  if (isClosing && !view.imports) {
    if (lastSeen !== null) grid.reveal(lastSeen);
    grid.focus();
  }
  redraw();
}

function readAgain() {
  selection.refresh();
  viewer.refresh();
  imports.refresh();
  grid.reloadBroken();
}

/** A duplicate's tile goes without another coming, which would look like a lost photo. */
function tellOfDuplicates({ count, source }) {
  if (view.imports || view.photo || hasOffer()) return;
  const take = () => go({ imports: source, only: "duplicate", folder: "", state: "", q: "" });
  const text = `${counted(count, "file")} ${count === 1 ? "was" : "were"} in the library already`;
  tell(text, { label: "Show", take });
}

guardDoubleClicks();
watchAddress(showView, place);
setUpToolbar();
showView({}, false);
byId("skip").onclick = focusScreen;
byId("sign-out").onclick = () => signOut().catch(tellFailure);
addEventListener("focusout", redraw); // which finds out whether the focus has been lost

listen(
  {
    hello(greeting) {
      isLost = false;
      claimAs(greeting.viewer);
      restartProgress();
      readAgain();
    },
    status(latest) {
      if (latest.troubles.length < status?.troubles.length) readAgain();
      status = latest;
      noteProgress(status);
      offerRenditionsOf(status);
      imports.refresh();
      redraw();
    },
    ping: imports.refresh, // a card can be swapped without any event
    photo(photo) {
      selection.hear(photo);
      viewer.hear(photo);
      imports.refresh();
    },
    duplicates(found) {
      imports.refresh();
      tellOfDuplicates(found);
    },
    reset: readAgain,
  },
  () => {
    if (!status && !isLost) selection.refresh(); // there has been no greeting to do so
    isLost = true;
    claimAs(null);
    redraw();
  },
);
