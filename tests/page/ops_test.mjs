// Tests the rankings of ops and modules.
import assert from "node:assert/strict";
import {
  assertShows,
  chromiumTest,
  definitionsOf,
  pageTest,
  publicTrace,
  rowsOf,
  sum,
  view,
  withoutPublicTraces,
} from "./harness.mjs";
import { training } from "./samples.mjs";

const namesIn = (page, within) => page.locator(`${within} td:first-child > a`).allTextContents();

pageTest("ops are ranked by name and by shapes, with rates and lines, and open", async (folder, page) => {
  await folder.show("report", folder.write("run.json", training()));
  assert.deepEqual(await rowsOf(page, "#top-ops"), [
    ["aten::mm", "70.0 us", "70.0%"],
    ["aten::gelu", "25.0 us", "25.0%"],
    ["(outside any op)", "5.00 us", "5.0%"],
  ]);
  await view(page, "Ops");
  const rows = await rowsOf(page, "#op-ranking");
  assert.deepEqual(rows[0], [
    "aten::mmtrain.py:12: y = self.up(x) and 1 more line",
    ...["70.0 us", "70.0%", "70.0 us", "3", "17.4 TFLOP/s", "150 GB/s"],
  ]);
  assert.deepEqual(rows[3].slice(1), ["–", "0.0%", "55.0 us", "–", "–", "–"], "Net has no kernels of its own");

  await page.fill("input[type=search]", "aten::mm");
  assert.deepEqual(await namesIn(page, "#op-ranking"), ["aten::mm"]);
  await page.click("#op-ranking td a");
  assert.deepEqual(await rowsOf(page, "dialog [aria-label=Shapes]"), [
    ["aten::mm[(64,32)bf16,(32,32)bf16]", "60.0 us", "2", "20.0 TFLOP/s", "100 GB/s"],
    ["aten::mm[(8,32)bf16,(32,32)bf16]", "10.0 us", "1", "2.00 TFLOP/s", "450 GB/s"],
  ]);
  assert.deepEqual(await namesIn(page, "dialog [aria-label=Kernels]"), ["gemm_nt", "gemm_nn", "gemm_small"]);

  await folder.open("1.html", "#view=ops&by=shape");
  await page.fill("input[type=search]", "mm (8,32)");
  await page.click("#op-ranking td a");
  assert.equal((await definitionsOf(page, "dialog dl"))["FLOP/s"], "2.00 TFLOP/s");
  assert.deepEqual(await namesIn(page, "[aria-label='Python lines']"), ["train.py:20: return y @ w"]);

  await folder.open("1.html", "#view=kernels");
  await page.fill("input[type=search]", "aten::mm");
  assert.equal((await rowsOf(page, "#ranking")).length, 3);
});

chromiumTest("modules have the text report's times, and open", async (folder, page) => {
  await folder.show("report", folder.write("run.json", training()));
  const text = folder.autokernel("report", "--full", "run.json");
  await view(page, "Modules");
  const rows = await rowsOf(page, "#module-ranking");
  assert.deepEqual(await namesIn(page, "#module-ranking"), ["Net", "layers.*", "layers.*.up"]);
  for (const [at, name] of ["Net +Net", "layers.. +Block", "layers...up +Linear"].entries()) {
    const [, total, share, forward, backward] = rows[at];
    assert.match(text, new RegExp(`\n${name} +${forward} +${backward} +${total} +${share}\n`));
  }
  // 1.2 GFLOP and 6 MB in the block's 85 us, and 20 MFLOP and 4.5 MB more in the model's 95.
  assert.deepEqual(
    rows.map((row) => row.slice(-2)),
    [
      ["12.8 TFLOP/s", "111 GB/s"],
      ["14.1 TFLOP/s", "70.6 GB/s"],
      ["20.0 TFLOP/s", "100 GB/s"],
    ],
  );
  await page.fill("input[type=search]", "block");
  await page.click("#module-ranking td a");
  assert.equal((await definitionsOf(page, "dialog dl")).Own, "25.0 us");
  assert.deepEqual(await rowsOf(page, "[aria-label='Ops inside']"), [
    ["aten::mm[(64,32)bf16,(32,32)bf16]", "60.0 us", "2", "20.0 TFLOP/s", "100 GB/s"],
    ["aten::gelu[(64,32)bf16]", "25.0 us", "1", "–", "–"],
  ]);

  await folder.open("1.html", "#view=modules&by=class");
  assert.deepEqual(await namesIn(page, "#module-ranking"), ["Net", "Block", "Linear"]);
  await page.click("nav.groupings >> text=Python line");
  assert.deepEqual((await rowsOf(page, "#module-ranking"))[0].slice(0, 2), ["train.py:12: y = self.up(x)", "60.0 us"]);
});

pageTest(
  "in a public PyTorch trace, a search finds aten::mm with all its time",
  async (folder, page) => {
    folder.autokernel("report", publicTrace("distributed_rank0"), "-o", "run.json");
    await folder.show("report", "run.json");
    const products = folder.profileOf("run.json").ops.filter((op) => op.operator === "aten::mm");
    const time = sum(products, (op) => op.gpu_ns);
    await view(page, "Ops");
    await page.fill("input[type=search]", "aten::mm");
    const [[name, own, , , , rate]] = await rowsOf(page, "#op-ranking");
    assert.equal(name, "aten::mm");
    assertShows(own, time);
    assertShows(rate.replace(" TFLOP/s", ""), sum(products, (op) => op.work.flops) / time / 1000);
    assert.equal(await page.locator("nav.views >> text=Modules").count(), 0);
  },
  withoutPublicTraces,
);
