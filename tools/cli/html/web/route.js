// The page's data and the current view. The URL's fragment holds all navigation state, so that
// links and the browser's history work.

export const page = /** @type {Page} */ ({});

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address `from` with these parameters changed. @param {Attributes} changes */
export function addressWith(changes, from = route()) {
  const parts = new URLSearchParams(from);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) parts.delete(key);
    else parts.set(key, String(value));
  }
  return `#${parts}`;
}

/** The address of a view of the same run. Over a diff, `of` is the run that the panel shows.
 * @param {string} view @param {Attributes} more */
export const viewAddress = (view, more = {}) =>
  addressWith({ run: route().of ?? route().run, view, ...more }, {});

/** The parameters that open the panel. @type {("kernel" | Grouping)[]} */
export const panelKinds = ["kernel", "op", "shape", "module", "class", "python"];

/** The current view with the panel that `opened` selects, or with none. @param {Attributes} opened */
export const panelAddress = (opened) =>
  addressWith({ ...Object.fromEntries(panelKinds.map((kind) => [kind, null])), ...opened });

/** Calls `update` now, and whenever the address changes while `element` is in the page.
 * @template {Element} Follower @param {Follower} element @param {() => void} update */
export function followRoute(element, update) {
  element.setAttribute("data-follows", "");
  element.addEventListener("route", update);
  update();
  return element;
}

export function notifyFollowers() {
  for (const element of document.querySelectorAll("[data-follows]")) {
    element.dispatchEvent(new Event("route"));
  }
}

/** Makes `link` open a panel, and keep the rest of the address as it is at that time.
 * @template {Element} Link @param {Link} link @param {Attributes} opened */
export const opensPanel = (link, opened) =>
  followRoute(link, () => link.setAttribute("href", panelAddress(opened)));
