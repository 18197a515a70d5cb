// Small pieces that several views share.
import { h } from "./dom.js";
import { counted, percent, share } from "./numbers.js";
import { opensPanel, page, viewAddress } from "./route.js";

/** @param {string} id @param {string} title @param {Child} note @param {Child[]} children */
export function card(id, title, note, ...children) {
  return h(
    "section",
    { class: "card", id, "aria-label": title },
    h("header", {}, h("h2", {}, title), note && h("p", { class: "faint" }, note)),
    children,
  );
}

/** @param {string} label @param {[string, string, boolean][]} links Title, address, is current. */
export function tabs(label, links) {
  const drawn = links.map(([title, href, isCurrent]) =>
    h("a", { href, "aria-current": isCurrent && "page" }, title),
  );
  return links.length > 1 && h("nav", { class: label.toLowerCase(), "aria-label": label }, drawn);
}

/** Left out if it has no content. @param {string} title @param {Child} content */
export const panelPart = (title, content) =>
  content && h("section", { "aria-label": title }, h("h3", {}, title), content);

/** Shows what is between backticks as code. @param {string} text */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));

/** @param {Child[]} children */
export const remark = (...children) => h("p", { class: "remark" }, children);

/** Rows with no value are left out. @param {string} style @param {[string, Child][]} rows */
export function definitionList(style, rows) {
  const given = rows.filter(([, value]) => value);
  return h(
    "dl",
    { class: style },
    given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** A label that is not in `stacks` gets the colour of "other".
 * @param {Stacks} stacks @param {string | undefined} label */
export function colourOf(stacks, label, style = "") {
  const { palette } = page.content;
  const at = label === undefined ? -1 : stacks.labels.indexOf(label);
  return {
    class: `${style} painted${at >= palette.length ? " hatched" : ""}`,
    "--paint": at < 0 ? null : palette[at % palette.length],
  };
}

/** @param {Stacks} stacks @param {string | undefined} label */
export const swatch = (stacks, label) => h("i", colourOf(stacks, label, "swatch"));

/** @param {number} part From 0 to 1. @param {Child} text */
export function meter(part, text, style = "") {
  const bar = h("i", { "--part": Math.min(part, 1) });
  return h("span", { class: `meter ${style}` }, h("span", {}, text), bar);
}

/** @param {NumberOrNull} part @param {NumberOrNull} whole */
export const shareMeter = (part, whole) => meter(share(part, whole), percent(part, whole));

/** For a loop, the share is an upper bound. @param {Line} line @param {Waste} waste */
export const idleShare = (line, waste = line) =>
  `${line.loop && waste.idle > 0 ? "≤ " : ""}${percent(waste.idle, waste.total)}`;

/** @param {Run} run @param {number} at */
export function kernelLink(run, at) {
  const kernel = run.kernels[at];
  const link = h("a", { class: "name" }, swatch(run.stacks, kernel.family), kernel.label);
  return opensPanel(link, { kernel: at });
}

/** @param {Run} run @param {number} at */
export const lineLink = (run, at) =>
  h("a", { class: "place", href: viewAddress("source", { line: at }) }, run.lines[at].place);

/** The kernel's annotated lines, with only its own counts, sorted by idle lanes.
 * @param {Run} run @param {number} kernel */
export function linesOf(run, kernel) {
  const rows = run.lines.flatMap((line, at) => {
    const own = line.splits.filter((split) => split.kernel === kernel);
    const idle = own.reduce((sum, split) => sum + split.idle, 0);
    const total = own.reduce((sum, split) => sum + split.total, 0);
    return own.length > 0 ? { line, at, idle, total } : [];
  });
  return rows.sort((a, b) => b.idle - a.idle);
}

/** @param {Name} op */
export const opName = (op) => h("span", { class: "op" }, page.names[op] || "(outside any op)");

/** Collapses all warnings but the first `shown`. @param {string[]} warnings */
export function warningList(warnings, shown = 2) {
  const most = 200;
  const item = (/** @type {string} */ warning) => h("li", {}, prose(warning));
  if (warnings.length === 0) return null;
  const rest = warnings.slice(shown, most);
  if (warnings.length > most) rest.push(`And ${warnings.length - most} more.`);
  const summary = counted(warnings.length - shown, shown > 0 ? "more warning" : "warning");
  return h(
    "aside",
    { class: "warnings", "aria-label": "Warnings" },
    shown > 0 && h("ul", {}, warnings.slice(0, shown).map(item)),
    rest.length > 0 && h("details", {}, h("summary", {}, summary), h("ul", {}, rest.map(item))),
  );
}

/** @param {{count: number, tip: string, label?: string}[]} columns */
export function histogram(columns, style = "") {
  const most = Math.max(...columns.map((column) => column.count));
  const label = columns.flatMap((column) => (column.count > 0 ? column.tip : [])).join("; ");
  return h(
    "span",
    { class: `histogram ${style}`, role: "img", "aria-label": label },
    columns.map(({ count, tip, label }) =>
      h(
        "span",
        { title: tip, class: count > 0 ? null : "none" },
        h("i", { "--part": share(count, most) }),
        label && h("small", {}, label),
      ),
    ),
  );
}
