const LEAST_SWIPE = 60;
const CONTROLS_HEIGHT = 80; // of a video, where a drag seeks

/** Calls `left`, `right` or `down` after a one-finger swipe. Meanwhile --dragged follows it. */
export function onSwipe(element, handlers) {
  let start = null;

  const travel = (event) => [event.clientX - start.clientX, event.clientY - start.clientY];

  function end() {
    start = null;
    element.style.removeProperty("--dragged");
  }

  element.addEventListener("pointerdown", (event) => {
    end(); // a second finger makes it a pinch
    const { target, offsetY } = event;
    const isOnControls = target.matches("video") && offsetY > target.clientHeight - CONTROLS_HEIGHT;
    if (event.isPrimary && event.pointerType !== "mouse" && !isOnControls) start = event;
  });
  element.addEventListener("pointermove", (event) => {
    if (!start) return;
    const [x, y] = travel(event);
    const dragged = Math.abs(x) > Math.abs(y) ? `${x}px 0` : `0 ${Math.max(0, y)}px`;
    element.style.setProperty("--dragged", dragged);
  });
  element.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [x, y] = travel(event);
    end();
    if (Math.abs(x) > Math.max(Math.abs(y), LEAST_SWIPE)) handlers[x < 0 ? "left" : "right"]();
    else if (y > 2 * LEAST_SWIPE) handlers.down();
  });
  element.addEventListener("pointercancel", end);

  // While zoomed in, one finger pans.
  visualViewport.addEventListener("resize", () => {
    element.classList.toggle("zoomed", visualViewport.scale > 1.01);
  });
}
