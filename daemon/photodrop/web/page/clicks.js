// The second half of a double click presses nothing. The first may have put another control under
// the pointer, and pressing Cancel or Download once more would take back what the first has done.

const DOUBLE_TAP_TIME = 350;
const DOUBLE_TAP_REACH = 24;

const controlAt = (target) => target.closest?.("a, button") ?? null;

export function guardDoubleClicks() {
  let first = {};

  // Not every browser counts taps in `detail`. For a key, it is 0.
  const isSecond = ({ detail, clientX, clientY }) =>
    detail >= 2 ||
    (detail === 1 &&
      matchMedia("(pointer: coarse)").matches &&
      performance.now() - first.time < DOUBLE_TAP_TIME &&
      Math.hypot(clientX - first.x, clientY - first.y) < DOUBLE_TAP_REACH);

  const onClick = (event) => {
    const control = controlAt(event.target);
    if (!isSecond(event)) {
      first = { control, time: performance.now(), x: event.clientX, y: event.clientY };
      return;
    }
    // Such a control, like "Next photo", is meant to be pressed again and again.
    const isRepeated = control === first.control && control?.hasAttribute("data-repeats");
    if (isRepeated || !(control || first.control)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  // Pressing would take the focus from where the first click has put it.
  const onPress = (event) => {
    if (isSecond(event) && first.control && controlAt(event.target) !== first.control) {
      event.preventDefault();
    }
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("mousedown", onPress, { capture: true });
}
