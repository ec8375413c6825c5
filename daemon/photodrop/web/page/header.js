// The backlog, the workers, and pause and resume.

import { setPaused } from "./actions.js";
import { isOwner } from "./address.js";
import { byId, fromTemplate, setChildren, setIcon, setText } from "./dom.js";
import { nameOf } from "./paths.js";
import { STAGES, isPausedByHand, stageLabel } from "./states.js";
import { counted, duration, number, photoCount, rate } from "./words.js";

let doneBefore = Infinity; // the photos that were ready before the present backlog

/** Call it with every status, so that the bar measures the present backlog and no earlier one. */
export function noteProgress({ backlog, photos }) {
  doneBefore = backlog ? Math.min(doneBefore, photos.done) : photos.done;
}

/** While the page heard nothing, one backlog may have ended and another begun. */
export function restartProgress() {
  doneBefore = Infinity;
}

export function drawHeader(status, isLost) {
  const button = byId("pause");
  button.disabled = isLost || !status;
  if (!status) return;
  drawSummary(status, isLost);
  drawWorkers(isLost || !isOwner ? [] : status.workers);
  byId("workers").classList.toggle("working", !isLost && !status.paused && status.backlog > 0);

  const isPaused = isPausedByHand(status);
  button.classList.toggle("primary", isPaused);
  button.onclick = () => setPaused(!isPaused);
  setIcon(button, isPaused ? "play" : "pause");
  setText(button.querySelector("span"), isPaused ? "Resume" : "Pause");
}

function drawSummary(status, isLost) {
  const { backlog, photos } = status;
  const pace = isLost ? "Reconnecting…" : [paceOf(status), ...leftOver(status)].join("\u00a0· ");
  setText(byId("backlog"), headlineOf(status));
  setText(byId("pace"), pace);
  const value = Math.max(0, photos.done - doneBefore);
  Object.assign(byId("progress"), { hidden: !backlog, max: value + backlog || 1, value });
}

function headlineOf({ backlog, held, photos }) {
  if (backlog) return `${photoCount(backlog)} waiting`;
  if (held) return `${counted(held, "file")} not filed`;
  return photos.incomplete ? `${counted(photos.incomplete, "file")} incomplete` : "Nothing waiting";
}

function paceOf(status) {
  if (status.paused) return "Paused";
  if (!status.backlog || status.seconds_left === null) return `${number(status.photos.done)} ready`;
  return `${rate(status.rate)} · about ${duration(status.seconds_left)} left`;
}

/** The files that will not become ready by waiting. */
function leftOver({ photos: { failed, incomplete, cancelled, missing }, held, damaged }) {
  const counts = isOwner ? { failed, incomplete, cancelled, held, missing, damaged } : {};
  return Object.entries(counts).flatMap(([name, count]) =>
    count ? `${number(count)}\u00a0${name}` : [],
  );
}

function drawWorkers(workers) {
  const list = byId("workers");
  const items = workers.map((worker, index) => {
    const item = list.children[index] ?? fromTemplate("worker");
    item.dataset.state = worker.photo ? "busy" : "idle";
    item.classList.toggle("remote", Boolean(worker.helper));
    item.title = [worker.photo, worker.helper].filter(Boolean).join(" on ");
    item.style.setProperty("--step", Object.keys(STAGES).indexOf(worker.stage) + 1);
    const own = `${worker.helper ? "Remote" : "Worker"} ${index + 1}`;
    setText(item.querySelector(".name"), worker.photo ? nameOf(worker.photo) : own);
    setText(item.querySelector(".stage"), worker.photo ? stageLabel(worker) : "Idle");
    return item;
  });
  setChildren(list, items);
}
