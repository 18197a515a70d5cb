// Decompresses the data, and shows the view that the URL's fragment selects.
import { compareView, perIterationNote } from "./compare.js";
import { button, drawnOnce, h, setChildren } from "./dom.js";
import { startNavigation } from "./history.js";
import { kernelsView } from "./kernels.js";
import { counted, grouped } from "./numbers.js";
import { hasOps, moduleGroupings, modulesView, opsView } from "./ops.js";
import { overviewView } from "./overview.js";
import { openPanel, panel, panelContent } from "./panel.js";
import { tabs, warningList } from "./parts.js";
import { planLength, planView } from "./plan.js";
import { ranksView } from "./ranks.js";
import { ratedPoints, rooflineView } from "./roofline.js";
import { notifyFollowers, page, route, viewAddress } from "./route.js";
import { showChosenLine, sourceView } from "./source.js";

/** @type {{title: string, draw: (run: Run) => Child, applies: (run: Run) => unknown}[]} */
const views = [
  { title: "Overview", draw: overviewView, applies: () => true },
  { title: "Plan", draw: planView, applies: planLength },
  { title: "Ops", draw: opsView, applies: hasOps },
  { title: "Modules", draw: modulesView, applies: (run) => moduleGroupings(run).length },
  { title: "Kernels", draw: kernelsView, applies: (run) => run.kernels.length },
  { title: "Source", draw: sourceView, applies: (run) => run.lines.length },
  { title: "Roofline", draw: rooflineView, applies: (run) => ratedPoints(run).length },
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
    : [counted(stacks?.bars.length ?? 0, "run"), perIterationNote()];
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

/** @type {Child} */
let shownView = null;

/** Returns whether the view has changed. @param {Run | undefined} run */
function showView(run) {
  const { runs, stacks, diff, warnings } = page.content;
  const { view, by, family, other } = route();
  const available = views.filter((each) => run && each.applies(run));
  const current = available.find((each) => each.title.toLowerCase() === view) ?? views[0];
  const content = run
    ? drawnOnce([runs.indexOf(run), current.title, by, family, other], () => [
        warningList(run.warnings, current === views[0] ? 2 : 0),
        current.draw(run),
      ])
    : drawnOnce([], () => stacks && compareView(stacks, diff, warningList(warnings)));
  if (content === shownView) return false;
  shownView = content;
  /** @type {[string, string, boolean][]} */
  const links = available.map((each) => [
    each.title,
    viewAddress(each.title.toLowerCase()),
    each === current,
  ]);
  drawBanner(run, tabs("Views", links));
  setChildren(main, content);
  return true;
}

/** @param {boolean} scrolls */
function showRoute(scrolls) {
  const { runs, stacks } = page.content;
  const run = runs[stacks ? Number(route().run) : 0];
  const inPanel = panelContent(run);
  const isFirst = shownView === null;
  if (!inPanel) panel.close();
  const hasChanged = showView(run);
  if (hasChanged && !isFirst) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  if (scrolls && (hasChanged || !inPanel)) showChosenLine();
  if (inPanel) openPanel(inPanel);
  notifyFollowers();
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
startNavigation(showRoute);
