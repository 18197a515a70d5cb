// The source view: each counted line with its share of the work or of idle lanes, and each loop's histogram.
import { h } from "./dom.js";
import { replaceAddress } from "./history.js";
import { hotLines, measureOf, workDetails, workShare } from "./hot_lines.js";
import { byteSize, compact, counted, grouped, interval, percent, share } from "./numbers.js";
import {
  card,
  definitionList,
  histogram,
  idleShare,
  kernelLink,
  lineLink,
  opName,
  prose,
  remark,
} from "./parts.js";
import { findingList } from "./plan.js";
import { addressWith, page, route } from "./route.js";
import { idleColumn, ifKnown, numeric, table } from "./table.js";

const keywords =
  "auto bool break case const constexpr continue do double else float for if inline int long " +
  "return static struct switch template typename unsigned using void while __\\w+__";
const tokenKinds = ["comment", "ours", "keyword"];
const tokens = new RegExp(
  `"(?:\\\\.|[^"])*"|(//.*)|\\b(AK_[A-Z_]+)|\\b(${keywords.replaceAll(" ", "|")})\\b`,
  "g",
);

const pythonTokens =
  /"(?:\\.|[^"])*"|(#.*)|\b(tl\.\w+)|\b(def|elif|else|for|if|in|return|while)\b/g;

/** @param {string} code @param {RegExp} pattern with a group for each of `tokenKinds` */
function highlighted(code, pattern) {
  /** @type {Child[]} */
  const pieces = [];
  let done = 0;
  for (const match of code.matchAll(pattern)) {
    const kind = tokenKinds[match.slice(1).findIndex(Boolean)];
    pieces.push(code.slice(done, match.index), h("span", { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [pieces, code.slice(done)];
}

/** @param {Loop} loop */
function tripColumns({ histogram, entries }) {
  return histogram.map(({ low, high, count }) => ({
    count,
    label: interval(low, high),
    tip: `${interval(low, high)} ${high === 1 ? "trip" : "trips"}: ${percent(count, entries)} of entries`,
  }));
}

/** @param {Line} line @param {boolean} withIdle whether the row's figure is about something else */
function lineSummary(line, withIdle) {
  if (!line.loop) {
    const idle = withIdle && line.idle > 0 && `, ${idleShare(line)} idle`;
    return h(
      "span",
      {},
      `${compact(line.total)} ${line.kind === "mask" ? "test" : line.kind}s`,
      idle,
    );
  }
  const { min, max } = line.loop;
  const columns = tripColumns(line.loop).map(({ count, tip }) => ({ count, tip }));
  return h("span", {}, `${interval(min, max)} ${max === 1 ? "trip" : "trips"}`, histogram(columns));
}

/** @param {Line} line @returns {[string, Child][]} */
function lineFigures({ loop, access, idle, total }) {
  if (loop) {
    return [
      ["Entries", grouped(loop.entries)],
      ["Trips", grouped(loop.trips)],
      ["Mean trips", share(loop.trips, loop.entries).toFixed(1)],
      ["Idle trips", loop.idle_trips !== null && grouped(loop.idle_trips)],
    ];
  }
  const deep = access?.requests;
  const warps = deep ? deep.warps_on + deep.warps_off + deep.warps_split : 0;
  return [
    ["Elements", grouped(total)],
    ["Masked off", grouped(idle)],
    ["Moved", access && access.bytes > 0 && byteSize(access.bytes)],
    ["Split warps", deep && percent(deep.warps_split, warps)],
    [
      "Sectors",
      deep && deep.sectors > 0 && `${share(deep.sectors, deep.ideal_sectors).toFixed(2)}× ideal`,
    ],
    ["Bank conflicts", deep && deep.shared_requests > 0 && grouped(deep.bank_conflicts)],
  ];
}

/** @param {Run} run @param {number} at */
function lineDetails(run, at) {
  const line = run.lines[at];
  if (line.work) return workDetails(run, at);
  const { loop } = line;
  const splits = table(
    line.splits.toSorted((a, b) => b.idle - a.idle),
    [
      {
        title: "Kernel",
        cell: ({ kernel, label }) => (kernel === null ? label : kernelLink(run, kernel)),
      },
      {
        title: "In",
        cell: ({ ops, values, sampled, is_merged }) => [
          ops.map((op, nth) => h("div", {}, nth > 0 && "or ", opName(op))),
          values && h("div", { class: "op" }, values),
          sampled > 0 && h("div", { class: "faint" }, `Scaled from ${grouped(sampled)} counted.`),
          is_merged && h("div", { class: "faint" }, "Launches merged: the counter table was full."),
        ],
      },
      idleColumn("Idle lanes", () => line),
      line.splits.length > 1 &&
        ifKnown(
          line.splits,
          numeric(
            "Sectors",
            ({ requests }) =>
              requests?.sectors ? share(requests.sectors, requests.ideal_sectors) : null,
            (ratio) => `${ratio.toFixed(2)}× ideal`,
          ),
        ),
      line.splits.length > 1 &&
        ifKnown(
          line.splits,
          numeric(
            "Bank conflicts",
            ({ requests }) => (requests?.shared_requests ? requests.bank_conflicts : null),
            grouped,
          ),
        ),
    ],
    { first: 6 },
  );
  return h(
    "div",
    { class: "about" },
    h("p", {}, h("code", {}, line.macro)),
    !line.is_exact && remark("These counts are not exact. The warnings say why."),
    definitionList("figures small", lineFigures(line)),
    loop && loop.histogram.length > 1 && histogram(tripColumns(loop), "large labelled"),
    loop && h("p", {}, prose(loop.advice)),
    findingList(run, (finding) => finding.line === at),
    line.splits.length > 0 && splits,
  );
}

/** The heat of a row, and its figure: its share of a kernel's work if known, else of idle lanes.
 * @param {Line[]} lines @returns {[number, string]} */
function heatOf(lines) {
  const heat = (/** @type {Line} */ line) => line.work?.share ?? share(line.idle, line.total);
  const measured = lines.filter(({ work }) => work);
  const candidates = measured.length > 0 ? measured : lines;
  const hottest = candidates.reduce((most, line) => (heat(line) > heat(most) ? line : most));
  return [heat(hottest), hottest.work ? workShare(hottest) : idleShare(hottest)];
}

/** @param {Run} run @param {SourceFile["rows"][number]} row @param {number[]} annotated @param {boolean} isPython */
function sourceRow(run, { number, code }, annotated, isPython) {
  const text = [
    h("span", { class: "line-number" }, String(number)),
    h("code", {}, highlighted(code.join("\n"), isPython ? pythonTokens : tokens)),
  ];
  if (annotated.length === 0) return h("div", { class: "row" }, h("span", {}), text);
  const lines = annotated.map((at) => run.lines[at]);
  const [heat, figure] = heatOf(lines);
  const findings = run.plan.findings.filter(({ line }) => annotated.includes(line ?? -1));
  /** @param {Finding} finding */
  const flag = ({ priority, title }) => h("span", { class: `badge ${priority}` }, prose(title));
  const summary = h(
    "summary",
    { class: "row", "--heat": heat },
    h("span", { class: heat > 0 ? "heat" : "heat faint" }, figure),
    text,
    h(
      "span",
      { class: "beside" },
      lines
        .filter((line) => !line.work)
        .map((line) =>
          lineSummary(
            line,
            lines.some(({ work }) => work),
          ),
        ),
      findings.map(flag),
    ),
  );
  const details = h("details", { "data-line": number, "data-lines": annotated.join(" ") }, summary);
  const complete = () => details.append(...annotated.map((at) => lineDetails(run, at)));
  details.addEventListener("toggle", complete, { once: true });
  summary.addEventListener("click", () => {
    if (!details.open) replaceAddress(addressWith({ line: annotated[0] }));
    else if (annotated.includes(Number(route().line))) replaceAddress(addressWith({ line: null }));
  });
  return details;
}

/** Opens the line that the address selects, if there is one, and scrolls to it. */
export function showChosenLine() {
  const details = document.querySelector(`[data-lines~="${Number(route().line)}"]`);
  if (!(details instanceof HTMLDetailsElement)) return;
  details.open = true;
  details.dispatchEvent(new Event("toggle")); // The browser's own comes too late for the scroll.
  const summary = details.querySelector("summary");
  summary?.focus({ preventScroll: true });
  summary?.scrollIntoView({ block: "start" });
}

/** Indices into `run.lines`, by "number:path". @param {Run} run */
function linesByPlace(run) {
  /** @type {Map<string, number[]>} */
  const byPlace = new Map();
  for (const [at, { number, path }] of run.lines.entries()) {
    const place = `${number}:${path}`;
    if (!byPlace.has(place)) byPlace.set(place, []);
    byPlace.get(place)?.push(at);
  }
  return byPlace;
}

/** @param {Run} run @param {SourceFile} file @param {number} nth @param {Map<string, number[]>} byPlace */
function fileCard(run, { path, rows, is_from_file }, nth, byPlace) {
  const drawn = rows.map((row, at) => [
    at > 0 && row.number > rows[at - 1].number + 1 && is_from_file && h("hr", {}),
    sourceRow(run, row, byPlace.get(`${row.number}:${path}`) ?? [], path.endsWith(".py")),
  ]);
  const absent = page.content.with_source
    ? "The file has changed, or is neither in the project nor beside the profile."
    : "--source adds the lines around these.";
  const measure = measureOf(run.lines.filter((line) => line.path === path));
  const legend = `The figure is the share of ${measure}. Click a line for its counts.`;
  const note = is_from_file ? legend : `${legend} ${absent}`;
  return card(`file-${nth}`, path || "(unknown file)", note, h("div", { class: "source" }, drawn));
}

/** @param {Run} run */
export function sourceView(run) {
  const rows = run.lines
    .flatMap((line, at) => (line.work ? [] : { ...line, at }))
    .sort((a, b) => b.idle - a.idle);
  const list = table(
    rows,
    [
      { title: "Line", cell: (row) => lineLink(run, row.at), key: (row) => row.place },
      { title: "Counted", cell: (row) => h("span", { class: "op" }, row.macro), style: "minor" },
      numeric("Idle", (row) => row.idle, compact),
      idleColumn("Share", (row) => row),
    ],
    { first: 5, sortedBy: "Idle" },
  );
  const note = "An idle lane is not always lost time: a masked-off load moves no bytes.";
  const byPlace = linesByPlace(run);
  const hot = hotLines(run);
  return [
    hot &&
      card(
        "hot",
        "Hot lines",
        [
          `A line's share is of ${measureOf(run.lines)}.`,
          run.lines.some(({ kind }) => kind === "samples") &&
            " A sample lands on the instruction that waits, such as the first use of a load.",
        ],
        hot,
      ),
    rows.length > 0 &&
      card("lines", counted(rows.length, "mask or loop", "masks and loops"), note, list),
    run.files.map((file, nth) => fileCard(run, file, nth, byPlace)),
  ];
}
