// Follows the page's links, and restores the scroll positions and the focus on Back and Forward.

/** By the `history.state` of each entry that the user has left. @type {Map<number, () => void>} */
const restorers = new Map();
let currentEntry = 0;

/** @type {(scrolls: boolean) => void} */
let showAddress;

function savePositions() {
  const focused = document.activeElement;
  const saved = [...document.querySelectorAll("html, dialog, .scrolls")].map((element) => ({
    element,
    left: element.scrollLeft,
    top: element.scrollTop,
  }));
  restorers.set(currentEntry, () => {
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    for (const { element, left, top } of saved) element.scrollTo(left, top);
  });
}

function enterEntry(scrolls = true) {
  savePositions();
  // Random, because the entries from before a reload keep their numbers.
  if (history.state === null) history.replaceState(Math.random(), "");
  currentEntry = history.state;
  const restore = restorers.get(currentEntry);
  showAddress(scrolls && !restore);
  restore?.();
}

/** Unlike setting `location.hash`, this also works for the current address.
 * @param {string} address */
export function navigate(address, scrolls = true) {
  history[address === location.hash ? "replaceState" : "pushState"](null, "", address);
  enterEntry(scrolls);
}

/** Changes the address without adding an entry to the history. @param {string} address */
export function replaceAddress(address) {
  history.replaceState(history.state, "", address);
  showAddress(false);
}

/** @param {typeof showAddress} show Its argument is whether to scroll to what the address selects. */
export function startNavigation(show) {
  showAddress = show;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => enterEntry());
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(link.getAttribute("href") ?? "");
  });
  enterEntry();
}
