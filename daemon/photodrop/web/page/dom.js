export const byId = (id) => document.getElementById(id);

export const fromTemplate = (name) =>
  byId(`${name}-template`).content.firstElementChild.cloneNode(true);

/** Hides an element that has nothing to say. Unchanged text is left alone, and stays selected. */
export function setText(element, text) {
  element.hidden = !text;
  if (element.textContent !== (text || "")) element.textContent = text || "";
}

export function setIcon(parent, name) {
  const use = parent.querySelector("use");
  const href = `#${name}-icon`;
  if (use.getAttribute("href") !== href) use.setAttribute("href", href);
}

/** Like replaceChildren, but a child that stays is not moved, and so keeps the focus. */
export function setChildren(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** On a phone, either way up. The stylesheets have the same condition. */
export const isCompact = () => matchMedia("(width < 760px), (height < 500px)").matches;

export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
