// The open folder's name and actions, the filters and the search.

import { act } from "./actions.js";
import { amend, go, linkTo, view } from "./address.js";
import { byId, fromTemplate, hasModifier, setText } from "./dom.js";
import { folderName } from "./folders.js";
import { STATES, countOf, statesOf } from "./states.js";
import { debounced } from "./throttle.js";
import { number } from "./words.js";

const ALWAYS_OFFERED = ["", "done", "pending"];
const APPLIES_TO = { prioritize: ["pending"], cancel: ["pending"], retry: ["failed", "cancelled"] };

const search = byId("search");
const buttons = byId("actions").querySelectorAll("button");
const filters = ["", ...Object.keys(STATES)].map((state) => {
  const link = fromTemplate("filter");
  link.dataset.state = state;
  setText(link.querySelector(".name"), STATES[state]?.label ?? "All");
  return link;
});
byId("filters").append(...filters);

let lastCounts = {}; // shown until those of a new view arrive, so that the filters do not flicker

export function drawToolbar(selection) {
  const counts = (lastCounts = selection.counts ?? lastCounts);
  setText(byId("title"), folderName(view.folder));
  for (const link of filters) {
    const { state } = link.dataset;
    const count = countOf(counts, statesOf(state));
    link.href = linkTo({ state });
    link.ariaCurrent = state === view.state ? "true" : null;
    link.hidden = !(count || state === view.state || ALWAYS_OFFERED.includes(state));
    setText(link.querySelector(".count"), number(count));
  }
  // They act on the whole folder, which is more than a search shows.
  for (const button of buttons) {
    button.hidden = Boolean(view.q) || !countOf(counts, APPLIES_TO[button.dataset.action]);
  }
}

export function showSearch() {
  if (search.value.trim() !== view.q) search.value = view.q;
}

function applySearch() {
  const q = search.value.trim();
  if (q === view.q) return;
  if (view.q) amend({ q, at: 0 });
  else go({ q });
}

search.addEventListener("input", debounced(applySearch, 250));
search.addEventListener("change", applySearch);

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || view.photo || hasModifier(event)) return;
  event.preventDefault();
  search.focus();
  search.select();
});

for (const button of buttons) button.onclick = () => act(button.dataset.action, view.folder);
