import { byId } from "./dom.js";
import { parentOf } from "./paths.js";
import { reasonOf } from "./states.js";
import { clock, day, fileSize, moment, monthName, sentence } from "./words.js";

function textElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function dimensions({ width, height }) {
  const megapixels = (width * height) / 1e6;
  return `${width} × ${height}${megapixels >= 1 ? ` · ${megapixels.toFixed(1)} MP` : ""}`;
}

// The time on the camera's clock, not moved into the browser's time zone.
function cameraTime({ taken, taken_precision: precision }) {
  if (precision === "year") return taken.slice(0, 4);
  if (precision === "month") return monthName(taken.slice(0, 7));
  return (precision === "day" ? day : moment)(new Date(taken));
}

let shown = "";

export function drawFacts(photo) {
  const facts = photo?.facts ?? {};
  const rows = Object.entries({
    Taken: facts.taken && cameraTime(photo),
    Camera: facts.camera,
    Dimensions: facts.width && dimensions(facts),
    HDR: facts.hdr && "Has a gain map",
    Length: facts.duration && clock(facts.duration),
    Original:
      photo && [facts.format?.toUpperCase(), fileSize(photo.size)].filter(Boolean).join(" · "),
    Modified: photo && moment(new Date(photo.mtime * 1000)),
    Folder: photo && parentOf(photo.path),
    "Cannot be filed": photo?.held && sentence(reasonOf(photo)),
    Damaged: photo?.damaged && "The original has changed since it was filed.",
  }).filter(([, value]) => value);
  byId("facts").classList.toggle("empty", !rows.length);
  if (JSON.stringify(rows) === shown) return;
  shown = JSON.stringify(rows);
  const groups = rows.map(([name, value]) => {
    const group = document.createElement("div");
    group.append(textElement("dt", name), textElement("dd", value));
    return group;
  });
  byId("facts").replaceChildren(...groups);
}
