// A click can put another control under the pointer. A double click must not press that one too.

const controlAt = (target) => target.closest?.("a, button") ?? null;

export function guardDoubleClicks() {
  let first = {};
  const onClick = (event) => {
    const control = controlAt(event.target);
    const label = control?.textContent; // Pause turns into Resume, and is then another control
    if (event.detail < 2) first = { control, label };
    else if (control && (control !== first.control || label !== first.label)) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  // Pressing would take the focus from where the first click has put it.
  const onPress = (event) => {
    if (event.detail >= 2 && first.control && controlAt(event.target) !== first.control) {
      event.preventDefault();
    }
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("mousedown", onPress, { capture: true });
}
