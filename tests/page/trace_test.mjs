// Tests `--format trace` by reading it with the trace engine of Chrome's DevTools.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { commandTest, packages, readJson, recorded } from "./harness.mjs";
import { kernel, profile, timed, torchTrace } from "./samples.mjs";

const handler = (name) =>
  import(pathToFileURL(`${packages}@paulirish/trace_engine/models/trace/handlers/${name}Handler.js`));

/** Slices with the names of their process, thread and parent; and arrows, as pairs of slices. */
async function readTrace(folder, ...args) {
  const { traceEvents } = JSON.parse(folder.autokernel("report", "--format", "trace", ...args));
  const handlers = await Promise.all(["Meta", "Samples", "NetworkRequests", "Renderer", "Flows"].map(handler));
  for (const each of handlers) each.reset();
  for (const each of handlers) for (const event of traceEvents) each.handleEvent(event);
  for (const each of handlers) await each.finalize({});
  const [meta, , , renderer, { flows }] = handlers.map((each) => each.data());
  const slices = new Map();
  for (const [pid, { threads }] of renderer.processes) {
    for (const { name: thread, entries } of threads.values()) {
      for (const event of entries) {
        const node = renderer.entryToNode.get(event) ?? assert.fail(`${event.name} was dropped`);
        const process = meta.processNames.get(pid).args.name;
        slices.set(event, { ...event, process, thread, parent: node.parent?.entry.name });
      }
    }
  }
  return { slices: [...slices.values()], arrows: flows.map((ends) => ends.map((end) => slices.get(end))) };
}

const ns = (us) => Math.round(us * 1000);

commandTest("a GPU's timeline loads completely, with an arrow from each kernel's innermost op", async (folder) => {
  const file = recorded("transformer_timeline.json");
  const { timeline_names: names, timeline_ranges: ranges, timeline_gpu: spans } = readJson(file);
  const { slices, arrows } = await readTrace(folder, file);
  assert.equal(slices.length, ranges.length + spans.length);
  const kernels = spans.filter((span) => span.kernel);
  assert.ok(kernels.length > 20);
  assert.equal(arrows.length, kernels.length);
  for (const span of kernels) {
    const [from, to] = arrows.find(([, end]) => ns(end.ts) === span.start_ns);
    assert.deepEqual(
      [to.args.name, ns(to.dur), to.process],
      [names[span.name], span.duration_ns, `GPU ${span.device}`],
    );
    assert.match(to.thread, new RegExp(`^stream ${span.stream}\\b`));
    const containsCall = (range) =>
      range.thread === span.thread &&
      range.start_ns <= span.called_ns &&
      span.called_ns < range.start_ns + range.duration_ns;
    const [innermost] = ranges.filter(containsCall).sort((a, b) => a.duration_ns - b.duration_ns);
    assert.deepEqual([from.name, ns(from.ts)], [names[innermost.name], innermost.start_ns]);
  }
});

function writeSmall(folder) {
  const names = ["Outer", "Inner", "Other", "a", "b", "memset"];
  const span = (name, start_ns, duration_ns) => ({ name: names.indexOf(name), start_ns, duration_ns });
  const launch = (name, start, called_ns, thread = 1) => ({
    ...span(name, start, 100),
    stream: 7,
    kernel: true,
    called_ns,
    thread,
  });
  const kernels = [kernel("a", [100], ["Outer", "Inner"]), kernel("b", [100, 100, 100])];
  kernels[1].splits = [["Outer"], ["Other"], []].map((stack) => kernel("b", [100], stack).splits[0]);
  const timeline = {
    timeline_names: names,
    timeline_ranges: [
      { ...span("Inner", 20, 20), thread: 1 },
      { ...span("Other", 5, 80), thread: 2 },
      { ...span("Outer", 10, 80), thread: 1 },
    ],
    timeline_gpu: [
      launch("a", 100, 30),
      launch("b", 150, 50),
      launch("b", 300, 30, 2),
      launch("b", 500, 95),
      { ...span("memset", 700, 5), stream: 9, kernel: false },
    ],
  };
  return folder.write("run.json", profile(kernels, {}, timeline));
}

commandTest("arrows start on the launching thread, and overlapping kernels get separate lanes", async (folder) => {
  const { slices, arrows } = await readTrace(folder, writeSmall(folder));
  assert.deepEqual(arrows.map(([from, to]) => `${from.name} ${to.name} ${to.thread}`).sort(), [
    "Inner a stream 7",
    "Other b stream 7",
    "Outer b stream 7, lane 2",
  ]);
  assert.equal(slices.find((slice) => slice.name === "Inner").parent, "Outer");
  assert.equal(slices.find((slice) => slice.name === "memset").thread, "stream 9");
});

commandTest("filters keep the matching kernels and the ops around them", async (folder) => {
  const left = async (...args) =>
    (await readTrace(folder, writeSmall(folder), ...args)).slices
      .map((slice) => slice.name)
      .sort()
      .join(" ");
  assert.equal(await left("--kernel", "a"), "Inner Outer a");
  assert.equal(await left("--op", "outer"), "Inner Outer a b");
  assert.equal(await left("--op", "other"), "Other b");
  assert.equal(await left("--top", "1"), "Other Outer b b b");

  const untraced = {
    ...readJson(`${folder.path}/run.json`),
    kernels: [],
    timeline_gpu: [],
    ops: [{ name: "Outer", calls: 1 }],
  };
  const { slices } = await readTrace(folder, folder.write("ops.json", untraced), "--op", "outer");
  assert.deepEqual(
    slices.map((slice) => slice.name),
    ["Outer", "Inner"],
  );
});

commandTest("our own trace and CSV reports are rejected as input", (folder) => {
  for (const name of ["own.trace.json", "own.csv"]) {
    folder.exits(0, "report", writeSmall(folder), "-o", name);
    assert.match(folder.exits(2, "report", name).stderr, /Give the profile itself/);
  }
});

commandTest("without a timeline, the error says how to record one", (folder) => {
  const errorFor = (...files) => folder.exits(2, "report", ...files, "-o", "out.trace.json").stderr;
  assert.match(errorFor(folder.write("plain.json", timed({ k: 1 }))), /autokernel run --timeline/);
  assert.match(errorFor(folder.write("torch.json", torchTrace([["op", 1, "k", 1]]))), /as it is/);
  assert.match(errorFor(writeSmall(folder), "plain.json"), /one file at a time/);
});
