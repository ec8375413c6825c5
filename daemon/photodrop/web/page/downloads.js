// Offers the open photo, or a folder or a month as a zip, and says which size each download is.

import { view } from "./address.js";
import { explain, get, urlOf } from "./api.js";
import { byId, fromTemplate, setText } from "./dom.js";
import { bySize, copyRendition, largeRendition, pictureUrl, sizeWithin } from "./renditions.js";
import { counted, fileSize, formatName, photoCount, sentence } from "./words.js";

const dialog = byId("downloads");
let status = null;
let aborter = new AbortController();

export function offerRenditionsOf(latest) {
  status = latest;
}

/** For the viewer. `still` is the photo's slide, which has a `src` once there is a picture. */
export function drawDownloadLink(photo, still) {
  const link = byId("download");
  link.hidden = !still.src;
  if (!still.src) return;
  const copy = photo.kind === "video" && copyRendition(status);
  const name = copy || largeRendition(status);
  const spec = copy ? status.video_renditions[name] : status.renditions[name];
  const { width, height } = copy ? sizeWithin(photo.facts, spec) : still;
  link.href = pictureUrl(photo, name);
  setText(link.querySelector("span"), `${width} × ${height}`);
  link.ariaLabel = `Download as ${formatName(spec.format)}, ${width} × ${height} pixels`;
  link.title = `${link.ariaLabel} (D)`;
}

/** `dates` narrows the open folder down to `since` and `until`. */
export async function offerDownload(title, dates = {}) {
  const [note, list] = [dialog.querySelector("p"), dialog.querySelector("ul")];
  const chosen = { folder: view.folder, ...dates };
  aborter.abort();
  const { signal } = (aborter = new AbortController());
  setText(dialog.querySelector("h2"), `Download ${title}`);
  setText(note, "Counting…");
  list.replaceChildren();
  dialog.showModal();
  try {
    const found = await get("downloads", { ...chosen, state: "done,pending", live: "0" }, signal);
    const offers = offersFor(found);
    setText(note, summaryOf(found));
    list.replaceChildren(...offers.map((offer) => drawOffer(offer, found.made, chosen)));
  } catch (error) {
    if (!signal.aborted) setText(note, sentence(explain(error)));
  }
}

function summaryOf({ count, videos }) {
  if (!count) return "There are no photos here.";
  const kinds = [
    count > videos && photoCount(count - videos),
    videos && counted(videos, "video"),
  ].filter(Boolean);
  const stills = videos ? " Among the pictures, a video is one frame." : "";
  return `${kinds.join(" and ")}, as a zip. These are copies, and not the originals.${stills}`;
}

function offersFor({ count, videos }) {
  const pictures = count ? bySize(status).reverse() : [];
  const offers = pictures.map(([name, spec]) => ({ name, spec, count, kind: "Pictures" }));
  const name = videos && copyRendition(status);
  if (name)
    offers.push({ name, spec: status.video_renditions[name], count: videos, kind: "Videos" });
  return offers;
}

function drawOffer({ name, spec, count, kind }, made, chosen) {
  const item = fromTemplate("download");
  const link = item.querySelector("a");
  const [width, height] = spec.size;
  const pixels = width === height && !spec.square ? width : `${width} × ${height}`;
  // What is yet to be made is taken to be as large as the rest.
  const bytes = made[name] && (made[name].bytes * count) / made[name].count;
  const isMade = made[name]?.count >= count;
  const details = [name, formatName(spec.format), !isMade && "not all made yet"];
  setText(item.querySelector("b"), `${kind} up to ${pixels} px`);
  setText(item.querySelector("small"), details.filter(Boolean).join(" · "));
  setText(item.querySelector(".count"), bytes && `about ${fileSize(Math.round(bytes))}`);
  link.href = urlOf("export", { ...chosen, rendition: name });
  link.onclick = () => dialog.close();
  return item;
}

export const closeDownloads = () => dialog.close();

dialog.querySelector("button").onclick = closeDownloads;
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close()); // beside it
