// The lines of kernels by their share of instructions, from `--lines`, or of samples, from `--stalls`.
import { h } from "./dom.js";
import { compact, percent } from "./numbers.js";
import { definitionList, lineLink, opName } from "./parts.js";
import { findingList } from "./plan.js";
import { numeric, table } from "./table.js";

/** A kernel's samples are a better measure of its time than its instructions, if it has both.
 * @template {Line} Row @param {Row[]} lines */
export function bestMeasured(lines) {
  const sampled = new Set(lines.filter(({ kind }) => kind === "samples").map(({ macro }) => macro));
  return lines.filter(
    ({ work, kind, macro }) => work && (kind === "samples" || !sampled.has(macro)),
  );
}

/** @param {Line} line */
export const workShare = (line) => percent(line.work?.share ?? 0, 1);

/** The table of one kernel's lines or of all, the costliest first. Null if there are none.
 * @param {Run} run @param {number} [kernel] */
export function hotLines(run, kernel) {
  const all = bestMeasured(run.lines.map((line, at) => ({ ...line, at })));
  const rows = all.filter(({ work }) => kernel === undefined || work?.kernel === kernel);
  /** @param {Line} line */
  const cost = ({ work }) => (work?.share ?? 0) * (run.kernels[work?.kernel ?? -1]?.total_ns ?? 1);
  if (rows.length === 0) return null;
  return table(
    rows.sort((a, b) => cost(b) - cost(a)),
    [
      { title: "Line", cell: (row) => lineLink(run, row.at), key: (row) => row.place },
      kernel === undefined && {
        title: "Kernel",
        cell: (row) => row.macro,
        key: (row) => row.macro,
      },
      numeric(
        "Of its kernel",
        (row) => row.work?.share ?? 0,
        (share) => percent(share, 1),
      ),
      { title: "Notes", cell: (row) => row.work?.notes, style: "faint" },
    ],
    { first: 5 },
  );
}

/** @param {Run} run @param {number} at */
export function workDetails(run, at) {
  const line = run.lines[at];
  const { work } = line;
  return h(
    "div",
    { class: "about" },
    h(
      "p",
      {},
      h("code", {}, line.macro),
      work && line.kind !== "samples" && [" in ", opName(work.op)],
    ),
    definitionList("figures small", [
      [line.kind === "samples" ? "Samples" : "Warp instructions", compact(work?.count ?? 0)],
      ["Of its kernel", workShare(line)],
    ]),
    work?.notes && h("p", {}, work.notes),
    findingList(run, (finding) => finding.line === at),
  );
}
