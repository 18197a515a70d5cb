// The page's data, and where in it the reader is. The place is all in the address, so that links
// and the browser's history work.

export const page = /** @type {Page} */ ({});

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address with these parts changed. @param {Attributes} changes */
export function changed(changes) {
  const parts = new URLSearchParams(route());
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) parts.delete(key);
    else parts.set(key, String(value));
  }
  return `#${parts}`;
}

/** The address of another view of the same run. @param {string} view @param {Attributes} more */
export const viewAddress = (view, more = {}) =>
  changed({ kernel: null, line: null, family: null, view, ...more });
