// Builds the flame graph's tree. To keep frames wide enough to label, ops are merged by name, and
// only the innermost is split by shapes.
import { grouped } from "./numbers.js";
import { page } from "./route.js";
import { weightOf } from "./totals.js";

class FrameTree {
  /** @param {Run} run @param {Pick<Frame, "parent" | "kind" | "name">} top */
  constructor(run, top) {
    this.run = run;
    /** @type {Frame[]} */
    this.frames = [{ ...top, at: 0, subject: 0, weight: 0, splits: [], children: [] }];
    /** @type {Map<string, Frame>} */
    this.known = new Map();
  }

  /** @param {Frame} parent @param {Frame["kind"]} kind @param {number} subject */
  child(parent, kind, subject) {
    const key = `${parent.at}${kind}${subject}`;
    let frame = this.known.get(key);
    if (!frame) {
      const name = kind === "kernel" ? this.run.kernels[subject].label : page.names[subject];
      const at = this.frames.length;
      frame = { at, parent, kind, subject, name, weight: 0, splits: [], children: [] };
      this.known.set(key, frame);
      this.frames.push(frame);
      parent.children.push(frame);
    }
    return frame;
  }

  /** @param {KernelSplit} split @param {[Frame["kind"], Name][]} around Outermost first. */
  add(split, around) {
    const path = [this.frames[0]];
    for (const [kind, name] of around) path.push(this.child(path[path.length - 1], kind, name));
    path.push(this.child(path[path.length - 1], "kernel", split.kernel));
    for (const frame of path) {
      frame.weight += weightOf(this.run, split);
      frame.splits.push(split);
    }
  }

  sorted() {
    for (const { children } of this.frames) children.sort((a, b) => b.weight - a.weight);
    return this.frames;
  }
}

/** The root is first. @param {Run} run */
export function framesOf(run) {
  const tree = new FrameTree(run, { parent: null, kind: "root", name: "All kernels" });
  for (const split of run.splits) {
    const ops = split.ops.map((at) => run.ops[at]);
    const innermost = ops.at(-1);
    /** @type {[Frame["kind"], Name][]} */
    const around = ops.map((op) => ["op", op.operator]);
    if (innermost && page.names[innermost.shapes]) around.push(["shape", innermost.shapes]);
    tree.add(split, around);
  }
  return tree.sorted();
}

/** The frame's children, with one frame in place of the shapes that weigh less than `least`.
 * Zooming to that frame zooms to the op. @param {Run} run @param {Frame} op @param {number} least */
export function withShapesMerged(run, op, least) {
  const isSmall = (/** @type {Frame} */ { kind, weight }) => kind === "shape" && weight < least;
  const small = op.children.filter(isSmall);
  if (small.length < 2) return op.children;
  const name = `shapes: ${grouped(small.length)}`;
  const tree = new FrameTree(run, { parent: op, kind: "shape", name });
  for (const split of small.flatMap((shape) => shape.splits)) tree.add(split, []);
  const merged = Object.assign(tree.sorted()[0], { at: op.at });
  return [...op.children.filter((child) => !isSmall(child)), merged];
}
