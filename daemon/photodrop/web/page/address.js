// The view lives in the address bar: its folder, state, search, scroll position and open photo.

import { hasModifier } from "./dom.js";

const KEYS = ["folder", "state", "q", "at", "photo"];

// URLSearchParams would lose the lone surrogates of a name that is not UTF-8.
const escaped = (text) =>
  text.replace(/[\\\udc80-\udcff]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const unescaped = (text) =>
  text.replace(/\\u(005c|dc[89a-f][0-9a-f])/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

function parse(search) {
  const query = new URLSearchParams(search);
  const view = Object.fromEntries(KEYS.map((key) => [key, unescaped(query.get(key) ?? "")]));
  view.folder = view.folder.split("/").filter(Boolean).join("/");
  view.at = Math.max(0, parseInt(view.at, 10) || 0);
  return view;
}

export let view = parse(location.search);
let onChange;

export function linkTo(changes) {
  const wanted = { ...view, at: 0, photo: "", ...changes };
  const pairs = KEYS.filter((key) => wanted[key]).map((key) => [key, escaped(`${wanted[key]}`)]);
  const query = `${new URLSearchParams(pairs)}`.replaceAll("%2F", "/");
  return query ? `?${query}` : "./";
}

function follow() {
  const before = view;
  view = parse(location.search);
  onChange(before);
}

export function go(changes, state = null) {
  history.pushState(state, "", linkTo(changes));
  follow();
}

/** Changes the view without adding a step for the Back button. */
export function amend(changes) {
  history.replaceState(history.state, "", linkTo({ ...view, ...changes }));
  follow();
}

export function closePhoto() {
  if (history.state?.isOverGrid) history.back();
  else amend({ photo: "" });
}

export function watchAddress(listener) {
  onChange = listener;
  addEventListener("popstate", follow);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-view][href]");
    if (!link || hasModifier(event) || event.shiftKey) return;
    event.preventDefault();
    const wanted = parse(link.search);
    if (wanted.photo) go({ at: view.at, photo: wanted.photo }, { isOverGrid: true });
    else go(wanted);
  });
}
