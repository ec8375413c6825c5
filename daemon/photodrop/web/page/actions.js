// Steers the daemon, and says what came of it.

import { explain, post } from "./api.js";
import { byId } from "./dom.js";
import { debounced } from "./throttle.js";
import { photoCount, sentence } from "./words.js";

const PAST_TENSE = { prioritize: "prioritized", cancel: "cancelled", retry: "retried" };

const toast = byId("toast");
const hideSoon = debounced(() => toast.togglePopover(false), 4000);

function tell(text) {
  toast.togglePopover(false); // shown afresh, it goes above a dialog that has opened since
  toast.togglePopover(true);
  toast.textContent = sentence(text);
  hideSoon();
}

const tellFailure = (error) => tell(explain(error));

export function act(action, path) {
  const done = PAST_TENSE[action];
  post(action, { paths: [path] }).then(({ [done]: count }) => {
    tell(count ? `${done} ${photoCount(count)}` : `nothing more to ${action}`);
  }, tellFailure);
}

export function setPaused(isPaused) {
  post(isPaused ? "pause" : "resume").catch(tellFailure);
}
