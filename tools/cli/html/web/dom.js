// Making elements. Text only ever becomes text nodes: the page's policy forbids parsing markup.

/**
 * An attribute named "--x" sets that CSS variable, since the policy forbids `style`.
 * @template {HTMLElement | SVGElement} Made
 * @param {Made} made @param {Attributes} attributes @param {Child[]} children
 */
function furnish(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("--")) made.style.setProperty(name, String(value));
    else made.setAttribute(name, String(value));
  }
  return fill(made, children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function fill(parent, ...children) {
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
  return furnish(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return furnish(made, attributes, children);
}

/** @param {Attributes} attributes @param {() => void} act @param {Child[]} children */
export function button(attributes, act, ...children) {
  const made = h("button", { type: "button", ...attributes }, children);
  made.addEventListener("click", act);
  return made;
}
