// The view lives in the address bar: its folder, filter, search, order, place and open photo.

import { hasModifier } from "./dom.js";

// `imports` names the source whose imports are shown in place of the grid, and `only` filters them.
const KEYS = ["imports", "only", "folder", "state", "q", "order", "at", "photo"];

// URLSearchParams would lose the lone surrogates of a name that is not UTF-8.
const escaped = (text) =>
  text.replace(/[\\\udc80-\udcff]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const unescaped = (text) =>
  text.replace(/\\u(005c|dc[89a-f][0-9a-f])/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

export const isOwner = document.body.dataset.role === "owner";

function parse(search) {
  const query = new URLSearchParams(search);
  const view = Object.fromEntries(KEYS.map((key) => [key, unescaped(query.get(key) ?? "")]));
  view.folder = view.folder.split("/").filter(Boolean).join("/");
  view.at = Math.max(0, parseInt(view.at, 10) || 0);
  // In a URL, these would lead out of the photos' route to another one.
  if (view.photo.split("/").some((part) => part === "." || part === "..")) view.photo = "";
  // A link may come from the owner, and a viewer has no control to leave these by.
  if (!isOwner) view.imports = view.state = "";
  return view;
}

export let view = parse(location.search);
let onChange;
let currentPlace;

/** All the photos are shown by date, and a folder by name, unless the address says otherwise. */
export const usualOrder = (folder) => (folder ? "natural" : "newest");

export const orderOf = ({ order, folder }) =>
  ["newest", "natural"].includes(order) ? order : usualOrder(folder);

export function linkTo(changes) {
  const wanted = { ...view, at: 0, photo: "", ...changes };
  const pairs = KEYS.filter((key) => wanted[key]).map((key) => [key, escaped(`${wanted[key]}`)]);
  const query = `${new URLSearchParams(pairs)}`.replaceAll("%2F", "/");
  return query ? `?${query}` : "./";
}

/** A link that keeps nothing of the present view. */
export const linkAfresh = (changes) =>
  linkTo({ ...Object.fromEntries(KEYS.map((key) => [key, ""])), ...changes });

function follow({ isStep }) {
  const before = view;
  view = parse(location.search);
  onChange(before, isStep);
}

/** Adds a step for the Back button, which leads to the place that the screen is at now. */
export function go(changes, state = null) {
  const here = linkTo({ ...view, at: currentPlace() });
  history.replaceState(history.state, "", here);
  // Back would seem to do nothing after a step that leads nowhere.
  if (linkTo(changes) !== here) history.pushState(state, "", linkTo(changes));
  follow({ isStep: true });
}

/** Changes the view without adding a step for the Back button. */
export function amend(changes) {
  history.replaceState(history.state, "", linkTo({ ...view, ...changes }));
  follow({ isStep: false });
}

export const placeBeforeSearch = () => history.state?.searchedFrom ?? 0;

/** The first search is a step, and the others replace it. Clearing it returns to the old place. */
export function search(q) {
  if (q === view.q) return;
  if (!view.q) go({ q }, { searchedFrom: currentPlace() });
  else amend({ q, at: q ? 0 : placeBeforeSearch() });
}

let isClosing = false; // going back takes a moment, and doing it twice would leave the site

export function closePhoto() {
  if (!view.photo || isClosing) return;
  isClosing = Boolean(history.state?.isOverGrid);
  if (isClosing) history.back();
  else amend({ photo: "" });
}

/** `listener` gets the view before, and whether the change is a step in the browser's history. */
export function watchAddress(listener, place) {
  [onChange, currentPlace] = [listener, place];
  if (view.photo && !history.state?.isOverGrid) {
    // A link has led straight to a photo. The grid goes beneath it, for Back to return to.
    history.replaceState(null, "", linkTo({ at: view.at }));
    history.pushState({ isOverGrid: true }, "", linkTo(view));
  }
  addEventListener("popstate", () => {
    isClosing = false;
    follow({ isStep: true });
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-view][href]");
    if (!link || hasModifier(event) || event.shiftKey) return;
    event.preventDefault();
    const wanted = parse(link.search);
    if (wanted.photo) go({ at: currentPlace(), photo: wanted.photo }, { isOverGrid: true });
    else go(wanted);
  });
}
