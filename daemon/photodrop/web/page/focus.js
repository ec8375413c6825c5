// Many controls go once they have been used. The keyboard should not have to start over then.

let focused = null;

addEventListener("focusin", ({ target }) => (focused = target));

/** True once after the element with the focus has been hidden or removed. */
export function hasLostFocus() {
  if (!focused || focused.checkVisibility()) return false;
  const isLost = [focused, document.body].includes(document.activeElement);
  focused = null;
  return isLost;
}
