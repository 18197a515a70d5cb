// The page's data and the current view. The URL's fragment holds all navigation state, so that
// links and the browser's history work.

export const page = /** @type {Page} */ ({});

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The current address with these parameters changed. @param {Attributes} changes */
export function addressWith(changes) {
  const parts = new URLSearchParams(route());
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) parts.delete(key);
    else parts.set(key, String(value));
  }
  return `#${parts}`;
}

/** The address of another view of the same run. @param {string} view @param {Attributes} more */
export const viewAddress = (view, more = {}) =>
  addressWith({ kernel: null, line: null, family: null, view, ...more });
