// The lines of kernels by their share of instructions, from `--lines`, or of samples, from `--stalls`.
import { h } from "./dom.js";
import { compact, percent } from "./numbers.js";
import { definitionList, lineLink } from "./parts.js";
import { findingList } from "./plan.js";
import { numeric, table } from "./table.js";

/** What the shares of these lines are of. @param {Line[]} lines */
export function measureOf(lines) {
  const kinds = new Set(lines.flatMap(({ work, kind }) => (work ? kind : [])));
  if (kinds.size > 1) return "its kernel's samples, or if it has none, of its instructions";
  return kinds.size > 0 ? `its kernel's ${[...kinds]}` : "idle lanes";
}

/** @param {Line} line */
export const workShare = (line) => percent(line.work?.share ?? 0, 1);

/** The table of one kernel's lines or of all, the costliest first. Null if there are none.
 * @param {Run} run @param {number} [kernel] */
export function hotLines(run, kernel) {
  const all = run.lines.flatMap((line, at) => (line.work ? { ...line, at } : []));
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
        cell: (row) => h("span", { class: "name" }, row.macro),
        key: (row) => row.macro,
      },
      numeric(
        "Of its kernel",
        (row) => row.work?.share ?? 0,
        (share) => percent(share, 1),
      ),
      { title: "Notes", cell: (row) => row.work?.notes, style: "faint minor" },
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
    h("p", {}, h("code", {}, line.macro)),
    definitionList("figures small", [
      [line.kind === "samples" ? "Samples" : "Warp instructions", compact(work?.count ?? 0)],
      ["Of its kernel", workShare(line)],
    ]),
    work?.notes && h("p", {}, work.notes),
    findingList(run, (finding) => finding.line === at),
  );
}
