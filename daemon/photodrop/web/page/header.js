// The backlog, the workers, the warnings, and pause and resume.

import { setPaused } from "./actions.js";
import { byId, fromTemplate, setChildren, setIcon, setText } from "./dom.js";
import { nameOf } from "./paths.js";
import { STAGES, stageLabel } from "./states.js";
import { duration, number, photoCount, rate, sentence } from "./words.js";

const TROUBLES = {
  paused: { title: "Paused.", reason: "New photos are noticed, and wait until you resume." },
  disconnected: { title: "Not connected.", isGrave: true },
  drop_unreachable: { title: "The drop folder is offline.", isGrave: true },
  drop_emptied: { title: "Photos are offline.", isGrave: true },
  output_offline: { title: "The output folder is offline.", isGrave: true },
  output_unwritable: { title: "Renditions cannot be written.", isGrave: true },
  library_offline: { title: "The library is offline.", isGrave: true },
  library_unwritable: { title: "Photos cannot be filed.", isGrave: true },
  no_workers: { title: "Workers cannot start.", isGrave: true },
  low_space: { title: "The disk is nearly full.", isGrave: true },
  cluster_unreachable: { title: "No other machine is helping." },
  quiet_hours: { title: "Quiet hours." },
  unreadable_folders: { title: "Some folders cannot be read." },
  watch_refused: { title: "New photos may be noticed late." },
  blind_mount: { title: "New photos may be noticed late." },
};
const DISCONNECTED = { kind: "disconnected", reason: "This page carries on once photodrop is back." };

let shownTroubles = "";

export function drawHeader(status, isLost) {
  byId("pause").disabled = isLost || !status;
  drawWarnings(isLost ? [DISCONNECTED] : (status?.troubles ?? []));
  if (!status) return;
  drawSummary(status, isLost);
  drawWorkers(isLost ? [] : status.workers);
  byId("workers").classList.toggle("working", !isLost && !status.paused && status.backlog > 0);

  const isPausedByHand = status.troubles.some(({ kind }) => kind === "paused");
  const button = byId("pause");
  button.classList.toggle("primary", isPausedByHand);
  button.onclick = () => setPaused(!isPausedByHand);
  setIcon(button, isPausedByHand ? "play" : "pause");
  setText(button.querySelector("span"), isPausedByHand ? "Resume" : "Pause");
}

function drawSummary(status, isLost) {
  const { backlog, photos } = status;
  setText(byId("backlog"), backlog ? `${photoCount(backlog)} waiting` : "Nothing waiting");
  setText(byId("pace"), isLost ? "Reconnecting…" : paceOf(status));
  const total = photos.done + backlog;
  Object.assign(byId("progress"), { hidden: !backlog, max: total || 1, value: photos.done });
}

function paceOf(status) {
  const { done, failed } = status.photos;
  if (status.paused) return "Paused";
  if (!status.backlog || status.seconds_left === null) {
    return `${number(done)} ready${failed ? ` · ${number(failed)} failed` : ""}`;
  }
  return `${rate(status.rate)} · about ${duration(status.seconds_left)} left`;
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

function drawWarnings(troubles) {
  // A screen reader would read them out again at every redraw.
  if (JSON.stringify(troubles) === shownTroubles) return;
  shownTroubles = JSON.stringify(troubles);
  const warnings = troubles.map((trouble) => {
    const { title, reason, isGrave } = { ...trouble, ...TROUBLES[trouble.kind] };
    const warning = fromTemplate("warning");
    warning.classList.toggle("grave", Boolean(isGrave));
    setText(warning.querySelector("b"), title);
    setText(warning.querySelector(".reason"), sentence(reason));
    return warning;
  });
  byId("warnings").replaceChildren(...warnings);
}
