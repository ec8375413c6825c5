// For each source that is filed in the library: what has arrived, and what became of it.

import { retryPhoto } from "./actions.js";
import { linkAfresh, linkTo, view } from "./address.js";
import { explain, get } from "./api.js";
import { byId, fromTemplate, setChildren, setIcon, setText } from "./dom.js";
import { pictureUrl, tileRendition } from "./renditions.js";
import { inboxesOf, sourceName } from "./sources.js";
import { STATES, canRetry, hasPictures, reasonOf } from "./states.js";
import { throttled } from "./throttle.js";
import { counted, day, moment, number, sentence } from "./words.js";

const PAGE = 50;
const THUMBNAIL_WIDTH = 56;
const KINDS = {
  "": "All imported",
  filed: "Filed",
  duplicate: "Duplicates",
  undated: "No date of their own",
  skipped: "Deleted earlier",
  stayed: "Not filed",
};
const OUTCOMES = {
  filed: { icon: "done", verb: "Filed as" },
  duplicate: { icon: "copy", verb: "Already in the library as" },
  skipped: { icon: "cancel", verb: "Not imported again, as it was deleted from" },
};
const DATED_BY = { mtime: "its modification time", clock: "the day of its import" };
const NO_PHOTO = "It is no photo or video. If it is a sidecar, it is filed with its photo";
const MODES = {
  move: "Files are moved to the library from",
  copy: "Files are copied to the library from",
};

const withoutSource = (path) => path.slice(path.indexOf("/") + 1);
const importedOf = ({ filed, duplicate, skipped }) => filed + duplicate + skipped;

/** Only the answer about the imports looks at the card again, so "safe" takes its word too. */
function cardOf(source, answer, isLost) {
  if (!source?.card?.safe) return source?.card;
  if (isLost) return { isUnknown: true };
  return answer?.card ?? { checked: false };
}

function cardVerdict(card) {
  if (card.isUnknown) return "Do not format this card yet: photodrop cannot be asked about it.";
  if (!card.checked) return "Do not format this card yet: it is still being imported or checked.";
  if (card.safe) return `Safe to format: the library has its ${counted(card.in_library, "file")}.`;
  const lacking = [...card.deleted, ...card.held, ...card.ignored].map(withoutSource);
  const names = lacking.slice(0, 5).join(", ") + (card.not_in_library > 5 ? ", …" : ".");
  return `Not safe to format: the library lacks ${counted(card.not_in_library, "file")}: ${names}`;
}

function describeLine(line) {
  const { source, target, outcome, photo, time, taken, date_from, in_inbox, undated } = line;
  const dated = `${DATED_BY[date_from ?? "mtime"]}${taken ? `, ${day(new Date(taken))}` : ""}`;
  const notes = [
    undated && `It has no date of its own, so it went by ${dated}.`,
    photo && photo.path !== target && `It is now at ${photo.path}.`,
    !photo && outcome !== "skipped" && "The library no longer has it.",
    in_inbox && "It is yet to be removed from this source.",
  ];
  const note = notes.filter(Boolean).join(" ");
  return {
    key: `${time} ${source}`,
    path: source,
    photo,
    target,
    note,
    time,
    ...OUTCOMES[outcome],
  };
}

function describeStayed(photo) {
  const state = photo.state === "ignored" ? NO_PHOTO : STATES[photo.state].label;
  const verb = sentence(reasonOf(photo) ?? state);
  const { path, advice: note } = photo;
  return { key: path, path, photo, verb, note, icon: "failed", offersRetry: canRetry(photo) };
}

/** The screen that takes the grid's place while the address names a source. */
export class Imports {
  #element = byId("imports");
  #redraw;
  #answer = null;
  #error = null;
  #chips = new Map();
  #rows = new Map();

  constructor(redraw) {
    this.#redraw = redraw;
  }

  open() {
    this.#answer = this.#error = null;
    this.#element.scrollTop = 0;
    this.refresh();
  }

  refresh = throttled(
    async () => {
      const asked = () => ({ source: view.imports, only: view.only, offset: view.at, limit: PAGE });
      const query = asked();
      if (!query.source) return;
      const answer = await get("imports", query).catch((error) => ({ error: explain(error) }));
      if (JSON.stringify(query) !== JSON.stringify(asked())) return;
      this.#error = answer.error;
      if (!answer.error) this.#answer = answer;
      this.#redraw();
    },
    (spent) => (this.#answer ? Math.max(300, 4 * spent) : 0),
  );

  draw(status, isLost) {
    if (!status) return;
    const sources = inboxesOf(status);
    const tabs = sources.map((source) => {
      const href = linkAfresh({ imports: source.name });
      const count = source.held && `${number(source.held)} held`;
      const isCurrent = source.name === view.imports;
      const chip = { href, name: sourceName(source), count, isCurrent };
      return this.#chip(`source ${source.name}`, chip);
    });
    setChildren(byId("import-sources"), tabs);
    const source = sources.find(({ name }) => name === view.imports);
    this.#drawSource(source, cardOf(source, this.#answer, isLost || this.#error));
    if (this.#answer) this.#drawKinds(this.#answer.counts);
    this.#drawList(status);
  }

  #chip(key, { href, name, count, isCurrent }) {
    const link = this.#chips.get(key) ?? fromTemplate("filter");
    this.#chips.set(key, link);
    Object.assign(link, { href, ariaCurrent: isCurrent ? "true" : null });
    setText(link.querySelector(".name"), name);
    setText(link.querySelector(".count"), count);
    return link;
  }

  #drawSource(source, card) {
    const waiting = source?.photos.pending;
    const sentences = source && [
      `${MODES[source.mode]} ${source.path}.`,
      !source.online && (source.removable ? "It is not plugged in." : "It is offline."),
      waiting && `Still to be read: ${counted(waiting, "file")}.`,
    ];
    setText(byId("import-source"), sentences?.filter(Boolean).join(" "));
    setText(byId("import-card"), card && cardVerdict(card));
    byId("import-card").classList.toggle("safe", Boolean(card?.safe));
  }

  #drawKinds(counts) {
    const chips = Object.entries(KINDS).flatMap(([only, name]) => {
      const [count, isCurrent] = [only ? counts[only] : importedOf(counts), only === view.only];
      if (only && !count && !isCurrent) return [];
      const chip = this.#chip(only, {
        href: linkTo({ only }),
        name,
        count: number(count),
        isCurrent,
      });
      chip.dataset.state = only;
      return chip;
    });
    setChildren(byId("import-kinds"), chips);
  }

  #drawList(status) {
    const { history = [], stayed = [], counts } = this.#answer ?? {};
    const entries = [...history.map(describeLine), ...stayed.map(describeStayed)];
    this.#rows = new Map(entries.map((entry) => [entry.key, this.#drawRow(entry, status)]));
    setChildren(byId("import-list"), [...this.#rows.values()]);

    const total = counts ? (view.only ? counts[view.only] : importedOf(counts)) : 0;
    const isEmpty = counts && !entries.length;
    const none = view.only ? "There are none." : "Nothing has been imported from here yet.";
    const nothing = total ? "There are no more." : none; // as a list can shrink below its open page
    setText(byId("import-note"), sentence(this.#error) ?? (isEmpty ? nothing : ""));
    const [earlier, later] = byId("import-pages").children;
    Object.assign(earlier, { hidden: !view.at, href: linkTo({ at: Math.max(0, view.at - PAGE) }) });
    Object.assign(later, { hidden: view.at + PAGE >= total, href: linkTo({ at: view.at + PAGE }) });
  }

  #drawRow({ key, path, photo, icon, verb, target, note, time, offersRetry }, status) {
    const row = this.#rows.get(key) ?? fromTemplate("import");
    const [link, image, button] = ["a", "img", "button"].map((tag) => row.querySelector(tag));
    const url = hasPictures(photo) && pictureUrl(photo, tileRendition(status, THUMBNAIL_WIDTH));
    image.hidden = !url;
    if (url && image.getAttribute("src") !== url) image.src = url;
    if (url) link.href = linkTo({ at: view.at, photo: photo.path });
    else link.removeAttribute("href");
    row.dataset.icon = icon;
    setIcon(row.querySelector(".outcome"), icon);
    setText(row.querySelector(".name"), withoutSource(path));
    setText(row.querySelector(".verb"), verb);
    setText(row.querySelector(".target"), target);
    setText(row.querySelector("small"), note);
    setText(row.querySelector("time"), time && moment(new Date(time * 1000)));
    button.hidden = !offersRetry;
    button.ariaLabel = `Retry ${withoutSource(path)}`;
    button.onclick = () => retryPhoto(photo);
    return row;
  }
}
