import { get } from "./api.js";

const FIRST_WAIT = 250;
const LONGEST_WAIT = 4000;

/**
 * Calls the handler named after each server-sent event, and `lost` when the stream breaks.
 * A hidden tab has no stream: that ends its claims, and frees one of the browser's six connections.
 */
export function listen(handlers, lost) {
  let source;
  let timer;
  let wait = FIRST_WAIT;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  function open() {
    close();
    if (document.hidden) return;
    source = new EventSource("api/events");
    for (const [name, handle] of Object.entries(handlers)) {
      source.addEventListener(name, (event) => handle(JSON.parse(event.data)));
    }
    source.addEventListener("hello", () => (wait = FIRST_WAIT));
    // EventSource gives up for good after an error status, such as a proxy's 502.
    source.addEventListener("error", () => {
      const wasRefused = source.readyState === EventSource.CLOSED;
      close();
      lost();
      if (wasRefused) get("status").catch(() => {}); // if the token has changed, this asks for it
      timer = setTimeout(open, wait);
      wait = Math.min(2 * wait, LONGEST_WAIT);
    });
  }

  document.addEventListener("visibilitychange", open);
  addEventListener("online", open);
  open();
}
