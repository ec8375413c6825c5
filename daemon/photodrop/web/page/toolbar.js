// The open folder's name and actions, the filters, the order and the search.

import { cancel, prioritize, retry } from "./actions.js";
import { go, isOwner, linkTo, orderOf, search, usualOrder, view } from "./address.js";
import { byId, fromTemplate, hasModifier, setChildren, setText } from "./dom.js";
import { offerDownload } from "./downloads.js";
import { drawYears } from "./months.js";
import { folderName } from "./sources.js";
import { FILTERS, countOf, statesOf } from "./states.js";
import { debounced } from "./throttle.js";
import { number } from "./words.js";

const ALWAYS_OFFERED = ["", "done", "pending"];

const box = byId("search");
const menu = byId("filter-menu"); // a phone has no room for a row of filters
const filters = ["", ...Object.keys(FILTERS)].map((state) => {
  const [link, label] = [fromTemplate("filter"), FILTERS[state]?.label ?? "All"];
  link.dataset.state = state;
  setText(link.querySelector(".name"), label);
  return { state, label, link, option: new Option(label, state) };
});
byId("filters").append(...filters.map(({ link }) => link));

let lastCounts = {}; // shown until those of a new view arrive, so that the filters do not flicker

/** Retry takes the photos that the filter shows. Only that filter revives the cancelled ones. */
const stateToRetry = () => ({ "": "failed", failed: "failed", cancelled: "cancelled" })[view.state];

export function drawToolbar(selection, status) {
  const counts = (lastCounts = selection.counts ?? lastCounts);
  setText(byId("title"), view.imports ? "Imports" : folderName(view.folder, status));
  drawFilters(counts);
  drawYears(selection);
  for (const link of byId("orders").children) {
    const { order } = link.dataset;
    link.href = linkTo({ order: order === usualOrder(view.folder) ? "" : order });
    link.ariaCurrent = order === orderOf(view) ? "true" : null;
  }

  // These act on the whole folder, which is more than a search shows.
  const canAct = isOwner && !view.q;
  const showsWaiting = canAct && counts.pending && ["", "pending"].includes(view.state);
  byId("prioritize").hidden = byId("cancel").hidden = !showsWaiting;
  const toRetry = canAct && selection.counts?.[stateToRetry()]; // never the count of another view
  byId("retry").hidden = !toRetry;
  if (toRetry)
    setText(byId("retry").lastElementChild, `Retry ${number(toRetry)} ${stateToRetry()}`);
  byId("download-folder").hidden = Boolean(view.q || view.state) || !counts.done || !status;
}

function drawFilters(counts) {
  const offered = filters.filter(({ state, label, link, option }) => {
    const count = countOf(counts, state === "held" ? [state] : statesOf(state));
    link.href = linkTo({ state });
    link.ariaCurrent = state === view.state ? "true" : null;
    link.hidden = !(count || state === view.state || ALWAYS_OFFERED.includes(state));
    setText(link.querySelector(".count"), number(count));
    setText(option, state ? `${label} (${number(count)})` : label);
    return !link.hidden;
  });
  setChildren(
    menu,
    offered.map(({ option }) => option),
  );
  if (menu.value !== view.state) menu.value = view.state;
  setText(menu.previousElementSibling, FILTERS[view.state]?.label);
  menu.parentElement.hidden =
    !view.state && !Object.entries(counts).some(([state, n]) => n && state !== "done");
}

export function showSearch() {
  if (box.value.trim() !== view.q) box.value = view.q;
}

export function setUpToolbar() {
  const applySearch = () => search(box.value.trim());
  box.addEventListener("input", debounced(applySearch, 250));
  box.addEventListener("change", applySearch);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box || view.photo || hasModifier(event)) return;
    event.preventDefault();
    box.focus();
    box.select();
  });

  menu.onchange = () => go({ state: menu.value });
  byId("download-folder").onclick = () =>
    offerDownload(view.folder ? byId("title").textContent : "all photos");
  byId("prioritize").onclick = () => prioritize(view.folder);
  byId("cancel").onclick = () => cancel(view.folder);
  byId("retry").onclick = () => retry(view.folder, stateToRetry());
}
