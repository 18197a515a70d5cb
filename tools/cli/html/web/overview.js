// A run's first screen: where the time goes, and what to do about it.
import { h } from "./dom.js";
import { flameCard } from "./flame.js";
import { byteSize, compact, counted, duration, grouped, percent } from "./numbers.js";
import { card, definitionList, kernelLink, lineLink, opName, remark, shareMeter } from "./parts.js";
import { addressWith, page, viewAddress } from "./route.js";
import { amountOf, partLabel, partsOf, stackedBar, withHighlight } from "./stacks.js";
import { numeric, table } from "./table.js";

/** @param {string} value @param {string | false | null} note */
const withNote = (value, note) => [value, note && h("small", {}, note)];

/** @param {Run} run @returns {[string, Child][]} */
function wallTimeFigures({ wall_ns, wall_sum, idle_ns, steps }) {
  const range = steps && `${duration(steps.min_ns)} to ${duration(steps.max_ns)}`;
  return [
    ["Wall time", wall_ns === null ? "unknown" : withNote(duration(wall_ns), wall_sum)],
    ["GPU idle", wall_ns && idle_ns !== null ? percent(idle_ns, wall_ns) : "unknown"],
    [
      "Step wall time",
      steps &&
        withNote(duration(steps.median_ns), `median of ${grouped(steps.count)}, from ${range}`),
    ],
  ];
}

/** @param {Run} run */
function headlineFigures(run) {
  const sites = run.lines.filter((line) => !line.loop);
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
      isTimed && run.iterations > 1 && withNote(duration(total_ns / run.iterations), steps),
    ],
    ["Kernels", run.kernels.length > 0 && grouped(run.kernels.length)],
    [
      "Launches",
      run.calls > 0 && withNote(grouped(run.calls), isTimed && timed && `${timed} timed`),
    ],
    ["Annotated lines", run.lines.length > 0 && grouped(run.lines.length)],
    [
      "Masked off",
      elements > 0 && withNote(percent(idle, elements), `of ${compact(elements)} elements`),
    ],
  ]);
}

/** @param {Run} run */
function timeCard(run) {
  const { stacks } = run;
  const [bar] = stacks.bars;
  if (bar.total === 0) return null;
  /** @param {number} part */
  const link = (part) => {
    const family = stacks.labels[part];
    const members = [...run.kernels.keys()].filter((at) => run.kernels[at].family === family);
    const href =
      members.length === 1
        ? addressWith({ kernel: members[0] })
        : viewAddress("kernels", { family });
    const size =
      family === undefined ? counted(bar.other_labels, "label") : counted(members.length, "kernel");
    const note = members.length !== 1 && h("span", { class: "faint unbroken" }, size);
    return [h("a", { href }, partLabel(stacks, part)), note && [" ", note]];
  };
  const isOther = (/** @type {number} */ part) => Number(part === stacks.labels.length);
  const parts = partsOf(stacks).sort(
    (a, b) => isOther(a) - isOther(b) || bar.parts[b] - bar.parts[a],
  );
  const unit = stacks.is_timed ? "Time" : "Elements";
  const list = table(parts, [
    { title: "Kernels by label", cell: link },
    {
      title: run.iterations > 1 ? "Per iteration" : unit,
      style: "number",
      cell: (part) => amountOf(stacks, bar.parts[part]),
    },
    { title: "Share", style: "number", cell: (part) => shareMeter(bar.parts[part], bar.total) },
  ]);
  const title = stacks.is_timed ? "Where the time goes" : "Where the elements are";
  const note = !stacks.is_timed && "An element is one thread reaching one annotated line.";
  return withHighlight(card("time", title, note, stackedBar(stacks, bar, bar.total), list));
}

/** @param {Name} op */
const inOp = (op) =>
  page.names[op] && h("span", { class: "op faint brief", title: page.names[op] }, page.names[op]);

/** @param {Run} run @param {Finding} finding */
function findingItem(run, finding) {
  const { priority, kernel, line, saving, others, command } = finding;
  const where = [kernel !== null && kernelLink(run, kernel), line !== null && lineLink(run, line)];
  const badge = h("span", { class: `badge ${priority}` }, saving ? priority : "gain unknown");
  const elsewhere = counted(others, "other op or kernel", "other ops or kernels");
  return h(
    "li",
    {},
    h("h3", {}, finding.title, badge),
    h("p", { class: "links" }, where, inOp(finding.op)),
    h("p", { class: "faint" }, finding.evidence),
    h("p", {}, finding.change),
    saving
      ? h("p", {}, "Could save ", h("b", {}, saving), others > 0 && `, here and in ${elsewhere}`)
      : command && h("code", { class: "command further" }, command),
  );
}

/** The findings of one kernel or line. @param {Run} run @param {"kernel" | "line"} key @param {number} at */
export function findingsAt(run, key, at) {
  const items = run.plan.findings.flatMap((each) =>
    each[key] === at ? findingItem(run, each) : [],
  );
  return items.length > 0 && h("ol", { class: "plan" }, items);
}

/** @param {Run} run @param {Plan["rest"][number]} rest */
function noFindingItem(run, { kernel, op, is_healthy, roof, command }) {
  const { total_ns } = run.kernels[kernel];
  const title = is_healthy ? "Leave this kernel as it is" : "Look inside this kernel";
  const verdict = is_healthy ? "It is near a peak of the GPU." : "This profile shows no cause.";
  return h(
    "li",
    {},
    h(
      "h3",
      {},
      title,
      h("span", { class: "badge" }, `${percent(total_ns, run.total_ns)} of GPU time`),
    ),
    h("p", { class: "links" }, kernelLink(run, kernel), inOp(op)),
    h("p", { class: "faint" }, `${verdict} ${roof}`),
    !is_healthy && command && h("code", { class: "command" }, command),
  );
}

/** @param {Run} run */
export const planLength = ({ plan }) => plan.findings.length + plan.rest.length;

/** The plan's first `most` items, and its caveats. @param {Run} run */
function planList(run, most = Infinity) {
  const { findings, rest, caveats } = run.plan;
  const first = findings.slice(0, most).map((finding) => findingItem(run, finding));
  const others = rest.slice(0, most - first.length).map((each) => noFindingItem(run, each));
  return [h("ol", { class: "plan" }, first, others), caveats && remark(caveats)];
}

/** @param {Run} run */
export function planView(run) {
  const { left_out } = run.plan;
  const note = `The largest saving first${left_out > 0 ? `; ${counted(left_out, "smaller finding")} left out` : ""}.`;
  return card("plan", "The plan", note, planList(run));
}

/** @param {Run} run */
function adviceCard(run) {
  if (planLength(run) === 0) return idlestCard(run);
  const all = h("a", { href: viewAddress("plan") }, "The whole plan");
  return card("advice", "What to do first", all, planList(run, 3));
}

/** @param {Run} run */
function idlestCard(run) {
  const items = run.plan.idlest.map((at) => {
    const { idle, total, macro } = run.lines[at];
    return h(
      "li",
      {},
      h("h3", {}, `${percent(idle, total)} of ${counted(total, "element")} masked off`),
      h("p", { class: "links" }, lineLink(run, at)),
      h("p", {}, h("code", {}, macro)),
    );
  });
  const why =
    run.total_ns === null
      ? [
          "Without times, findings cannot be ranked by their gain. Add times with ",
          h("code", {}, "--times-from"),
          " and a run on a GPU.",
        ]
      : "No kernel takes a large share of the time and has a problem that the counts can show.";
  const title = items.length > 0 ? "Lines with the most idle lanes" : "What to do first";
  return card("advice", title, null, h("ol", { class: "plan" }, items), remark(why));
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
function opsCard({ ops }) {
  if (ops.length === 0) return null;
  const list = table(ops, [
    { title: "Op", cell: (op) => opName(op.name), key: (op) => page.names[op.name] },
    numeric("Calls", (op) => op.calls, grouped),
  ]);
  return card("ops", "Ops", "No kernel was traced inside them.", list);
}

/** @param {Run} run */
export function overviewView(run) {
  const flame = flameCard(run);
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
  return [
    headlineFigures(run),
    h("div", { class: "pair" }, timeCard(run), adviceCard(run)),
    flame ?? opsCard(run),
    transfersCard(run),
  ];
}
