// Tests reports of several files: stacked bars in a page and an SVG, ranks, and the diff.
import assert from "node:assert/strict";
import {
  assertFitsWindow,
  assertShows,
  chromiumTest,
  commandTest,
  definitionsOf,
  pageTest,
  rowsOf,
  sum,
} from "./harness.mjs";
import { kernel, profile, site, timed } from "./samples.mjs";

const runs = {
  "a/run.json": { gemm: 6000, softmax: 3000, tiny: 20, small: 30 },
  "b/run.json": { gemm: 40_000, fused: 50_000, tiny: 100 },
};

/** The second run made ten steps. */
const writeRuns = (folder) =>
  Object.entries(runs).map(([name, times], at) =>
    folder.write(`out/${name}`, timed(times, { iterations: at ? 10 : 1 })),
  );

/** Each of `pieces` is [its tooltip, its width, its colour]. */
function assertBars(pieces) {
  const expected = [
    ["gemm", 6000],
    ["softmax", 3000],
    ["other", 50],
    ["gemm", 4000],
    ["fused", 5000],
    ["other", 10],
  ];
  assert.equal(pieces.length, expected.length);
  const colours = new Map();
  for (const [at, [label, ns]] of expected.entries()) {
    const [tip, width, colour] = pieces[at];
    assert.ok(tip.startsWith(label), tip);
    assertShows(tip.match(/: ([\d.]+ \S?s)/)[1], ns);
    assert.ok(Math.abs(width - (pieces[0][1] * ns) / 6000) < 1, `${tip} is ${width} wide`);
    assert.equal(colours.get(label) ?? colour, colour);
    colours.set(label, colour);
  }
  assert.equal(new Set(colours.values()).size, 4);
}

chromiumTest("files are compared per iteration, with one colour for each label", async (folder, page) => {
  await folder.show("report", ...writeRuns(folder));
  const appearance = (all) =>
    all.map((each) => [each.title, each.getBoundingClientRect().width, getComputedStyle(each).backgroundColor]);
  const pieces = await page.$$eval(".stack > i", appearance);
  assertBars(pieces);
  assert.deepEqual(await page.locator(".legend li").allTextContents(), ["gemm", "fused", "softmax", "other"]);

  await page.click("nav.files >> text=b/run.json");
  await page.waitForSelector("#time");
  assertShows((await definitionsOf(page, "main > .figures"))["GPU time"], 90_100);
  assert.equal((await page.$$eval("#time .stack > i", appearance))[1][2], pieces[4][2]);

  folder.autokernel("report", ...writeRuns(folder), "-o", "bars.svg");
  await folder.open("bars.svg");
  const parts = await page.$$eval("g.part", (all) =>
    all.map((each) => [each.textContent, each.getBBox().width, each.lastChild.getAttribute("fill")]),
  );
  assertBars(parts.slice(0, -4));
});

pageTest("a legend of long labels fits, in the page and in the SVG", async (folder, page) => {
  const times = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`${at}`.padEnd(3 * at + 5, "W"), 1000 + at]));
  const files = ["x".repeat(200), "y"].map((name) =>
    folder.write(`${name}.json`, timed(times, { gpu: "宽".repeat(90) })),
  );
  await page.setViewportSize({ width: 360, height: 700 });
  await folder.show("report", ...files);
  await assertFitsWindow(page);

  folder.autokernel("report", ...files, "--top", "99", "-o", "bars.svg");
  await folder.open("bars.svg");
  const [whole, ...boxes] = await page.$$eval("svg, text", (all) =>
    all.map((each) => each.getBoundingClientRect().toJSON()),
  );
  for (const [at, a] of boxes.entries()) {
    assert.ok(a.left >= whole.left && a.right <= whole.right && a.bottom <= whole.bottom);
    for (const b of boxes.slice(at + 1)) {
      assert.ok(a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top);
    }
  }
  const fills = await page.$$eval("g.part", (all) =>
    all.map((each) => [...each.querySelectorAll("rect")].map((box) => box.getAttribute("fill")).join()),
  );
  assert.equal(new Set(fills).size, await page.locator("text.label").count());
});

const writeRanks = (folder, times, model = () => "m") =>
  times.map((ns, rank) => {
    const wait = kernel("ncclDevKernel_AllReduce", [9000 - ns], [], { op_type: "communication" });
    return folder.write(`${rank}.json`, profile([kernel("gemm", [ns]), wait], { ranks: [rank], model: model(rank) }));
  });

chromiumTest("the ranks of one run are merged, and their spread is shown", async (folder, page) => {
  await folder.show("report", ...writeRanks(folder, [4000, 4100, 8000, 3900]));
  await page.click("nav.views >> text=Ranks");
  const gemm = (await rowsOf(page, "#spread")).find((row) => row[0] === "gemm");
  assert.deepEqual(gemm, ["gemm", "3.90 us", "4.00 us", "8.00 us", "", "2"]);
  assert.match(await page.textContent("#ranks"), /Straggler: rank 2/);
  const heights = await page.$$eval(".rank-chart .works", (all) =>
    all.map((each) => each.getBoundingClientRect().height),
  );
  assert.ok(Math.abs(heights[2] - 2 * heights[0]) < 1 && heights[0] > 10);
});

const titlesIn = (svg) => [...svg.matchAll(/x="24.0" y="[\d.]+" class="strong">([^<]*)/g)].map((match) => match[1]);

commandTest("only distinct ranks of one model are treated as one run", (folder) => {
  const titles = (files) => titlesIn(folder.autokernel("report", "--format", "svg", ...files));
  assert.deepEqual(titles(writeRanks(folder, [4000, 8000])), ["rank 0", "rank 1"]);
  assert.match(folder.autokernel("report", "--format", "svg", ...writeRanks(folder, [4000, 8000])), />9\.00 us/);
  assert.deepEqual(titles(["1.json", "1.json"]), ["1.json", "1.json"]);
  assert.deepEqual(titles(writeRanks(folder, [4000, 8000], String)), ["0.json", "1.json"]);

  const many = titles(
    writeRanks(
      folder,
      Array.from({ length: 70 }, (_, rank) => 4000 + ((rank * 13 + 5) % 70)),
    ),
  );
  assert.equal(many.length, 32);
  assert.ok(many.includes("rank 5") && many.includes("rank 48"), "the fastest and the slowest");
});

commandTest("a filter may leave one of the files empty, but not all", (folder) => {
  const args = ["report", "--format", "svg", ...writeRuns(folder)];
  const { stdout, stderr } = folder.exits(0, ...args, "--kernel", "fused");
  assert.match(stdout, /only fused.*a\/run.json.*no GPU time.*b\/run.json.*fused: 5.00 us/s);
  assert.match(stderr, /a\/run.json: nothing matches/);
  assert.match(folder.exits(2, ...args, "--kernel", "absent").stderr, /nothing matches/);
  assert.match(folder.exits(2, ...args, "--times-from", args[3]).stderr, /applies to one run/);
});

chromiumTest("a diff has the verdicts and figures of its JSON, and fails its gate", async (folder, page) => {
  const side = (name, times, idle) => {
    const kernels = Object.entries(times).map(([label, ns]) => kernel(label, Array(50).fill(ns), [`Of_${label}[]`]));
    const sites = [site("a.cu", 7, "AK_MASK(i < n)", { false: idle })];
    return folder.write(name, profile(kernels, { iterations: 5 }, { sites }));
  };
  const files = [
    side("old.json", { slow: 1e5, fast: 4e4, steady: 7e4, gone: 2e4 }, 10),
    side("new.json", { slow: 2e5, fast: 1e4, steady: 7e4, fresh: 3e4 }, 60),
  ];
  const diff = JSON.parse(folder.autokernel("diff", ...files, "--format", "json"));
  folder.exits(1, "diff", ...files, "--max-slowdown", "5", "-o", "diff.html");
  await folder.open("diff.html");
  assert.match(await page.textContent("#verdict"), /is slower.*FAILED --max-slowdown 5.*Kernel slow went/);
  assert.equal((await rowsOf(page, "#changed-kernels")).length, 4);
  await page.check("#changed-kernels input");
  const rows = await rowsOf(page, "#changed-kernels");
  assert.equal(rows.length, diff.kernels.length);
  for (const [at, [verdict, , before, after, , change]] of rows.entries()) {
    const expected = diff.kernels[at];
    assert.equal(verdict, expected.verdict);
    if (expected.old) assertShows(before, expected.old.time_ns);
    if (expected.new) assertShows(after, expected.new.time_ns);
    if (expected.old && expected.new)
      assert.equal(Number.parseFloat(change.replace("−", "-")), expected.change_percent);
  }
  assert.deepEqual((await rowsOf(page, "#changed-sites"))[0].slice(2, 4), ["10.0%", "60.0%"]);
  await page.click("nav.files >> text=New: new.json");
  const total = sum(diff.kernels, (each) => each.new?.time_ns ?? 0);
  assertShows((await definitionsOf(page, "main > .figures"))["Per iteration"], total);
});

chromiumTest("a diff begins with wall time and the GPU's idle share", async (folder, page) => {
  const side = (name, wall_ns) => folder.write(name, timed({ gemm: 1e6 }, { wall_ns, gpu_idle_ns: wall_ns - 1e6 }));
  await folder.show("diff", side("old.json", 2e6), side("new.json", 8e6));
  assert.match(await page.textContent("#verdict h2"), /^Wall time is slower: 2.00 ms to 8.00 ms/);
  assert.match(await page.textContent("#verdict p"), /idle for 50.0% of OLD and 87.5% of NEW/);
});
