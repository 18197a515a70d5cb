// Adds up a run's kernels by op, module or Python line.
import { drawnOnce } from "./dom.js";
import { page } from "./route.js";

/** Without steps, `iterations` counts the ranks or files that were merged. @param {Run} run */
export const hasSeveralSteps = (run) => run.has_steps && run.iterations > 1;

/** Nanoseconds, or launches if the run has no times. @param {Run} run @param {KernelSplit} split */
export const weightOf = (run, split) => (run.total_ns === null ? split.calls : split.total_ns);

/** @param {Run} run @param {KernelSplit[]} splits */
export const weightOfAll = (run, splits) =>
  splits.reduce((sum, split) => sum + weightOf(run, split), 0);

/** @param {KernelSplit[]} splits */
export const launchesOf = (splits) => splits.reduce((sum, split) => sum + split.calls, 0);

/** @param {Run} run @param {KernelSplit} split */
export const callSiteOf = (run, { call_site }) =>
  call_site === null ? undefined : run.call_sites[call_site];

/** @param {Name} name @returns {Group} */
const groupNamed = (name) => ({ key: String(name), name: page.names[name] });

/** The groups that a split is in, outermost first.
 * @param {Run} run @param {Grouping} by @param {KernelSplit} split @returns {Group[]} */
function groupsOf(run, by, split) {
  if (by === "op" || by === "shape") {
    if (split.ops.length === 0) return [{ key: "none", name: "(outside any op)" }];
    const ops = split.ops.map((at) => run.ops[at]);
    return ops.map((op) => ({ ...groupNamed(by === "op" ? op.operator : op.name), op }));
  }
  const site = callSiteOf(run, split);
  if (!site) return [];
  if (by === "python") return page.names[site.python_line] ? [groupNamed(site.python_line)] : [];
  return site.modules.map(({ name, type }) =>
    by === "class"
      ? groupNamed(type)
      : { key: `${name}-${type}`, name: page.names[name], type: page.names[type] },
  );
}

/** The innermost group, but an operator whose work is known takes the kernels of the operators that
 * implement it. @param {Group[]} groups */
function ownerOf(groups) {
  const at = groups.findLastIndex(({ op }) => op?.work);
  const isOperators = at >= 0 && groups.slice(at).every(({ name }) => name.startsWith("aten::"));
  return isOperators ? at : groups.length - 1;
}

/** The largest first. @param {Run} run @param {Grouping} by */
export function totalsBy(run, by, splits = run.splits) {
  /** @type {Map<string, Total>} */
  const totals = new Map();
  for (const split of splits) {
    const groups = groupsOf(run, by, split);
    const weight = weightOf(run, split);
    const owner = ownerOf(groups);
    const phase = callSiteOf(run, split)?.phase;
    for (const [depth, { op, ...group }] of groups.entries()) {
      const total = totals.get(group.key) ?? {
        ...group,
        ops: new Set(),
        splits: [],
        ownSplits: [],
        weight: 0,
        own: 0,
        forward: 0,
        backward: 0,
      };
      totals.set(group.key, total);
      if (op) total.ops.add(op);
      if (depth === owner) {
        total.ownSplits.push(split);
        total.own += weight;
      }
      // An op or a class inside itself counts once.
      if (total.splits.at(-1) === split) continue;
      total.splits.push(split);
      total.weight += weight;
      if (phase === "forward" || phase === "backward") total[phase] += weight;
    }
  }
  return [...totals.values()].sort((a, b) => b.weight - a.weight);
}

/** `totalsBy` over the whole run, computed once. @param {Run} run @param {Grouping} by */
export const groupsBy = (run, by) =>
  drawnOnce(["totals", page.content.runs.indexOf(run), by], () => totalsBy(run, by));

/** @type {Map<Run, Map<Name, Attributes>>} */
const opPanels = new Map();

/** The parameters that open an op's panel, by its name with or without shapes. Only ops with
 * kernels have one. @param {Run} run @param {Name} name */
export function panelOfOp(run, name) {
  let panels = opPanels.get(run);
  if (!panels) {
    panels = new Map();
    for (const at of new Set(run.splits.flatMap((split) => split.ops))) {
      const op = run.ops[at];
      panels.set(op.name, { shape: op.name }).set(op.operator, { op: op.operator });
    }
    opPanels.set(run, panels);
  }
  return panels.get(name);
}

/** Whether a finding explains some of these launches. @param {Run} run @param {KernelSplit[]} splits */
export function explains(run, splits) {
  const wanted = new Set(splits);
  return (/** @type {Finding} */ finding) =>
    finding.splits.some((at) => wanted.has(run.splits[at]));
}

/** Null if the profile does not count them. @param {Total} total */
export const callsOf = ({ ops }) => [...ops].reduce((sum, op) => sum + op.calls, 0) || null;

/** GFLOP/s or GB/s. That of ops is over those whose work is known. That of a module or a line is
 * the known work inside it over all its time, where each call of an op has its time's share.
 * @param {Run} run @param {Total} total @param {"flops" | "bytes"} amount */
export function rateOf(run, { ops, splits, weight }, amount) {
  if (ops.size === 0) {
    const parts = splits.map((split) => {
      const work = split.ops.map((at) => run.ops[at].work).findLast(Boolean);
      return work?.total_ns ? (work[amount] * split.total_ns) / work.total_ns : 0;
    });
    return parts.reduce((sum, part) => sum + part, 0) / weight || null;
  }
  const known = [...ops].flatMap(({ work }) => (work?.[amount] ? work : []));
  const time = known.reduce((sum, work) => sum + work.total_ns, 0);
  return time > 0 ? known.reduce((sum, work) => sum + work[amount], 0) / time : null;
}
