// The views of several runs side by side, and of the diff of two runs.
import { h, setChildren } from "./dom.js";
import { duration, grouped, percent, share } from "./numbers.js";
import { card, prose } from "./parts.js";
import { opensPanel, page } from "./route.js";
import { amountOf, partLabel, partName, partsOf, stackedBars, withHighlight } from "./stacks.js";
import { numeric, table } from "./table.js";
import { panelOfOp } from "./totals.js";

const maxBarColumns = 8;

/** What the bars and the diff are divided by. A page of many files has no `runs` to say. */
export function perIterationNote() {
  const { runs } = page.content;
  const found = new Set(runs.map((run) => run.has_steps));
  if (found.size === 1) return `figures are per ${found.has(true) ? "iteration" : "run"}`;
  return "figures are per iteration, or per run where no steps were found";
}

/** @param {Stacks} stacks @param {boolean} withFigures */
function barsCard(stacks, withFigures) {
  const parts = partsOf(stacks);
  /** @type {Column<number>[]} */
  const columns = stacks.bars.map((bar) =>
    numeric(
      bar.title,
      (part) => bar.parts[part] || null,
      (amount) => amountOf(stacks, amount),
    ),
  );
  /** @type {Column<number>} */
  const label = {
    title: "Label",
    cell: (part) => partLabel(stacks, part),
    key: (part) => partName(stacks, part),
  };
  const fits = withFigures && parts.length > 0 && columns.length <= maxBarColumns;
  const title = `${stacks.is_timed ? "GPU time" : "Elements"} by kernel`;
  const figures = fits && table(parts, [label, ...columns]);
  return withHighlight(card("bars", title, null, stackedBars(stacks), figures));
}

/** @param {string} verdict */
const verdictBadge = (verdict) => h("span", { class: `badge ${verdict}` }, verdict);

/** @type {Column<Change<unknown>>} */
const verdictColumn = {
  title: "Verdict",
  cell: (row) => verdictBadge(row.verdict),
  key: (row) => row.verdict,
};

/** @param {TimeChange} change */
const growth = ({ before, after }) => (after?.time_ns ?? 0) - (before?.time_ns ?? 0);

/** @param {string | null | undefined} before @param {string | null | undefined} after */
const oldAndNew = (before, after) =>
  before && after && before !== after ? `${before} → ${after}` : (after ?? before);

/** Opens the kernel or op over the diff, from the newest run that has it.
 * @param {TimeChange} change @param {"Kernel" | "Op"} what */
function changeLink({ before, after, label }, what) {
  const of = after ? 1 : 0;
  const name = (after ?? before)?.name ?? 0;
  const run = page.content.runs[of];
  const kernel = run.kernels.findIndex((each) => each.name === name);
  const opened = what === "Op" ? panelOfOp(run, name) : kernel >= 0 && { kernel };
  const element = h(opened ? "a" : "span", { class: "op", title: page.names[name] }, label);
  return opened ? opensPanel(element, { of, ...opened }) : element;
}

/** @param {TimeChange[]} changes @param {"Kernel" | "Op"} what */
function timeTable(changes, what) {
  const most = changes.reduce((largest, row) => Math.max(largest, Math.abs(growth(row))), 0);
  const isTimed = changes.some(({ before, after }) => before?.time_ns || after?.time_ns);
  const sign = (/** @type {number} */ value) => (value < 0 ? "−" : "+");
  /** @param {TimeChange} row */
  const fullName = ({ before, after }) => page.names[(after ?? before)?.name ?? 0];
  /** @param {TimeChange} row */
  const ratio = (row) =>
    row.before?.time_ns && typeof row.after?.time_ns === "number"
      ? growth(row) / row.before.time_ns
      : null;
  /** @param {number} value @param {TimeChange} row */
  const diverging = (value, { verdict }) =>
    h(
      "span",
      { class: `diverging ${value < 0 ? "down" : "up"} ${verdict}` },
      h("span", {}, sign(value) + duration(Math.abs(value))),
      h("i", { "--part": share(Math.abs(value), most) }),
    );
  return table(
    changes,
    [
      verdictColumn,
      {
        title: what,
        cell: (row) => changeLink(row, what),
        key: (row) => row.label,
      },
      isTimed && numeric("Old", (row) => row.before?.time_ns ?? null, duration),
      isTimed && numeric("New", (row) => row.after?.time_ns ?? null, duration),
      most > 0 && numeric("Difference", growth, diverging, "minor"),
      isTimed &&
        numeric("Change", ratio, (value) => `${sign(value)}${Math.abs(100 * value).toFixed(1)}%`),
      isTimed &&
        numeric(
          "Noise",
          (row) => (ratio(row) === null ? null : share(row.noise_ns, row.before?.time_ns ?? 0)),
          (value) => `${(100 * value).toFixed(1)}%`,
          "faint minor",
        ),
      {
        title: "Calls",
        style: "number minor",
        cell: ({ before, after }) =>
          oldAndNew(before && grouped(before.calls), after && grouped(after.calls)),
      },
    ],
    {
      searchText:
        changes.length > 10 ? (row) => `${row.verdict} ${row.label} ${fullName(row)}` : undefined,
      hint: "Search names and verdicts",
      first: page.content.top ?? 20,
    },
  );
}

/** @param {LineChange[]} changes @param {string} unit */
function lineTable(changes, unit) {
  /** @param {string} title @param {"before" | "after"} side @returns {Column<LineChange>} */
  const idle = (title, side) =>
    numeric(
      title,
      (row) => row[side] && share(row[side].idle, row[side].total),
      (_, { [side]: of }) => of && percent(of.idle, of.total) + (of.is_exact ? "" : " (not exact)"),
    );
  return table(
    changes,
    [
      verdictColumn,
      {
        title: "Line",
        cell: ({ before, after }) => [
          h("b", { class: "op" }, oldAndNew(before?.place, after?.place)),
          h("div", { class: "op faint" }, (after ?? before)?.code),
        ],
      },
      idle("Old idle", "before"),
      idle("New idle", "after"),
      numeric(`Old ${unit}`, (row) => row.before?.count ?? null, grouped, "minor"),
      numeric(`New ${unit}`, (row) => row.after?.count ?? null, grouped, "minor"),
    ],
    { first: page.content.top ?? 20 },
  );
}

/** @template {Change<unknown>} Row
 * @param {string} title @param {Row[]} changes @param {(rows: Row[]) => Child} list */
function changesCard(title, changes, list) {
  if (changes.length === 0) return null;
  const changed = changes.filter((change) => change.verdict !== "same");
  const container = h("div", {}, changed.length > 0 && list(changed));
  const all = h("input", { type: "checkbox" });
  all.addEventListener("change", () => {
    const rows = all.checked ? changes : changed;
    setChildren(container, rows.length > 0 && list(rows));
  });
  const note = [
    `${grouped(changed.length)} of ${grouped(changes.length)} changed. `,
    changed.length < changes.length && h("label", {}, all, " Show the rest"),
  ];
  return card(`changed-${title.toLowerCase()}`, title, note, container);
}

/** @param {Diff} diff */
function verdictCard({ summary, outcome, gates, failures, undecided, total }) {
  const reasons = [...failures, ...undecided].map((reason) => h("li", {}, prose(reason)));
  const style = outcome || total.verdict;
  return h(
    "section",
    { class: `card verdict ${style}`, id: "verdict", "aria-label": "Verdict" },
    h("h2", {}, prose(summary[0])),
    summary.slice(1).map((sentence) => h("p", {}, prose(sentence))),
    outcome && h("p", {}, verdictBadge(outcome), " ", gates && h("code", {}, gates)),
    reasons.length > 0 && h("ul", {}, reasons),
  );
}

/** @param {Stacks} stacks @param {Diff | null} diff @param {Child} warnings */
export function compareView(stacks, diff, warnings) {
  if (!diff) return [warnings, barsCard(stacks, true)];
  return [
    verdictCard(diff),
    warnings,
    barsCard(stacks, false),
    changesCard("Kernels", diff.kernels, (rows) => timeTable(rows, "Kernel")),
    changesCard("Ops", diff.ops, (rows) => timeTable(rows, "Op")),
    changesCard("Sites", diff.sites, (rows) => lineTable(rows, "elements")),
    changesCard("Loops", diff.loops, (rows) => lineTable(rows, "trips")),
  ];
}
