// The rankings of ops, modules and Python lines, and the panel with the details of one of them.
import { h } from "./dom.js";
import { byteRate, counted, duration, flopRate, grouped, percent } from "./numbers.js";
import {
  card,
  definitionList,
  idleShare,
  kernelLink,
  lineLink,
  linesOf,
  panelPart,
  tabs,
} from "./parts.js";
import { findingList } from "./plan.js";
import { opensPanel, page, route, viewAddress } from "./route.js";
import { ifKnown, numeric, shareColumn, table } from "./table.js";
import {
  callsOf,
  explains,
  hasSeveralSteps,
  launchesOf,
  rateOf,
  totalsBy,
  weightOf,
  weightOfAll,
} from "./totals.js";

/** @type {Record<Grouping, {tab: string, column: string}>} */
const groupingTitles = {
  op: { tab: "By name", column: "Op" },
  shape: { tab: "By name and shapes", column: "Op and shapes" },
  module: { tab: "By path", column: "Module" },
  class: { tab: "By class", column: "Class" },
  python: { tab: "By Python line", column: "Python line" },
};

/** @param {Run} run */
export const hasOps = (run) => run.splits.some((split) => split.ops.length > 0);

/** @param {Run} run @returns {Grouping[]} */
export function moduleGroupings({ call_sites }) {
  /** @type {Grouping[]} */
  const found = call_sites.some((site) => site.modules.length > 0) ? ["module", "class"] : [];
  return call_sites.some((site) => page.names[site.python_line]) ? [...found, "python"] : found;
}

/** @param {Run} run @param {number} weight */
const weightText = (run, weight) => (run.total_ns === null ? grouped(weight) : duration(weight));

/** @param {Run} run @param {string} title @param {(total: Total) => number} key */
const weightColumn = (run, title, key, style = "") =>
  numeric(title, key, (weight) => (weight > 0 ? weightText(run, weight) : "–"), style);

/** @param {Run} run @param {Total[]} rows */
const rateColumns = (run, rows) => [
  ifKnown(
    rows,
    numeric("FLOP/s", (row) => rateOf(run, row, "flops"), flopRate, "minor"),
  ),
  ifKnown(
    rows,
    numeric("Bytes/s", (row) => rateOf(run, row, "bytes"), byteRate, "minor"),
  ),
];

/** @param {Grouping} by @param {(total: Total) => Child} below @returns {Column<Total>} */
const groupColumn = (by, below = () => null) => ({
  title: groupingTitles[by].column,
  key: (row) => row.name,
  cell: (row) => [
    opensPanel(h("a", { class: "op" }, row.name), { [by]: row.key }),
    row.type && row.type !== row.name && [" ", h("span", { class: "faint" }, `(${row.type})`)],
    below(row),
  ],
});

/** The Python line with the most time. @param {Run} run @param {Total} total */
function mainLine(run, { splits }) {
  const [line, ...others] = totalsBy(run, "python", splits);
  const more = others.length > 0 && h("small", {}, ` and ${counted(others.length, "more line")}`);
  return (
    line && h("div", { class: "main-line faint" }, h("span", { class: "python" }, line.name), more)
  );
}

/** @param {Run} run @param {Grouping} by */
const byOwnWeight = (run, by) => totalsBy(run, by).sort((a, b) => b.own - a.own);

/** @param {Run} run @param {Grouping} by */
function rankingTable(run, by) {
  const isOps = by === "op" || by === "shape";
  const rows = isOps ? byOwnWeight(run, by) : totalsBy(run, by);
  const own = (style = "") => weightColumn(run, "Own", (row) => row.own, style);
  const total = (style = "") => weightColumn(run, "Total", (row) => row.weight, style);
  const hasBackward = !isOps && rows.some((row) => row.backward > 0);
  /** @param {Total} row */
  const searchText = ({ name, type, ops }) =>
    [name, type, ...[...ops].map((op) => page.names[op.shapes])].join(" ");
  /** @param {Total} row */
  const moreText = ({ splits }) =>
    totalsBy(run, "python", splits)
      .map((line) => line.name)
      .join(" ");
  return table(
    rows,
    [
      groupColumn(by, (row) => by !== "python" && mainLine(run, row)),
      isOps ? own() : total(),
      shareColumn((row) => (isOps ? row.own : row.weight), weightOfAll(run, run.splits)),
      hasBackward && weightColumn(run, "Forward", (row) => row.forward, "minor"),
      hasBackward && weightColumn(run, "Backward", (row) => row.backward, "minor"),
      by !== "python" && (isOps ? total("minor") : own("minor")),
      ifKnown(rows, numeric("Calls", callsOf, grouped, "minor")),
      ...rateColumns(run, rows),
    ],
    {
      searchText,
      moreText,
      hint: moduleGroupings(run).includes("python")
        ? "Search names and Python lines"
        : "Search names",
      first: page.content.top,
      sortedBy: isOps ? "Own" : "Total",
    },
  );
}

/** @param {Run} run @param {"op" | "module"} what @param {Grouping[]} groupings */
function rankingCard(run, what, groupings) {
  const by = groupings.find((each) => each === route().by) ?? groupings[0];
  const choices = tabs(
    "Groupings",
    groupings.map((each) => [
      groupingTitles[each].tab,
      viewAddress(`${what}s`, { by: each === groupings[0] ? null : each }),
      each === by,
    ]),
  );
  const isOps = what === "op";
  const note = [
    run.total_ns === null ? "Launches" : "GPU time",
    " over the whole profile.",
    by !== "python" && ` Total includes the ${what}s inside, and Own leaves them out.`,
    !isOps && " A rate is the known work of the ops inside, over the total time.",
    by === "module" && " * stands for all the layers of a list.",
  ];
  const title = isOps ? "Op ranking" : "Module ranking";
  return card(`${what}-ranking`, title, note, choices, rankingTable(run, by));
}

/** @param {Run} run */
export const opsView = (run) => rankingCard(run, "op", ["op", "shape"]);

/** @param {Run} run */
export function modulesView(run) {
  const note = "Over the whole profile. The host's time overlaps the GPU's.";
  const [id, title, shown] =
    route().by === "python" || moduleGroupings(run)[0] === "python"
      ? ["slowest-lines", "Lines with the most kernels, copies or blocking", run.slowest_lines]
      : ["phases", "Phases", run.phases];
  const columns = shown.titles.map((heading, at) => ({
    title: heading,
    cell: (/** @type {string[]} */ row) =>
      at === 0 ? h("span", { class: "op" }, row[0]) : row[at],
    style: at === 0 ? "" : "number",
  }));
  return [
    rankingCard(run, "module", moduleGroupings(run)),
    shown.rows.length > 0 && card(id, title, note, table(shown.rows, columns)),
  ];
}

/** @param {Run} run */
export function topOpsCard(run) {
  if (!hasOps(run)) return null;
  const rows = byOwnWeight(run, "op")
    .filter((row) => row.own > 0)
    .slice(0, 10);
  const list = table(rows, [
    groupColumn("op"),
    hasSeveralSteps(run) && run.total_ns !== null
      ? numeric("Per iteration", (row) => row.own / run.iterations, duration)
      : weightColumn(run, run.total_ns === null ? "Launches" : "Time", (row) => row.own),
    shareColumn((row) => row.own, weightOfAll(run, run.splits)),
  ]);
  const all = h("a", { href: viewAddress("ops") }, "Search all ops");
  return card("top-ops", "Top ops, by their own kernels", all, list);
}

/** @param {Run} run @param {KernelSplit[]} splits @param {string} title */
export function kernelsTable(run, splits, title) {
  /** @type {Map<number, {at: number, weight: number, calls: number}>} */
  const sums = new Map();
  for (const split of splits) {
    const { weight = 0, calls = 0 } = sums.get(split.kernel) ?? {};
    const sum = { weight: weight + weightOf(run, split), calls: calls + split.calls };
    sums.set(split.kernel, { at: split.kernel, ...sum });
  }
  /** @param {{at: number}} row */
  const idlestLine = ({ at }) => {
    const [most] = linesOf(run, at);
    if (!most) return "–";
    const idle = `${idleShare(most.line, most)} idle`;
    return [lineLink(run, most.at), " ", h("span", { class: "faint" }, idle)];
  };
  return table(
    [...sums.values()].sort((a, b) => b.weight - a.weight),
    [
      { title, cell: (row) => kernelLink(run, row.at) },
      run.total_ns !== null && numeric("Time", (row) => row.weight, duration),
      shareColumn((row) => row.weight, weightOfAll(run, splits)),
      numeric("Calls", (row) => row.calls, grouped, "minor"),
      run.lines.length > 0 && { title: "Line with most idle lanes", cell: idlestLine },
    ],
    { first: 10, sortedBy: "Share" },
  );
}

/** @param {Run} run @param {Grouping} by @param {Total[]} rows @param {boolean} withRates */
function breakdownTable(run, by, rows, withRates) {
  if (rows.length === 0) return null;
  /** @type {(Column<Total> | false)[]} */
  const columns = [
    groupColumn(by),
    run.total_ns !== null && weightColumn(run, "Time", (row) => row.weight),
    numeric("Launches", (row) => launchesOf(row.splits), grouped, "minor"),
    ...(withRates ? rateColumns(run, rows) : []),
  ];
  return table(rows, columns, { first: 6, sortedBy: "Time" });
}

/** A table of the innermost ops, modules or lines of `splits`.
 * @param {Run} run @param {Grouping} by @param {KernelSplit[]} splits */
export function innermostTable(run, by, splits, withRates = false) {
  const rows = totalsBy(run, by, splits).filter((row) => row.ownSplits.length > 0);
  const own = rows.map((row) => ({ ...row, weight: row.own, splits: row.ownSplits }));
  return breakdownTable(
    run,
    by,
    own.sort((a, b) => b.weight - a.weight),
    withRates,
  );
}

/** Null if the run has no such group. @param {Run} run @param {Grouping} by @param {string} key */
export function totalPanel(run, by, key) {
  const total = totalsBy(run, by).find((each) => each.key === key);
  if (!total) return null;
  const { name, type, splits, ops, weight, own, backward } = total;
  const calls = callsOf(total);
  const [flops, bytes] = [rateOf(run, total, "flops"), rateOf(run, total, "bytes")];
  const opNames = new Set([...ops].map((op) => op.name));
  const isExplained = explains(run, splits);
  const hasShapes = by === "op" && [...ops].some((op) => page.names[op.shapes]);
  const shapes = hasShapes
    ? totalsBy(run, "shape", splits).filter((row) => opNames.has(Number(row.key)))
    : [];
  const inner = splits.filter(({ ops: around }) => {
    return around.length > 0 && !ops.has(run.ops[around[around.length - 1]]);
  });
  return [
    h("h2", { id: "panel-title", class: "name" }, name),
    definitionList("figures small", [
      ["Class", type],
      ["Time", run.total_ns !== null && duration(weight)],
      ["Share", percent(weight, weightOfAll(run, run.splits))],
      ["Own", own < weight && weightText(run, own)],
      ["Backward", backward > 0 && weightText(run, backward)],
      ["Calls", calls !== null && grouped(calls)],
      ["Launches", grouped(launchesOf(splits))],
      ["FLOP/s", flops !== null && flopRate(flops)],
      ["Bytes/s", bytes !== null && byteRate(bytes)],
    ]),
    panelPart(
      "Findings",
      findingList(
        run,
        (finding) =>
          isExplained(finding) || opNames.has(finding.op) || finding.python_line === name,
      ),
    ),
    panelPart("Shapes", breakdownTable(run, "shape", shapes, true)),
    panelPart("Ops inside", innermostTable(run, "shape", inner, true)),
    panelPart("Kernels", kernelsTable(run, splits, "Kernel")),
    panelPart("Innermost modules", innermostTable(run, "module", splits)),
    by !== "python" && panelPart("Python lines", innermostTable(run, "python", splits)),
  ];
}
