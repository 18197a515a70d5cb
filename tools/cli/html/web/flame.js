// The flame graph, from op to shape to kernel, and the table of kernels under the zoomed frame.
import { button, h, setChildren } from "./dom.js";
import { counted, duration, grouped, percent, share } from "./numbers.js";
import { card, colourOf, idleShare, kernelLink, lineLink, linesOf } from "./parts.js";
import { addressWith, page } from "./route.js";
import { numeric, shareColumn, table } from "./table.js";

const minFrameWidth = 0.002;

/** Each run's zoomed frame, which is restored on return from another view. @type {Map<Run, number>} */
const zooms = new Map();

class Flame {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.frames = run.frames;
    this.children = run.frames.map(() => /** @type {number[]} */ ([]));
    for (let at = 1; at < run.frames.length; ++at) {
      if (this.weight(at) > 0) this.children[run.frames[at].parent].push(at);
    }
    for (const list of this.children) list.sort((a, b) => this.weight(b) - this.weight(a));
    /** @type {Map<number, HTMLElement>} */
    this.drawn = new Map();
    this.graph = h("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
    this.readout = h("p", { class: "readout" });
    this.inside = h("div", { id: "inside" });
    this.zoom(zooms.get(run) ?? 0);
  }

  /** @param {number} at */
  weight(at) {
    return this.run.total_ns === null ? this.frames[at].calls : this.frames[at].total_ns;
  }

  /** @param {number} at */
  name(at) {
    const { kind, subject } = this.frames[at];
    if (kind === "root") return "All kernels";
    return kind === "kernel" ? this.run.kernels[subject].label : page.names[subject];
  }

  /** @param {number} at */
  figures(at) {
    const { total_ns, calls } = this.frames[at];
    const time = this.run.total_ns === null ? "" : `${duration(total_ns)}, `;
    const part = percent(this.weight(at), this.weight(0));
    return `${time}${part}, ${counted(calls, "launch", "launches")}`;
  }

  /** @param {number} at */
  describe(at) {
    setChildren(
      this.readout,
      h("b", {}, this.figures(at)),
      h("span", { class: "op" }, this.name(at)),
    );
  }

  /** @param {number} at @param {number} row @param {number} left @param {number} width */
  draw(at, row, left, width, style = "") {
    const { kind, subject } = this.frames[at];
    const appearance = `frame ${kind}-frame ${style}`;
    const attributes = {
      class: appearance,
      tabindex: -1,
      title: `${this.name(at)}\n${this.figures(at)}`,
      "aria-label": `${kind} ${this.name(at)}: ${this.figures(at)}`,
      "--row": row,
      "--left": left,
      "--width": width,
    };
    const label = width > 0.02 && h("span", {}, this.name(at));
    const link = () => ({
      ...colourOf(this.run.stacks, this.run.kernels[subject].family, appearance),
      href: addressWith({ kernel: subject }),
    });
    const frame =
      kind === "kernel"
        ? h("a", { ...attributes, ...link() }, label)
        : button(attributes, () => this.zoom(at).focus(), label);
    frame.addEventListener("pointerover", () => this.describe(at));
    frame.addEventListener("focus", () => this.makeCurrent(at));
    /** @type {HTMLElement} */ (frame).addEventListener("keydown", (key) => this.move(at, key));
    this.drawn.set(at, frame);
  }

  /** Makes this frame the only Tab stop in the graph. @param {number} at */
  makeCurrent(at) {
    for (const [each, frame] of this.drawn) frame.tabIndex = each === at ? 0 : -1;
    this.describe(at);
  }

  /** @param {number} at @param {KeyboardEvent} event */
  move(at, event) {
    /** @param {number} parent */
    const under = (parent) => this.children[parent].filter((child) => this.drawn.has(child));
    const { parent } = this.frames[at];
    const siblings = at === 0 ? [0] : under(parent);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowUp: parent,
      ArrowDown: under(at)[0],
      ArrowLeft: siblings[siblings.indexOf(at) - 1],
      ArrowRight: siblings[siblings.indexOf(at) + 1],
    };
    if (event.key === "Escape") this.zoom(0).focus();
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.drawn.get(targets[event.key] ?? at)?.focus();
  }

  /** Zooms to a frame, and returns its element. @param {number} top */
  zoom(top) {
    zooms.set(this.run, top);
    this.drawn.clear();
    const above = [];
    for (let at = top; at !== 0; at = this.frames[at].parent) above.unshift(this.frames[at].parent);
    for (const [row, at] of above.entries()) this.draw(at, row, 0, 1, "above");
    const queue = [{ at: top, row: above.length, left: 0 }];
    const widthOf = (/** @type {number} */ frame) => share(this.weight(frame), this.weight(top));
    const fillers = [];
    let lastRow = 0;
    for (const { at, row, left } of queue) {
      this.draw(at, row, left, widthOf(at));
      const narrow = this.children[at].filter((child) => widthOf(child) < minFrameWidth);
      let next = left;
      for (const child of this.children[at].slice(0, this.children[at].length - narrow.length)) {
        queue.push({ at: child, row: row + 1, left: next });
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
    setChildren(this.inside, top !== 0 && this.kernelsUnder(top));
    this.makeCurrent(top);
    return this.drawn.get(top) ?? this.graph;
  }

  /** @param {number} top */
  kernelsUnder(top) {
    const { run } = this;
    /** @type {Map<number, {at: number, weight: number, calls: number}>} */
    const sums = new Map();
    const queue = [top];
    for (const at of queue) {
      for (const child of this.children[at]) queue.push(child);
      const { kind, subject, calls } = this.frames[at];
      if (kind !== "kernel") continue;
      const sum = sums.get(subject) ?? { at: subject, weight: 0, calls: 0 };
      sums.set(subject, { ...sum, weight: sum.weight + this.weight(at), calls: sum.calls + calls });
    }
    const rows = [...sums.values()].sort((a, b) => b.weight - a.weight);
    /** @param {{at: number}} row */
    const idlestLine = ({ at }) => {
      const [most] = linesOf(run, at);
      if (!most) return "–";
      const idle = `${idleShare(most.line, most)} idle`;
      return [lineLink(run, most.at), " ", h("span", { class: "faint" }, idle)];
    };
    return table(
      rows,
      [
        { title: "Kernels inside", cell: (row) => kernelLink(run, row.at) },
        run.total_ns !== null && numeric("Time", (row) => row.weight, duration),
        shareColumn((row) => row.weight, this.weight(top)),
        numeric("Calls", (row) => row.calls, grouped, "minor"),
        run.lines.length > 0 && { title: "Line with most idle lanes", cell: idlestLine },
      ],
      { first: 10, sortedBy: "Share" },
    );
  }
}

/** @param {Run} run */
export function flameCard(run) {
  const root = run.frames[0];
  const weight = run.total_ns === null ? root.calls : root.total_ns;
  if (weight === 0 || !run.frames.some((frame) => frame.kind === "op")) return null;
  const { graph, readout, inside } = new Flame(run);
  const width = run.total_ns === null ? "launches, since there are no times" : "GPU time";
  const note = `Width is ${width}. Click an op to zoom in, or a kernel to open it. Arrow keys move.`;
  return card("flame", "From op to shape to kernel", note, graph, readout, inside);
}
