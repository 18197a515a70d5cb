// Creates elements. Strings become text nodes: the Content-Security-Policy forbids parsing markup.

/**
 * An attribute named "--x" sets that CSS variable, since the policy forbids `style`.
 * @template {HTMLElement | SVGElement} Created
 * @param {Created} element @param {Attributes} attributes @param {Child[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  return setChildren(element, children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function setChildren(parent, ...children) {
  parent.replaceChildren();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) parent.append(child);
  };
  add(children);
  return parent;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populate(element, attributes, children);
}

/** @param {Attributes} attributes @param {() => void} onClick @param {Child[]} children */
export function button(attributes, onClick, ...children) {
  const element = h("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", onClick);
  return element;
}

/** @type {Map<string, unknown>} */
const drawnByKey = new Map();

/** Returns the same elements each time for a key, so they keep their search, order and open rows.
 * @template Drawn @param {unknown[]} key @param {() => Drawn} draw */
export function drawnOnce(key, draw) {
  const text = JSON.stringify(key);
  if (!drawnByKey.has(text)) drawnByKey.set(text, draw());
  return /** @type {Drawn} */ (drawnByKey.get(text));
}
