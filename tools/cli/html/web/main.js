// Decompresses the data, and shows the view that the URL's fragment selects.
import { compareView } from "./compare.js";
import { button, h, setChildren } from "./dom.js";
import { kernelPanel, kernelsView } from "./kernels.js";
import { counted, grouped } from "./numbers.js";
import { overviewView, planLength, planView } from "./overview.js";
import { warningList } from "./parts.js";
import { ranksView } from "./ranks.js";
import { rooflineView } from "./roofline.js";
import { addressWith, page, route, viewAddress } from "./route.js";
import { sourceView } from "./source.js";

/** @type {{title: string, draw: (run: Run) => Child, applies: (run: Run) => unknown}[]} */
const views = [
  { title: "Overview", draw: overviewView, applies: () => true },
  { title: "Plan", draw: planView, applies: planLength },
  { title: "Kernels", draw: kernelsView, applies: (run) => run.kernels.length },
  { title: "Source", draw: sourceView, applies: (run) => run.lines.length },
  { title: "Roofline", draw: rooflineView, applies: (run) => run.roofline.length },
  { title: "Ranks", draw: ranksView, applies: (run) => run.balance },
];

/** @type {Record<string, string>} */
const sourceNames = {
  counters: "Counts only",
  emulator: "Emulated on the CPU",
  kineto: "PyTorch trace",
  nsys: "Nsight Systems",
  ncu: "Nsight Compute",
  jax: "JAX trace",
  proton: "Proton",
  merged: "Merged",
};

const banner = h("header", { class: "banner" });
const main = h("main", { tabindex: -1 });
const panel = h("dialog", { "aria-labelledby": "panel-title" });

/** @returns {Promise<Page>} */
function unpack() {
  const encoded = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(encoded.length);
  for (let at = 0; at < bytes.length; ++at) bytes[at] = encoded.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

/** @param {string} label @param {[string, string, boolean][]} links Title, address, is current. */
function tabs(label, links) {
  const drawn = links.map(([title, href, isCurrent]) =>
    h("a", { href, "aria-current": isCurrent && "page" }, title),
  );
  return links.length > 1 && h("nav", { class: label.toLowerCase(), "aria-label": label }, drawn);
}

/** @param {Run | undefined} run @param {Child} viewTabs */
function drawBanner(run, viewTabs) {
  const { runs, stacks, diff } = page.content;
  const comparisonTitle = diff ? "Diff" : "Comparison";
  const ranks = run?.ranks ?? [];
  const about = run
    ? [
        run.model && run.title,
        run.gpu,
        run.input,
        ranks.length < 2 && sourceNames[run.source],
        ranks.length === 1 ? `rank ${ranks[0]}` : ranks.length > 1 && counted(ranks.length, "rank"),
      ]
    : [counted(stacks?.bars.length ?? 0, "run"), "figures are per iteration"];
  /** @type {[string, string, boolean][]} */
  const files = runs.map((each, at) => [each.title, `#run=${at}`, each === run]);
  setChildren(
    banner,
    h(
      "div",
      { class: "titles" },
      h("span", { class: "brand" }, "autokernel"),
      h("h1", {}, run ? run.model || run.title : comparisonTitle),
      h("p", { class: "faint" }, about.filter(Boolean).join(" · ")),
      button(
        { class: "theme", title: "Light or dark", "aria-label": "Light or dark" },
        switchTheme,
      ),
    ),
    stacks && tabs("Files", [[comparisonTitle, "#run=all", !run], ...files]),
    viewTabs,
  );
}

/** @param {Run | undefined} run */
function drawView(run) {
  const { stacks, diff, warnings } = page.content;
  if (!run) {
    drawBanner(run, null);
    setChildren(main, stacks && compareView(stacks, diff, warningList(warnings)));
    return;
  }
  const available = views.filter((view) => view.applies(run));
  const current = available.find((view) => view.title.toLowerCase() === route().view) ?? views[0];
  /** @type {[string, string, boolean][]} */
  const links = available.map((view) => [
    view.title,
    viewAddress(view.title.toLowerCase()),
    view === current,
  ]);
  drawBanner(run, tabs("Views", links));
  setChildren(main, warningList(run.warnings, current === views[0] ? 2 : 0), current.draw(run));
}

/** Never empty, because an empty fragment scrolls to the top. */
const addressBehindPanel = () => addressWith({ kernel: null, view: route().view ?? "overview" });

/** The address of the current view. Opening or closing the panel does not redraw the view. */
let drawnAddress = "";

function showRoute() {
  const { runs, stacks } = page.content;
  const run = runs[stacks ? Number(route().run) : 0];
  const kernel = Number(route().kernel);
  const hasPanel = Boolean(run?.kernels[kernel]);
  if (!hasPanel) panel.close();
  const address = addressBehindPanel();
  if (address !== drawnAddress) {
    const isFirst = drawnAddress === "";
    drawnAddress = address;
    drawView(run);
    const chosen = main.querySelector("[data-chosen]");
    if (chosen instanceof HTMLElement) {
      chosen.focus({ preventScroll: true });
      chosen.scrollIntoView({ block: "start" });
    } else if (!isFirst) {
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }
  if (!hasPanel) return;
  const close = button({ class: "close", "aria-label": "Close" }, closePanel, "×");
  setChildren(panel, h("div", {}, close, kernelPanel(run, kernel)));
  if (!panel.open) panel.showModal();
}

function closePanel() {
  panel.close();
  location.hash = addressBehindPanel();
}

Object.assign(page, await unpack());
const cut = page.names_cut_at;
const cutNote =
  cut !== null &&
  ` · Names are truncated to ${grouped(cut)} characters; the profile has the full names`;
setChildren(
  document.body,
  banner,
  main,
  h("footer", { class: "faint" }, `autokernel ${page.version}`, cutNote),
  panel,
);
panel.addEventListener("cancel", closePanel);
panel.addEventListener("click", (event) => event.target === panel && closePanel());
addEventListener("hashchange", showRoute);
showRoute();
