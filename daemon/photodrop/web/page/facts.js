import { byId } from "./dom.js";
import { parentOf } from "./paths.js";
import { clock, fileSize, moment, sentence } from "./words.js";

function textElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function dimensions({ width, height }) {
  const megapixels = (width * height) / 1e6;
  return `${width} × ${height}${megapixels >= 1 ? ` · ${megapixels.toFixed(1)} MP` : ""}`;
}

// The time on the camera's clock, not moved into the browser's time zone.
const cameraTime = (taken) => moment(new Date(taken.slice(0, "2000-01-01T00:00:00".length)));

let shown = "";

export function drawFacts(photo, facts = {}) {
  const rows = Object.entries({
    Taken: facts.taken && cameraTime(facts.taken),
    Camera: facts.camera,
    Dimensions: facts.width && dimensions(facts),
    HDR: facts.hdr && "Has a gain map",
    Length: facts.duration && clock(facts.duration),
    File: photo && [facts.format?.toUpperCase(), fileSize(photo.size)].filter(Boolean).join(" · "),
    Modified: photo && moment(new Date(photo.mtime * 1000)),
    Folder: photo && parentOf(photo.path),
    "Held in the inbox": sentence(photo?.held),
  }).filter(([, value]) => value);
  if (JSON.stringify(rows) === shown) return;
  shown = JSON.stringify(rows);
  const groups = rows.map(([name, value]) => {
    const group = document.createElement("div");
    group.append(textElement("dt", name), textElement("dd", value));
    return group;
  });
  byId("facts").replaceChildren(...groups);
}
