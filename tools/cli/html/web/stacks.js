// Stacked bars by legend label.
import { h } from "./dom.js";
import { compact, counted, duration, percent, share } from "./numbers.js";
import { colourOf, swatch } from "./parts.js";

/** @param {Stacks} stacks @param {number} amount */
export const amountOf = (stacks, amount) => (stacks.is_timed ? duration(amount) : compact(amount));

/** @param {Stacks} stacks @param {number} part */
export const partName = (stacks, part) => stacks.labels[part] ?? "other";

/** The parts that some bar has. @param {Stacks} stacks */
export const partsOf = (stacks) =>
  [...stacks.bars[0].parts.keys()].filter((part) => stacks.bars.some((bar) => bar.parts[part] > 0));

/** @param {Stacks} stacks @param {Bar} bar @param {number} longest The amount that fills the width. */
export function stackedBar(stacks, bar, longest) {
  const pieces = bar.parts.map((amount, part) => {
    const folded = part === stacks.labels.length ? ` (${counted(bar.other_labels, "label")})` : "";
    const size = `${amountOf(stacks, amount)}, ${percent(amount, bar.total)}`;
    const title = `${partName(stacks, part)}${folded}: ${size}`;
    const appearance = colourOf(stacks, stacks.labels[part]);
    const fraction = share(amount, bar.total);
    return amount > 0 && h("i", { ...appearance, "--part": fraction, "data-part": part, title });
  });
  const label = `${bar.title}: ${amountOf(stacks, bar.total)}`;
  const attributes = { role: "img", "aria-label": label, "--length": share(bar.total, longest) };
  return h("div", { class: "stack", ...attributes }, pieces);
}

/** Hovering over a part, or over its label, highlights that part in every bar.
 * @param {HTMLElement} chart */
export function withHighlight(chart) {
  /** @param {Event} event */
  const highlight = ({ type, target }) => {
    const row = target instanceof Element ? (target.closest("tr") ?? target) : null;
    const marked = row?.closest("[data-part]") ?? row?.querySelector("[data-part]");
    const part = type.endsWith("out") ? null : marked?.getAttribute("data-part");
    for (const piece of chart.querySelectorAll(".stack > i")) {
      piece.classList.toggle("dim", Boolean(part) && piece.getAttribute("data-part") !== part);
    }
  };
  for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) {
    chart.addEventListener(type, highlight);
  }
  return chart;
}

/** @param {Stacks} stacks @param {number} part */
export const partLabel = (stacks, part) =>
  h(
    "span",
    { class: "name", "data-part": part },
    swatch(stacks, stacks.labels[part]),
    partName(stacks, part),
  );

/** @param {Stacks} stacks */
export function stackedBars(stacks) {
  const longest = stacks.bars.reduce((most, bar) => Math.max(most, bar.total), 0);
  const rows = stacks.bars.map((bar) =>
    h(
      "div",
      { class: "bar" },
      h("p", {}, h("b", {}, bar.title), h("span", { class: "faint" }, bar.subtitle)),
      h(
        "p",
        { class: "wall-time faint" },
        bar.wall_time.map((line) => h("span", {}, line)),
      ),
      bar.total > 0
        ? h("div", {}, stackedBar(stacks, bar, longest), h("b", {}, amountOf(stacks, bar.total)))
        : h("div", { class: "faint" }, "No GPU time"),
    ),
  );
  const legend = partsOf(stacks).map((part) => h("li", {}, partLabel(stacks, part)));
  return [rows, h("ul", { class: "legend", "aria-label": "Legend" }, legend)];
}
