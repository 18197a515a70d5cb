// The panel that opens over a view, for a kernel, an op, a module or a Python line.
import { button, drawnOnce, h, setChildren } from "./dom.js";
import { navigate } from "./history.js";
import { kernelPanel } from "./kernels.js";
import { totalPanel } from "./ops.js";
import { page, panelAddress, panelKinds, route } from "./route.js";

export const panel = h("dialog", { "aria-labelledby": "panel-title" });

const closePanel = () => navigate(panelAddress({ of: null }), false);
panel.addEventListener("cancel", closePanel);
panel.addEventListener("click", (event) => event.target === panel && closePanel());

/** Null if the address selects nothing that the run has. @param {Run | undefined} viewed */
export function panelContent(viewed) {
  const { runs } = page.content;
  const run = viewed ?? runs[Number(route().of)];
  const kind = panelKinds.find((each) => each in route());
  if (!run || !kind) return null;
  const key = route()[kind];
  return drawnOnce([runs.indexOf(run), kind, key], () => {
    const parts = kind === "kernel" ? kernelPanel(run, Number(key)) : totalPanel(run, kind, key);
    if (!parts) return null;
    const [title, ...rest] = parts;
    const origin =
      runs.length > 1 && h("p", { class: "faint" }, `${run.title}, over the whole profile`);
    const close = button({ class: "close", "aria-label": "Close" }, closePanel, "×");
    return h("div", {}, close, title, origin, rest);
  });
}

/** @param {HTMLElement} content */
export function openPanel(content) {
  setChildren(panel, content);
  if (!panel.open) panel.showModal();
  content.querySelector("button")?.focus();
  panel.scrollTo(0, 0);
}
