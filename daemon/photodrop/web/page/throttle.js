/**
 * Gives a function that asks for `work` to be run. Runs never overlap, and the last request is
 * never lost. After a run that took `spent` milliseconds, the next waits for `rest(spent)`.
 */
export function throttled(work, rest) {
  let isWanted = false;
  let isRunning = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        const started = performance.now();
        await work();
        await new Promise((resolve) => setTimeout(resolve, rest(performance.now() - started)));
      }
    } finally {
      isRunning = false;
    }
  };
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

export function onceAFrame(work) {
  let frame;
  return () => {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      work();
    });
  };
}
