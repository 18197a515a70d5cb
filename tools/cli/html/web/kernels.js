// The kernel ranking, and the panel with the details of one kernel.
import { h } from "./dom.js";
import { hotLines } from "./hot_lines.js";
import { byteSize, counted, duration, grouped, percent } from "./numbers.js";
import { hasOps, innermostTable } from "./ops.js";
import {
  card,
  definitionList,
  histogram,
  kernelLink,
  lineLink,
  linesOf,
  meter,
  panelPart,
  swatch,
} from "./parts.js";
import { findingList } from "./plan.js";
import { page, route, viewAddress } from "./route.js";
import { idleColumn, numeric, shareColumn, table } from "./table.js";
import { explains } from "./totals.js";

/** @param {Run} run */
export function kernelsView(run) {
  const { family, other } = route();
  /** @param {Kernel} kernel */
  const isListed = (kernel) =>
    other
      ? !run.stacks.labels.includes(kernel.family)
      : (family ?? kernel.family) === kernel.family;
  const rows = run.kernels.map((kernel, at) => ({ ...kernel, at })).filter(isListed);
  const operators = run.kernels.map(() => new Set());
  for (const { kernel, ops } of run.splits) {
    for (const op of ops.slice(-1)) operators[kernel].add(page.names[run.ops[op].operator]);
  }
  const isTimed = run.total_ns !== null;
  const hasCounts = run.lines.length > 0;
  const list = table(
    rows,
    [
      { title: "#", cell: (row) => grouped(row.at + 1), style: "number faint minor" },
      { title: "Kernel", cell: (row) => kernelLink(run, row.at), key: (row) => row.label },
      { title: "Type", cell: (row) => row.type, key: (row) => row.type, style: "faint minor" },
      isTimed && numeric("Time", (row) => row.total_ns, duration),
      isTimed && shareColumn((row) => row.total_ns, run.total_ns),
      numeric("Calls", (row) => row.calls, grouped),
      isTimed && numeric("Median", (row) => row.median_ns, duration, "minor"),
      isTimed && numeric("p99", (row) => row.p99_ns, duration, "minor"),
      !isTimed && hasCounts && numeric("Elements", (row) => row.elements, grouped),
      !isTimed && hasCounts && numeric("Loop trips", (row) => row.trips, grouped, "minor"),
      hasCounts &&
        numeric(
          "Masked off",
          (row) => (row.elements > 0 ? row.idle / row.elements : null),
          (part, row) => meter(part, percent(row.idle, row.elements), "hot"),
        ),
    ],
    {
      searchText: (row) =>
        [row.label, row.family, row.type, page.names[row.name], ...operators[row.at]].join(" "),
      hint: "Search labels, types, full names and ops",
      first: page.content.top,
      sortedBy: isTimed ? "Time" : "Elements",
    },
  );
  const note =
    family === undefined && !other
      ? "Totals over the whole profile. Click a label for that kernel's details."
      : [
          other ? 'Only the kernels under "other". ' : `Only the kernels labelled ${family}. `,
          h("a", { href: viewAddress("kernels") }, "Show all"),
        ];
  return card("ranking", "Kernel ranking", note, list);
}

/** @param {Kernel} kernel */
function timesPart({ durations, min_ns, median_ns, p99_ns, max_ns }) {
  if (min_ns === null && median_ns === null) return null;
  const figures = definitionList("figures small", [
    ["Min", duration(min_ns)],
    ["Median", duration(median_ns)],
    ["p99", duration(p99_ns)],
    ["Max", duration(max_ns)],
  ]);
  if (!durations || durations.calls.length < 2) return figures;
  const { low_ns, high_ns, calls } = durations;
  /** @param {number} column */
  const edge = (column) =>
    duration((low_ns + 1) * ((high_ns + 1) / (low_ns + 1)) ** (column / calls.length) - 1);
  const columns = calls.map((count, at) => ({
    count,
    tip: `${edge(at)} to ${edge(at + 1)}: ${counted(count, "call")}`,
  }));
  const axis = [edge(0), "calls by duration, log scale", edge(calls.length)];
  const ends = axis.map((text) => h("span", {}, text));
  return [figures, histogram(columns, "large"), h("p", { class: "ends faint" }, ends)];
}

/** @param {Kernel} kernel */
function setupsPart({ setups }) {
  if (setups.length === 0) return null;
  const hasLaunchCounts = setups[0].blocks !== null;
  return table(setups, [
    hasLaunchCounts && numeric("Blocks", (setup) => setup.blocks, grouped),
    numeric("Threads", (setup) => setup.block_threads, grouped),
    numeric("Registers", (setup) => setup.registers, grouped),
    numeric("Shared", (setup) => setup.shared_bytes, byteSize),
    hasLaunchCounts && numeric("Calls", (setup) => setup.calls, grouped),
    setups.some((setup) => setup.occupancy) && {
      title: "Warps on an SM",
      cell: (setup) => setup.occupancy || "–",
    },
  ]);
}

/** @param {Run} run @param {number} kernel */
function linesPart(run, kernel) {
  const rows = linesOf(run, kernel);
  if (rows.length === 0) return null;
  return table(rows, [
    { title: "Line", cell: (row) => lineLink(run, row.at) },
    { title: "Counted", cell: (row) => h("span", { class: "op" }, row.line.macro) },
    idleColumn("Idle lanes", (row) => row.line),
  ]);
}

/** Null if the run has no such kernel. @param {Run} run @param {number} at */
export function kernelPanel(run, at) {
  const kernel = run.kernels[at];
  if (!kernel) return null;
  const { spread } = kernel;
  const splits = run.splits.filter((split) => split.kernel === at);
  const isExplained = explains(run, splits);
  return [
    h("h2", { id: "panel-title", class: "name" }, swatch(run.stacks, kernel.family), kernel.label),
    definitionList("figures small", [
      ["Time", kernel.total_ns !== null && duration(kernel.total_ns)],
      ["Share", kernel.total_ns !== null && percent(kernel.total_ns, run.total_ns)],
      ["Calls", grouped(kernel.calls)],
      ["Type", kernel.type],
    ]),
    panelPart("Full name", h("pre", { id: "full-name", tabindex: 0 }, page.names[kernel.name])),
    panelPart(
      "Findings",
      findingList(run, (finding) => finding.kernel === at || isExplained(finding)),
    ),
    panelPart("Not counted", kernel.not_counted && h("p", {}, `Because ${kernel.not_counted}.`)),
    panelPart("Hot lines", hotLines(run, at)),
    panelPart("Masks and loops", linesPart(run, at)),
    panelPart("Spread of times", timesPart(kernel)),
    panelPart("Launch shape", setupsPart(kernel)),
    panelPart("Launched by", hasOps(run) && innermostTable(run, "shape", splits)),
    panelPart("Innermost modules", innermostTable(run, "module", splits)),
    panelPart("Python lines", innermostTable(run, "python", splits)),
    panelPart(
      "Across ranks",
      spread &&
        definitionList("figures small", [
          ["Min", duration(spread.least_ns)],
          ["Median", duration(spread.median_ns)],
          ["Max", duration(spread.most_ns)],
          ["Slowest", spread.most_ns > spread.least_ns && `rank ${spread.slowest}`],
        ]),
    ),
  ];
}
