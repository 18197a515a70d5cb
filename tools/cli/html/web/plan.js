// The plan: how the wall time splits, and what to change.
import { h } from "./dom.js";
import { counted, duration, percent, share } from "./numbers.js";
import { card, kernelLink, lineLink, prose, remark } from "./parts.js";
import { opensPanel, page, viewAddress } from "./route.js";
import { withHighlight } from "./stacks.js";
import { groupsBy, panelOfOp } from "./totals.js";

/** @param {Run} run */
export function wallTimeCard({ plan: { split } }) {
  if (!split) return null;
  const parts = split.parts.filter((part) => part.ns > 0);
  const figures = parts.map(({ ns }) => `${duration(ns)}, ${percent(ns, split.total_ns)}`);
  /** A group has one colour, and each further part of it is lighter. @param {number} at */
  const colour = (at, style = "") => {
    const group = parts.filter((part) => part.group === parts[at].group);
    const lightness = group.indexOf(parts[at]) / group.length;
    return { class: `${style} painted split-part ${parts[at].group}`, "--lightness": lightness };
  };
  const pieces = parts.map(({ name, ns }, at) => {
    const size = { "--part": share(ns, split.total_ns), title: `${name}: ${figures[at]}` };
    return h("i", { ...colour(at), ...size, "data-part": at });
  });
  const legend = parts.map(({ name }, at) =>
    h(
      "li",
      { "data-part": at },
      h("i", colour(at, "swatch")),
      prose(name),
      " ",
      h("b", { class: "unbroken" }, figures[at]),
    ),
  );
  const total = duration(split.total_ns);
  const bar = { class: "stack", role: "img", "aria-label": `${total} in all`, "--length": 1 };
  return withHighlight(
    card(
      "split",
      split.title,
      `${total} in all`,
      h("p", {}, prose(split.verdict)),
      h("div", bar, pieces),
      h("ul", { class: "legend" }, legend),
    ),
  );
}

/** @param {Run} run @param {Name} op */
function inOp(run, op) {
  const name = page.names[op];
  const opened = panelOfOp(run, op);
  const attributes = { class: "op brief", title: name };
  return (
    name && (opened ? opensPanel(h("a", attributes, name), opened) : h("span", attributes, name))
  );
}

/** A link to the module or Python line that has this label, if it has kernels.
 * @param {Run} run @param {Grouping} by @param {string} label @param {string} style */
function groupLink(run, by, label, style) {
  const group = groupsBy(run, by).find(({ name, type }) =>
    [name, `${name} (${type})`].includes(label),
  );
  return group
    ? opensPanel(h("a", { class: style }, label), { [by]: group.key })
    : h("span", { class: style }, label);
}

/** Opens to list the ops, or else the kernels, that a finding explains.
 * @param {Run} run @param {Finding} finding */
function coveredList(run, finding) {
  const splits = finding.splits.map((at) => run.splits[at]).sort((a, b) => b.total_ns - a.total_ns);
  const ops = new Set(splits.flatMap((split) => split.ops.slice(-1)));
  const kernels = new Set(splits.flatMap((split) => (split.ops.length === 0 ? split.kernel : [])));
  if (ops.size + kernels.size < 2) return null;
  const details = h("details", { class: "covered" }, h("summary", {}, "Where"));
  const links = () => [
    ...[...ops].map((at) => inOp(run, run.ops[at].name)),
    ...[...kernels].map((at) => kernelLink(run, at)),
  ];
  const complete = () => details.append(...links().map((link) => h("p", { class: "links" }, link)));
  details.addEventListener("toggle", complete, { once: true });
  return details;
}

/** @param {Run} run @param {Finding} finding */
function findingItem(run, finding) {
  const { priority, kernel, line, saving, others, command, module, python_line, code, numerics } =
    finding;
  const where = [kernel !== null && kernelLink(run, kernel), line !== null && lineLink(run, line)];
  const badge = h("span", { class: `badge ${priority}` }, saving ? priority : "gain unknown");
  const elsewhere = counted(others, "other op or kernel", "other ops or kernels");
  return h(
    "li",
    {},
    h("h3", {}, h("span", {}, prose(finding.title)), badge),
    h("p", { class: "links" }, where, inOp(run, finding.op)),
    (module || python_line) &&
      h(
        "p",
        { class: "links" },
        module && h("span", { class: "module" }, "in ", groupLink(run, "module", module, "op")),
        python_line && groupLink(run, "python", python_line, "python"),
      ),
    h("p", { class: "faint" }, prose(finding.evidence)),
    h("p", {}, prose(finding.change)),
    code && h("pre", {}, code),
    numerics && h("p", { class: "numerics" }, prose(numerics)),
    saving
      ? h(
          "p",
          {},
          "Could save ",
          h("b", {}, prose(saving)),
          others > 0 && `, here and in ${elsewhere}`,
        )
      : command && h("code", { class: "command further" }, command),
    coveredList(run, finding),
  );
}

/** @param {Run} run @param {(finding: Finding) => boolean} isWanted */
export function findingList(run, isWanted) {
  const items = run.plan.findings.filter(isWanted).map((each) => findingItem(run, each));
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
    h("p", { class: "links" }, kernelLink(run, kernel), inOp(run, op)),
    h("p", { class: "faint" }, prose(`${verdict} ${roof}`)),
    !is_healthy && command && h("code", { class: "command" }, command),
  );
}

/** @param {Run} run */
export const planLength = ({ plan }) => plan.findings.length + plan.rest.length;

/** @param {Run} run */
const coverageNote = ({ plan: { coverage } }) =>
  coverage && h("p", { class: "remark coverage" }, prose(coverage));

/** The plan's first `most` items, and its caveats. @param {Run} run */
function planList(run, most = Infinity) {
  const { findings, rest, caveats } = run.plan;
  const first = findings.slice(0, most).map((finding) => findingItem(run, finding));
  const others = rest.slice(0, most - first.length).map((each) => noFindingItem(run, each));
  return [
    h("ol", { class: "plan" }, first, others),
    coverageNote(run),
    caveats && remark(prose(caveats)),
  ];
}

/** @param {Run} run */
export function planView(run) {
  const { left_out } = run.plan;
  const note = `The largest saving first${left_out > 0 ? `; ${counted(left_out, "smaller finding")} left out` : ""}.`;
  return card("plan", "The plan", note, planList(run));
}

/** @param {Run} run */
export function adviceCard(run) {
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
  return card(
    "advice",
    title,
    null,
    h("ol", { class: "plan" }, items),
    remark(why),
    coverageNote(run),
  );
}
