// Tests the page of one profile. data/transformer.json is the transformer example on an H200.
import assert from "node:assert/strict";
import {
  assertFitsWindow,
  assertShows,
  chromiumTest,
  definitionsOf,
  focused,
  frame,
  pageTest,
  publicTrace,
  readJson,
  recorded,
  rowsOf,
  sum,
  travel,
  view,
  withoutPublicTraces,
} from "./harness.mjs";
import { kernel, manyKernels, profile, site, timed, timing, torchTrace } from "./samples.mjs";

const transformer = recorded("transformer.json");
const gpu = readJson(transformer);
const timeOf = (items) => sum(items, (item) => item.total_ns);
const slowestFirst = (kernels) => kernels.toSorted((a, b) => b.total_ns - a.total_ns);

async function assertRanking(page, { kernels }) {
  await view(page, "Kernels");
  const rows = await rowsOf(page, "#ranking");
  assert.equal(rows.length, Math.min(kernels.length, 100));
  for (const [at, [, , type, time, share, calls, median, p99]] of rows.entries()) {
    const expected = slowestFirst(kernels)[at];
    assert.equal(type, expected.op_type);
    assertShows(time, expected.total_ns);
    if (share !== "<0.1%") assertShows(share, expected.total_ns / timeOf(kernels));
    assertShows(calls, expected.calls);
    assertShows(median, expected.median_ns);
    assertShows(p99, expected.p99_ns);
  }
}

chromiumTest("the first screen has the file's times, and the text report's first findings", async (folder, page) => {
  await folder.show("report", transformer);
  const figures = await definitionsOf(page, "main > .figures");
  assertShows(figures["GPU time"], timeOf(gpu.kernels));
  assertShows(figures.Launches, gpu.ledger.launched);
  const labels = await rowsOf(page, "#time");
  for (const [label, time, share] of labels.filter(([label]) => !label.startsWith("other"))) {
    const family = gpu.kernels.filter((each) => each.short_name === label.replace(/ \d+ kernels$/, ""));
    assertShows(time, timeOf(family) / gpu.run.iterations);
    assertShows(share, timeOf(family) / timeOf(gpu.kernels));
  }
  assert.ok(Math.abs(sum(labels, (row) => Number.parseFloat(row[2])) - 100) < 0.5);

  const text = folder.autokernel("report", "--full", transformer).replace(/\s+/g, " ").replaceAll("`", "");
  const evidence = [...text.matchAll(/Evidence: (.*?) Change: /g)].map((match) => match[1]).slice(0, 3);
  const shown = await page.locator("#advice li > p.faint").allTextContents();
  assert.ok(evidence.length > 0 && shown.length === 3);
  assert.deepEqual(shown.slice(0, evidence.length), evidence);
  const { y, height } = await page.locator("#advice li").first().boundingBox();
  assert.ok(y + height <= 800, "the first finding needs no scrolling");
});

chromiumTest("wall time and the idle share come first, or are shown as unknown", async (folder, page) => {
  // 1,294,336 ns is the middle of a bucket.
  const wall = timing([1_210_000, 1_294_336, 1_520_000]);
  const run = { wall_ns: 13_200_000, gpu_idle_ns: 8_580_000, steps: { wall, kernels: wall, transfers: wall } };
  const files = [0, 1].map((rank) => folder.write(`${rank}.json`, timed({ k: 1000 }, { ...run, ranks: [rank] })));
  const plain = folder.write("plain.json", timed({ k: 1000 }));
  const first = async (count) => (await page.locator("main > .figures > div").allTextContents()).slice(0, count);

  await folder.show("report", files[0]);
  assert.deepEqual(await first(3), [
    "Wall time13.2 ms",
    "GPU idle65.0%",
    "Step wall time1.29 msmedian of 3, from 1.21 ms to 1.52 ms",
  ]);
  await folder.show("report", ...files);
  assert.deepEqual(await first(2), ["Wall time26.4 mssummed over 2 ranks", "GPU idle65.0%"]);
  await folder.show("report", plain);
  assert.deepEqual(await first(2), ["Wall timeunknown", "GPU idleunknown"]);
  await folder.show("diff", files[0], plain);
  assert.deepEqual(await page.locator(".wall-time span").allTextContents(), [
    "Wall time: 13.200 ms, with the GPU idle for 65.0% of it",
    "Step wall time: median 1.29 ms, from 1.21 ms to 1.52 ms (3 steps)",
    "Wall time: unknown, as is the GPU's idle share",
  ]);
});

pageTest("clicks lead from an op to its kernel to its line, and back", async (folder, page) => {
  await folder.show("report", transformer);
  const rotary = gpu.kernels.find((each) => each.name.includes("rotary_embedding"));
  const worst = gpu.sites.find((each) => each.macro === "AK_EXIT_IF(channel >= width)");
  const eager = (splits) => splits.filter((split) => split.parents[0] === "eager[]");
  const whole = (await frame(page, "root").boundingBox()).width;
  const widthOf = async (name) => ((await frame(page, name).boundingBox()).width + 1) / (whole + 1);
  const inEager = timeOf(eager(gpu.kernels.flatMap((each) => each.splits)));
  assert.ok(Math.abs((await widthOf("op eager")) - inEager / timeOf(gpu.kernels)) < 0.002);

  await frame(page, "op eager").click();
  await frame(page, "op rotary(qkv)").click();
  assert.ok((await widthOf("shape (19200,1728)fp32")) > 0.99);
  const [[label, time]] = await rowsOf(page, "#inside");
  assert.equal(label, "rotary_embedding");
  assertShows(time, timeOf(eager(rotary.splits)));

  await frame(page, "kernel rotary_embedding").click();
  assert.equal(await page.textContent("#full-name"), rotary.name);
  const spread = await definitionsOf(page, "[aria-label='Spread of times'] dl");
  assertShows(spread.Min, rotary.min_ns);
  assertShows(spread.Max, rotary.max_ns);
  const [[blocks, threads, registers]] = await rowsOf(page, "[aria-label='Launch shape']");
  const [setup] = rotary.splits[0].setups;
  assertShows(blocks, setup.blocks);
  assertShows(threads, setup.block_threads);
  assertShows(registers, setup.registers);

  await page.click(`dialog table >> text=kernels.cuh:${worst.line}`);
  const line = `details[open][data-line="${worst.line}"]`;
  assertShows(await page.textContent(`${line} .heat`), worst.false / worst.total);
  assert.ok((await page.textContent(`${line} summary`)).includes(worst.code));
  const counts = await definitionsOf(page, `${line} dl`);
  assertShows(counts.Elements, worst.total);
  assertShows(counts["Masked off"], worst.false);
  for (const loop of gpu.loops) {
    const columns = page.locator(`[data-line="${loop.line}"] summary .histogram > span`);
    assert.equal(await columns.count(), loop.histogram.length);
  }

  await travel(page);
  await page.waitForSelector("dialog[open] #full-name");
  assert.equal((await rowsOf(page, "#inside"))[0][0], "rotary_embedding");
});

pageTest("the ranking has the file's figures, sorts and searches", async (folder, page) => {
  await folder.show("report", transformer);
  await assertRanking(page, gpu);
  const medians = gpu.kernels.map((each) => each.median_ns).sort((a, b) => b - a);
  for (const order of [medians, medians.toReversed()]) {
    await page.click("th >> text=Median");
    for (const [at, row] of (await rowsOf(page, "#ranking")).entries()) assertShows(row[6], order[at]);
  }
  await page.fill("input[type=search]", "TRANSFORMER:: attention_");
  const found = (await rowsOf(page, "#ranking")).map((row) => row[1]).sort();
  assert.deepEqual(found, ["attention_scores", "attention_values"]);
  await page.fill("input[type=search]", "no such kernel");
  assert.equal(await page.textContent("#ranking [role=status]"), "Nothing matches.");
});

chromiumTest("the roofline has a dot for each product, under its roof", async (folder, page) => {
  await folder.show("report", transformer);
  await view(page, "Roofline");
  const products = gpu.ops.filter((op) => op.name.includes("linear("));
  assert.ok(products.length > 0);
  const rows = await rowsOf(page, "#rates");
  const roof = await page.locator(".plot .roof").last().boundingBox();
  for (const op of products) {
    const [, , , , , rate] = rows.find((row) => row[1].endsWith(op.name));
    assertShows(rate.replace(" TFLOP/s", ""), op.work.flops / op.inclusive_ns / 1000);
    const dot = await page
      .locator(".plot a, .plot g")
      .filter({ hasText: ` ${op.name}` })
      .first()
      .boundingBox();
    assert.ok(dot.y + dot.height / 2 > roof.y);
  }
});

pageTest("the keyboard alone reaches a kernel, and focus returns when its panel closes", async (folder, page) => {
  const kernels = [kernel("a", [900], ["Big[(4)fp32]"]), kernel("b", [500], ["Small[(2)fp32]"])];
  await folder.show("report", folder.write("run.json", profile(kernels)));
  for (let stops = 0; !(await focused(page)).startsWith("root"); ++stops) {
    assert.ok(stops < 40);
    await page.keyboard.press("Tab");
  }
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.equal(await frame(page, "op Big").count(), 0);
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.equal(await page.textContent("dialog[open] #full-name"), "b");
  await page.keyboard.press("Escape");
  await page.waitForFunction(() => !location.hash.includes("kernel"));
  assert.match(await focused(page), /^kernel b/);
  await page.keyboard.press("Escape");
  assert.equal(await frame(page, "op Big").count(), 1);
});

/** The lowest contrast of any text with the nearest opaque colour behind it, by WCAG's formula. */
function minContrast() {
  const channels = (colour) => colour.match(/[\d.]+/g).map((part) => part / (colour.startsWith("rgb(") ? 255 : 1));
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour.length === 3 ? colour : behind(element.parentElement);
  };
  const ratios = [...document.querySelectorAll("body *")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE))
    .map((element) => light(channels(getComputedStyle(element).color)) / light(behind(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

// Playwright cannot set the system's theme in a stock Firefox.
chromiumTest("the page follows the system's theme, and its button switches it", async (folder, page) => {
  await folder.show("report", transformer);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.click(".theme");
  assert.equal(await background(), light);
  await page.emulateMedia({ colorScheme: "light" });
});

pageTest("every view can be read in light and dark, and fits a narrow window", async (folder, page) => {
  await folder.show("report", transformer);
  await page.setViewportSize({ width: 360, height: 700 });
  for (const name of await page.locator("nav.views a").allTextContents()) {
    await view(page, name);
    await page.waitForSelector(`[aria-current]:text("${name}")`);
    await assertFitsWindow(page);
    for (const theme of ["light", "dark"]) {
      await page.evaluate((value) => document.documentElement.setAttribute("data-theme", value), theme);
      const contrast = await page.evaluate(minContrast);
      assert.ok(contrast >= 4.5, `${name} has a contrast of ${contrast} in ${theme}`);
    }
  }
});

chromiumTest("an imported trace goes from op to shape to kernel", async (folder, page) => {
  const trace = torchTrace([
    ["aten::mm", 128, "ampere_sgemm_128x64_nn", 300],
    ["aten::mm", 128, "ampere_sgemm_128x64_nn", 340],
    ["aten::mm", 16, "ampere_sgemm_32x32_sliced1x4_nn", 160],
    ["aten::softmax", 128, "void softmax_warp_forward<float, 6>(float*)", 200],
  ]);
  await folder.show("report", folder.write("trace.json", trace));
  assert.match(await page.textContent(".titles"), /PyTorch trace/);
  assert.match(await frame(page, "op aten::mm").getAttribute("aria-label"), /800 us, 80.0%, 3 launches/);
  await frame(page, "shape (16,64)fp32").click();
  assert.deepEqual((await rowsOf(page, "#inside"))[0].slice(1), ["160 us", "100.0%", "1"]);
  await page.click("#inside a");
  assert.equal(await page.textContent("#full-name"), "ampere_sgemm_32x32_sliced1x4_nn");
  await page.click("dialog .close");
  await assertRanking(page, folder.profileOf("trace.json"));
  assert.equal(await page.locator("nav.views >> text=Source").count(), 0);

  await folder.show("report", "trace.json", "--op", "softmax");
  assertShows((await definitionsOf(page, "main > .figures"))["GPU time"], 200_000);
  assert.match(await page.textContent(".warnings"), /Filtered by --op "softmax"/);
});

chromiumTest(
  "a public PyTorch trace shows the figures of its JSON",
  async (folder, page) => {
    const trace = publicTrace("distributed_rank0");
    await folder.show("report", trace);
    await assertRanking(page, folder.profileOf(trace));
  },
  withoutPublicTraces,
);

chromiumTest("a profile with no times shows its counts, and an empty one says so", async (folder, page) => {
  const untimed = { name: "k", calls: 3, splits: [{ op: "Op[(1)i8]", calls: 3 }] };
  const emulated = profile([untimed], {}, { source: "emulator", sites: [site("a.cu", 4, "AK_MASK(i < n)")] });
  await folder.show("report", folder.write("emulated.json", emulated));
  assert.match(await page.textContent("#advice"), /25.0% of 100 elements masked off.*--times-from/);
  assert.match(await frame(page, "kernel k").getAttribute("aria-label"), /100.0%, 3 launches/);
  await frame(page, "kernel k").click();
  await page.waitForSelector("dialog[open]");
  assert.doesNotMatch(await page.innerText("body"), /NaN|undefined|null|Infinity|\d ns/);

  await folder.show("report", folder.write("empty.json", profile([])));
  assert.match(await page.textContent("main"), /^No kernels.*session's start/);
});

pageTest('"other" lists only the kernels that it stands for', async (folder, page) => {
  await folder.show("report", folder.write("run.json", manyKernels(13)));
  await page.click("#time a >> text=other");
  const labels = (await rowsOf(page, "#ranking")).map((row) => row[1]);
  assert.deepEqual(labels, ["k10", "k11", "k12"]);
});

pageTest("nothing is per iteration unless steps were found", async (folder, page) => {
  const ranks = [0, 1].map((rank) => folder.write(`${rank}.json`, timed({ k: 1000 }, { ranks: [rank] })));
  await folder.show("report", ...ranks);
  assert.doesNotMatch(await page.innerText("body"), /iteration/i);
  assert.deepEqual(await rowsOf(page, "#time"), [["k", "2.00 us", "100.0%"]]);
  await folder.show("report", ranks[0], ranks[0]);
  assert.doesNotMatch(await page.innerText("body"), /iteration/i);
  await folder.show("report", ranks[0], folder.write("steps.json", timed({ k: 1000 }, { iterations: 4 })));
  assert.match(await page.textContent(".titles"), /per iteration, or per run where no steps were found/);
});
