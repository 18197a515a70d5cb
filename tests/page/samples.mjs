// Builds sample profiles and traces. The profiles follow docs/file-format.md.
import { sum } from "./harness.mjs";

export function timing(durations) {
  const buckets = new Map();
  for (const ns of durations.toSorted((a, b) => a - b)) {
    const size = 2 ** Math.max(Math.floor(Math.log2(ns)) - 5, 0);
    const low = ns - (ns % size);
    buckets.set(low, [low, low + size - 1, (buckets.get(low)?.[2] ?? 0) + 1]);
  }
  return {
    calls: durations.length,
    total_ns: sum(durations, (ns) => ns),
    min_ns: Math.min(...durations),
    max_ns: Math.max(...durations),
    histogram: [...buckets.values()],
  };
}

/** `stack` has the ops around it, outermost first. */
export function kernel(name, durations, stack = [], more = {}) {
  const split = { op: stack.at(-1) ?? null, parents: stack.slice(0, -1), ...timing(durations) };
  return { name, short_name: name, op_type: "other", splits: [split], ...timing(durations), ...more };
}

export function site(file, line, macro, more = {}) {
  const counts = { total: 100, false: 25, bytes: 0 };
  const splits = [{ kernel: more.kernel ?? "k", op: more.op, ...counts }];
  return { file, line, macro, code: macro, kind: "mask", exact: true, splits, ...counts, ...more };
}

export function profile(kernels, run = {}, more = {}) {
  return {
    format: "autokernel-profile",
    version: 1,
    source: "cupti",
    run: { iterations: 1, ...run },
    kernels,
    ...more,
  };
}

/** A profile with one call of each of `{name: nanoseconds}`. */
export const timed = (times, run) =>
  profile(
    Object.entries(times).map(([name, ns]) => kernel(name, [ns])),
    run,
  );

/** A torch.profiler trace. Each launch is [op, the rows of its input, kernel, microseconds]. */
export function torchTrace(launches) {
  const traceEvents = launches.flatMap(([op, rows, name, dur], at) => {
    const host = { ph: "X", pid: 1, tid: 1, ts: 1000 * at };
    const inputs = { "Input Dims": [[rows, 64]], "Input type": ["float"] };
    const args = { correlation: at + 1, device: 0, stream: 7 };
    return [
      { ...host, cat: "cpu_op", name: op, dur: 50, args: inputs },
      { ...host, cat: "cuda_runtime", name: "cudaLaunchKernel", ts: host.ts + 10, dur: 5, args },
      { ph: "X", pid: 0, tid: 7, cat: "kernel", name, ts: host.ts + 20, dur, args },
    ];
  });
  return { schemaVersion: 1, traceEvents };
}

/** Returns a repeatable generator of numbers that are uniform from 0 to 1. */
export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** A live PyTorch profile. aten::mm has two shapes, runs under three stacks, and takes 70 of 100 us. */
export function training() {
  const modules = [
    { model: "Net", path: null, class: "Net" },
    { model: "Net", path: "layers.*", class: "Block" },
    { model: "Net", path: "layers.*.up", class: "Linear" },
  ];
  const at = (depth, line, code, phase = "forward") => ({
    modules: modules.slice(0, depth),
    phase,
    file: "/src/train.py",
    line,
    code,
  });
  const [big, small] = ["aten::mm[(64,32)bf16,(32,32)bf16]", "aten::mm[(8,32)bf16,(32,32)bf16]"];
  const launch = (name, ns, stack, call_site) => {
    const launched = kernel(name, [ns], stack);
    return { ...launched, splits: [{ ...launched.splits[0], call_site }] };
  };
  const kernels = [
    launch("gemm_nn", 20_000, ["Net(x)[]", "aten::linear[(64,32)bf16]", big], at(3, 12, "y = self.up(x)")),
    launch("gemm_nt", 40_000, ["backward", big], at(3, 12, "y = self.up(x)", "backward")),
    launch("gemm_small", 10_000, ["Net(x)[]", small], at(1, 20, "return y @ w")),
    launch("gelu", 25_000, ["Net(x)[]", "aten::gelu[(64,32)bf16]"], at(2, 13, "return gelu(y)")),
    kernel("stray", [5000]),
  ];
  const op = (name, calls, ns, flops, bytes) => ({
    name,
    calls,
    gpu_ns: ns,
    inclusive_ns: ns,
    work: { flops, bytes, dtype: "bf16" },
  });
  return profile(kernels, {}, { ops: [op(big, 2, 60_000, 1.2e9, 6e6), op(small, 1, 10_000, 2e7, 4.5e6)] });
}

/** `count` kernels, each with a label and an op of its own. The first is the slowest. */
export const manyKernels = (count, stack = []) =>
  profile(Array.from({ length: count }, (_, at) => kernel(`k${at}`, [9000 - at], [...stack, `Op${at}[]`])));
