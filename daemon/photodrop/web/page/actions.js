// Steers the daemon, and says what came of it.

import { explain, post } from "./api.js";
import { hasOffer, tell } from "./toast.js";
import { photoCount } from "./words.js";

export const tellFailure = (error) => tell(explain(error));

export function prioritize(path) {
  post("prioritize", { paths: [path] }).then(({ prioritized }) => {
    tell(prioritized ? `prioritized ${photoCount(prioritized)}` : "nothing is waiting there");
  }, tellFailure);
}

/** The mark lets Undo bring back these photos, and none that were cancelled earlier. */
export function cancel(path) {
  const request = { paths: [path], mark: 1 + Math.floor(Math.random() * 2 ** 48) };
  const take = () =>
    post("uncancel", request).then(({ uncancelled }) => {
      tell(`${photoCount(uncancelled)} waiting again`);
    }, tellFailure);
  post("cancel", request).then(({ cancelled }) => {
    if (cancelled) tell(`cancelled ${photoCount(cancelled)}`, { label: "Undo", take });
    else if (!hasOffer()) tell("nothing is waiting there"); // or a second press would cost the Undo
  }, tellFailure);
}

/**
 * Takes only the photos of one state. With none, the daemon also takes a damaged original for
 * good and imports a deleted one again, so that is for a single held file alone.
 */
export function retry(path, state) {
  post("retry", { paths: [path], state }).then(({ retried }) => {
    tell(retried ? `retried ${photoCount(retried)}` : "nothing more to retry");
  }, tellFailure);
}

export const retryPhoto = ({ path, state }) =>
  retry(path, ["failed", "cancelled"].includes(state) ? state : undefined);

export function setPaused(isPaused) {
  post(isPaused ? "pause" : "resume").catch(tellFailure);
}
