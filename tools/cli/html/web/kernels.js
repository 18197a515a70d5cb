// The kernel ranking, and the panel with the details of one kernel.
import { h } from "./dom.js";
import { byteSize, counted, duration, grouped, percent } from "./numbers.js";
import { findingsAt } from "./overview.js";
import {
  card,
  definitionList,
  histogram,
  kernelLink,
  lineLink,
  linesOf,
  meter,
  swatch,
} from "./parts.js";
import { page, route, viewAddress } from "./route.js";
import { idleColumn, numeric, shareColumn, table } from "./table.js";

/** @param {Run} run */
export function kernelsView(run) {
  const { family } = route();
  const rows = run.kernels
    .map((kernel, at) => ({ ...kernel, at }))
    .filter((kernel) => family === undefined || kernel.family === family);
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
      searchText: (row) => `${row.label} ${row.family} ${row.type} ${page.names[row.name]}`,
      hint: "Search labels, types and full names",
      first: page.content.top,
      sortedBy: isTimed ? "Time" : "Elements",
    },
  );
  const note =
    family === undefined
      ? "Totals over the whole profile. Click a label for that kernel's details."
      : [
          `Only the kernels labelled ${family}. `,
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

/** @param {Run} run @param {number} at */
function opsPart({ frames, total_ns, kernels }, at) {
  /** @param {number} frame */
  const opOf = (frame) => {
    const { kind, subject, parent } = frames[frame];
    if (kind === "root") return "(outside any op)";
    const name = page.names[subject];
    return kind === "shape" ? `${page.names[frames[parent].subject]}[${name}]` : name;
  };
  /** @type {Map<string, {op: string, time: number, calls: number}>} */
  const sums = new Map();
  for (const frame of frames) {
    if (frame.kind !== "kernel" || frame.subject !== at) continue;
    const op = opOf(frame.parent);
    const { time = 0, calls = 0 } = sums.get(op) ?? {};
    sums.set(op, { op, time: time + frame.total_ns, calls: calls + frame.calls });
  }
  if (!frames.some((frame) => frame.kind === "op")) return null;
  const rows = [...sums.values()].sort((a, b) => b.time - a.time || b.calls - a.calls);
  return table(
    rows,
    [
      { title: "Op and shapes", cell: (row) => h("span", { class: "op" }, row.op) },
      numeric("Calls", (row) => row.calls, grouped),
      total_ns !== null &&
        kernels[at].total_ns !== null &&
        numeric("Time", (row) => row.time, duration),
    ],
    { first: 6 },
  );
}

/** @param {Run} run @param {number} kernel */
function linesPart(run, kernel) {
  const rows = linesOf(run, kernel);
  if (rows.length === 0) return null;
  return table(rows, [
    { title: "Line", cell: (row) => lineLink(run, row.at) },
    { title: "Macro", cell: (row) => h("span", { class: "op" }, row.line.macro) },
    idleColumn("Idle lanes", (row) => row.line),
  ]);
}

/** @param {Run} run @param {number} at */
export function kernelPanel(run, at) {
  const kernel = run.kernels[at];
  const { spread } = kernel;
  /** @param {string} title @param {Child} content */
  const part = (title, content) =>
    content && h("section", { "aria-label": title }, h("h3", {}, title), content);
  return [
    h("h2", { id: "panel-title", class: "name" }, swatch(run.stacks, kernel.family), kernel.label),
    definitionList("figures small", [
      ["Time", kernel.total_ns !== null && duration(kernel.total_ns)],
      ["Share", kernel.total_ns !== null && percent(kernel.total_ns, run.total_ns)],
      ["Calls", grouped(kernel.calls)],
      ["Type", kernel.type],
    ]),
    part("Full name", h("pre", { id: "full-name", tabindex: 0 }, page.names[kernel.name])),
    part("Findings", findingsAt(run, "kernel", at)),
    part("Annotated lines", linesPart(run, at)),
    part("Spread of times", timesPart(kernel)),
    part("Launch shape", setupsPart(kernel)),
    part("Launched by", opsPart(run, at)),
    part(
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
