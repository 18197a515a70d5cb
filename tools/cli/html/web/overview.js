// A run's first screen: where the time goes, and what to do about it.
import { h } from "./dom.js";
import { flameCard } from "./flame.js";
import { byteSize, compact, counted, duration, grouped, percent } from "./numbers.js";
import { hasOps, topOpsCard } from "./ops.js";
import { card, definitionList, opName, remark, shareMeter } from "./parts.js";
import { adviceCard, wallTimeCard } from "./plan.js";
import { opensPanel, page, viewAddress } from "./route.js";
import { amountOf, partLabel, partsOf, stackedBar, withHighlight } from "./stacks.js";
import { numeric, table } from "./table.js";
import { hasSeveralSteps } from "./totals.js";

/** @param {string} value @param {string | false | null} note */
const withNote = (value, note) => [value, note && h("small", {}, note)];

/** @param {Run} run @returns {[string, Child][]} */
function wallTimeFigures({ wall_ns, wall_sum, idle_ns, steps, warmup }) {
  const range = steps && `${duration(steps.min_ns)} to ${duration(steps.max_ns)}`;
  return [
    ["Wall time", wall_ns === null ? "unknown" : withNote(duration(wall_ns), wall_sum)],
    ["GPU idle", wall_ns && idle_ns !== null ? percent(idle_ns, wall_ns) : "unknown"],
    [
      "Step wall time",
      steps &&
        withNote(duration(steps.median_ns), `median of ${grouped(steps.count)}, from ${range}`),
    ],
    [
      "Warm-up",
      warmup && withNote(duration(warmup.wall_ns), `${counted(warmup.steps, "step")}, left out`),
    ],
  ];
}

/** @param {Run} run */
function headlineFigures(run) {
  const sites = run.lines.filter((line) => !line.loop);
  const places = new Set(run.lines.map((line) => line.place));
  const elements = sites.reduce((sum, line) => sum + line.total, 0);
  const idle = sites.reduce((sum, line) => sum + line.idle, 0);
  const { total_ns, busy_ns, ledger } = run;
  const isTimed = total_ns !== null;
  const overlaps = isTimed && busy_ns !== null && busy_ns < 0.98 * total_ns;
  const ranks = run.ranks.length > 1 && `sum of ${grouped(run.ranks.length)} ranks`;
  const timed = ledger && (ledger.timed === ledger.launched ? "all" : grouped(ledger.timed));
  const steps = counted(run.iterations, "iteration");
  return definitionList("figures", [
    ...wallTimeFigures(run),
    ["GPU time", isTimed && withNote(duration(total_ns), ranks)],
    ["GPU busy", overlaps && withNote(duration(busy_ns), "kernels overlap")],
    [
      "Per iteration",
      isTimed && hasSeveralSteps(run) && withNote(duration(total_ns / run.iterations), steps),
    ],
    ["Kernels", run.kernels.length > 0 && grouped(run.kernels.length)],
    [
      "Launches",
      run.calls > 0 && withNote(grouped(run.calls), isTimed && timed && `${timed} timed`),
    ],
    ["Counted lines", places.size > 0 && grouped(places.size)],
    [
      "Masked off",
      elements > 0 && withNote(percent(idle, elements), `of ${compact(elements)} elements`),
    ],
  ]);
}

/** @param {Run} run */
function timeCard(run) {
  const { stacks } = run;
  const scale = hasSeveralSteps(run) ? 1 : Math.max(run.iterations, 1);
  const [each] = stacks.bars;
  const bar = { ...each, parts: each.parts.map((part) => part * scale), total: each.total * scale };
  if (bar.total === 0) return null;
  /** @param {number} part */
  const link = (part) => {
    const family = stacks.labels[part];
    const members = [...run.kernels.keys()].filter((at) => run.kernels[at].family === family);
    const href = viewAddress("kernels", family === undefined ? { other: 1 } : { family });
    const label = h("a", { href }, partLabel(stacks, part));
    if (members.length === 1) return opensPanel(label, { kernel: members[0] });
    const size =
      family === undefined ? counted(bar.other_labels, "label") : counted(members.length, "kernel");
    return [label, " ", h("span", { class: "faint unbroken" }, size)];
  };
  const isOther = (/** @type {number} */ part) => Number(part === stacks.labels.length);
  const parts = partsOf(stacks).sort(
    (a, b) => isOther(a) - isOther(b) || bar.parts[b] - bar.parts[a],
  );
  const unit = stacks.is_timed ? "Time" : "Elements";
  const list = table(parts, [
    { title: "Kernels by label", cell: link },
    {
      title: hasSeveralSteps(run) ? "Per iteration" : unit,
      style: "number",
      cell: (part) => amountOf(stacks, bar.parts[part]),
    },
    { title: "Share", style: "number", cell: (part) => shareMeter(bar.parts[part], bar.total) },
  ]);
  const title = stacks.is_timed ? "Where the GPU time goes" : "Where the elements are";
  const note = !stacks.is_timed && "An element is one thread reaching one annotated line.";
  return withHighlight(card("time", title, note, stackedBar(stacks, bar, bar.total), list));
}

/** @param {Run} run */
function transfersCard({ transfers }) {
  if (transfers.length === 0) return null;
  const rows = transfers.toSorted((a, b) => (b.total_ns ?? 0) - (a.total_ns ?? 0));
  const list = table(rows, [
    { title: "Kind", cell: (row) => row.kind },
    numeric("Time", (row) => row.total_ns, duration),
    numeric("Calls", (row) => row.calls, grouped),
    numeric("Bytes", (row) => row.bytes || null, byteSize),
  ]);
  return card("transfers", "Copies and memsets", "These are not part of GPU time.", list);
}

/** @param {Run} run */
function opsCard(run) {
  if (run.ops.length === 0 || hasOps(run)) return null;
  const list = table(run.ops, [
    { title: "Op", cell: (op) => opName(op.name), key: (op) => page.names[op.name] },
    numeric("Calls", (op) => op.calls, grouped),
  ]);
  return card("ops", "Ops", "No kernel was traced inside them.", list);
}

/** @param {Run} run */
export function overviewView(run) {
  if (run.kernels.length + run.lines.length === 0) {
    const why = ["cupti", "counters", "emulator", "merged"].includes(run.source)
      ? "Check that the work runs between the session's start, after any warm-up, and its stop."
      : "The file has none, or the filters left none.";
    return [
      run.wall_ns !== null && headlineFigures(run),
      card("empty", "No kernels", null, remark(why)),
      opsCard(run),
      transfersCard(run),
    ];
  }
  /** @param {Child[]} cards */
  const pair = (...cards) => h("div", { class: "pair" }, cards);
  const split = wallTimeCard(run);
  const top = split
    ? [split, adviceCard(run), headlineFigures(run), pair(timeCard(run), topOpsCard(run))]
    : [headlineFigures(run), pair(timeCard(run), adviceCard(run)), topOpsCard(run)];
  return [top, flameCard(run), opsCard(run), transfersCard(run)];
}
