import { get } from "./api.js";

const FIRST_WAIT = 250;
const LONGEST_WAIT = 4000;
const LONGEST_SILENCE = 25_000; // the daemon sends something every 10 seconds

/**
 * Calls the handler named after each server-sent event, and `lost` when the stream breaks or goes
 * silent. A hidden tab has no stream: that ends its claims, and frees one of the browser's six
 * connections.
 */
export function listen(handlers, lost) {
  let source;
  let timer;
  let wait = FIRST_WAIT;

  function after(milliseconds, work) {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  }

  function giveUp() {
    source.close();
    lost();
    after(wait, open);
    wait = Math.min(2 * wait, LONGEST_WAIT);
  }

  function open() {
    clearTimeout(timer);
    source?.close();
    if (document.hidden) return;
    source = new EventSource("api/events");
    after(LONGEST_SILENCE, giveUp);
    for (const [name, handle] of Object.entries({ ping() {}, ...handlers })) {
      source.addEventListener(name, (event) => {
        wait = FIRST_WAIT;
        after(LONGEST_SILENCE, giveUp);
        handle(JSON.parse(event.data));
      });
    }
    // EventSource gives up for good after an error status, such as a proxy's 502.
    source.addEventListener("error", () => {
      const wasRefused = source.readyState === EventSource.CLOSED;
      if (wasRefused) get("status").catch(() => {}); // if the token has changed, this asks for it
      giveUp();
    });
  }

  document.addEventListener("visibilitychange", open);
  addEventListener("online", open);
  open();
}
