// The flame graph, from op to shape to kernel, and the table of kernels under the zoomed frame.
import { h, setChildren } from "./dom.js";
import { framesOf, withShapesMerged } from "./frames.js";
import { navigate } from "./history.js";
import { counted, duration, percent, share } from "./numbers.js";
import { hasOps, kernelsTable } from "./ops.js";
import { card, colourOf, remark } from "./parts.js";
import { followRoute, opensPanel, route, viewAddress } from "./route.js";
import { launchesOf, weightOfAll } from "./totals.js";

const minFrameWidth = 0.002;
const minShapeWidth = 0.04;

/** The styles hide a prefix such as "aten::" in a frame that has no room for it.
 * @param {string} name */
function frameLabel(name) {
  const [prefix = ""] = name.match(/^(\w+::)+(\w+: )?(?=.)/) ?? [];
  return [h("span", {}, name.slice(prefix.length)), prefix && h("span", {}, prefix)];
}

class Flame {
  /** @param {Run} run */
  constructor(run) {
    const frames = framesOf(run);
    this.run = run;
    this.root = frames[0];
    /** @type {Frame | null} */
    this.top = null;
    /** @type {Map<Frame, HTMLElement>} */
    this.drawn = new Map();
    this.graph = h("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
    this.readout = h("p", { class: "readout" });
    this.inside = h("div", { id: "inside" });
    followRoute(this.graph, () => this.zoom(frames[Number(route().zoom)] ?? this.root));
  }

  /** @param {Frame} frame */
  figures({ weight, splits }) {
    const time = this.run.total_ns === null ? "" : `${duration(weight)}, `;
    const launches = counted(launchesOf(splits), "launch", "launches");
    return `${time}${percent(weight, this.root.weight)}, ${launches}`;
  }

  /** @param {Frame} frame */
  describe(frame) {
    setChildren(
      this.readout,
      h("b", {}, this.figures(frame)),
      h("span", { class: "op" }, frame.name),
    );
  }

  /** @param {Frame} frame @param {number} row @param {number} left @param {number} width */
  draw(frame, row, left, width, style = "") {
    const { kind, subject, at } = frame;
    const appearance = `frame ${kind}-frame ${style}`;
    const attributes = {
      class: appearance,
      ...(kind === "kernel" &&
        colourOf(this.run.stacks, this.run.kernels[subject].family, appearance)),
      tabindex: -1,
      title: `${frame.name}\n${this.figures(frame)}`,
      "aria-label": `${kind} ${frame.name}: ${this.figures(frame)}`,
      "--row": row,
      "--left": left,
      "--width": width,
    };
    const link = h("a", attributes, frameLabel(frame.name));
    if (kind === "kernel") opensPanel(link, { kernel: subject });
    else link.href = viewAddress("overview", { zoom: at || null });
    link.addEventListener("pointerover", () => this.describe(frame));
    link.addEventListener("focus", () => {
      this.makeCurrent(frame);
      this.uncover(link);
    });
    link.addEventListener("keydown", (event) => this.move(frame, event));
    this.drawn.set(frame, link);
  }

  /** Makes this frame the only Tab stop in the graph. @param {Frame} frame */
  makeCurrent(frame) {
    for (const [each, link] of this.drawn) link.tabIndex = each === frame ? 0 : -1;
    this.describe(frame);
  }

  /** Scrolls if the readout would cover the frame. @param {HTMLElement} link */
  uncover(link) {
    if (!link.matches(":focus-visible")) return;
    link.style.scrollMarginBottom = `${this.readout.offsetHeight}px`;
    link.scrollIntoView({ block: "nearest" });
  }

  /** @param {Frame} frame @param {KeyboardEvent} event */
  move(frame, event) {
    /** @param {Frame} parent */
    const under = (parent) => [...this.drawn.keys()].filter((child) => child.parent === parent);
    const siblings = frame.parent ? under(frame.parent) : [frame];
    /** @type {Record<string, Frame | null | undefined>} */
    const targets = {
      ArrowUp: frame.parent,
      ArrowDown: under(frame)[0],
      ArrowLeft: siblings[siblings.indexOf(frame) - 1],
      ArrowRight: siblings[siblings.indexOf(frame) + 1],
    };
    if (event.key === "Escape" && this.top !== this.root) navigate(viewAddress("overview"));
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.drawn.get(targets[event.key] ?? frame)?.focus();
  }

  /** @param {Frame} top */
  zoom(top) {
    if (top === this.top) return;
    this.top = top;
    const hadFocus = this.graph.contains(document.activeElement);
    this.drawn.clear();
    const above = [];
    for (let frame = top.parent; frame; frame = frame.parent) above.unshift(frame);
    for (const [row, frame] of above.entries()) this.draw(frame, row, 0, 1, "above");
    const queue = [{ frame: top, row: above.length, left: 0 }];
    const widthOf = (/** @type {Frame} */ frame) => share(frame.weight, top.weight);
    const fillers = [];
    let lastRow = 0;
    for (const { frame, row, left } of queue) {
      this.draw(frame, row, left, widthOf(frame));
      const least = (frame === top ? minFrameWidth : minShapeWidth) * top.weight;
      const children = withShapesMerged(this.run, frame, least);
      const narrow = children.filter((child) => widthOf(child) < minFrameWidth);
      let next = left;
      for (const child of children.filter((each) => widthOf(each) >= minFrameWidth)) {
        queue.push({ frame: child, row: row + 1, left: next });
        next += widthOf(child);
      }
      const width = narrow.reduce((sum, child) => sum + widthOf(child), 0);
      if (width < minFrameWidth) continue;
      const title = `${counted(narrow.length, "frame")} too narrow to draw`;
      const place = { "--row": row + 1, "--left": next, "--width": width };
      fillers.push(h("i", { class: "frame narrow-frame", title, ...place }));
      lastRow = Math.max(lastRow, row + 1);
    }
    this.graph.style.setProperty(
      "--rows",
      String(Math.max(lastRow, queue[queue.length - 1].row) + 1),
    );
    setChildren(this.graph, [...this.drawn.values()], fillers);
    const details = h("a", {}, `All calls of ${top.name}`);
    setChildren(
      this.inside,
      top !== this.root && kernelsTable(this.run, top.splits, "Kernels inside"),
      top.kind === "op" && remark(opensPanel(details, { op: top.subject })),
    );
    this.makeCurrent(top);
    if (hadFocus) this.drawn.get(top)?.focus();
  }
}

/** @param {Run} run */
export function flameCard(run) {
  if (!hasOps(run) || weightOfAll(run, run.splits) === 0) return null;
  const { graph, readout, inside } = new Flame(run);
  const width = run.total_ns === null ? "launches, since there are no times" : "GPU time";
  const note = `Width is ${width}. Click an op to zoom in, or a kernel to open it. Arrow keys move.`;
  return card("flame", "From op to shape to kernel", note, h("div", {}, graph, readout), inside);
}
