// Tests the roofline. data/transformer.json was recorded on an H200.
import assert from "node:assert/strict";
import { chromiumTest, pageTest, readJson, recorded, rowsOf, view } from "./harness.mjs";
import { training } from "./samples.mjs";

chromiumTest("the roofline draws the peaks that are known, and names the others", async (folder, page) => {
  for (const [at, [major, minor, dtype, roofs, unknown]] of [
    [7, 2, "fp32", ["fp32"], "DRAM"],
    [9, 0, "bf16", ["DRAM"], "bf16"],
    [7, 2, "bf16", [], "DRAM or bf16"],
  ].entries()) {
    const profile = readJson(recorded("transformer.json"));
    profile.run.gpu = "Unlisted";
    Object.assign(profile.gpus[0], { compute_major: major, compute_minor: minor });
    for (const op of profile.ops) if (op.work) op.work.dtype = dtype;
    await folder.show("report", folder.write(`run${at}.json`, profile));
    await page.click("nav.views >> text=Roofline");
    assert.equal(await page.textContent("#roofline .remark"), `No peak is known for ${unknown} on this GPU.`);
    await page.waitForSelector(".plot");
    const labels = await page.locator(".plot .roof-label").allTextContents();
    assert.deepEqual(
      labels.map((label) => label.split(",")[0]),
      roofs,
    );
    assert.doesNotMatch(await page.innerHTML(".plot"), /NaN|Infinity/);
  }
});

pageTest("in a narrow window, all the roofline's dots are in view", async (folder, page) => {
  await folder.show("report", recorded("transformer.json"));
  await view(page, "Roofline");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.waitForFunction(() => document.querySelector(".plot")?.viewBox.baseVal.width < 390);
  const dots = await page.$$eval(".dot", (all) => all.map((dot) => dot.getBoundingClientRect().toJSON()));
  assert.ok(dots.length >= 4);
  for (const dot of dots) assert.ok(dot.left > 0 && dot.right < 390 && dot.bottom < 800 && dot.width >= 10);
});

pageTest("the roofline has no row or column of dashes, and is absent without rates", async (folder, page) => {
  const file = folder.write("run.json", training());
  const withoutRates = (point) => ({ ...point, gb_per_s: 0, gflop_per_s: 0, bound: "launch-bound" });
  await folder.showEdited(file, (run) => {
    run.roofline = run.roofline.map(withoutRates);
  });
  assert.deepEqual((await page.locator("nav.views a").allTextContents()).slice(-2), ["Modules", "Kernels"]);

  await folder.showEdited(file, ({ roofline }) => roofline.push(withoutRates(roofline[0])));
  await view(page, "Roofline");
  const rows = await rowsOf(page, "#rates");
  assert.ok(rows.length > 0 && !rows.flat().includes("–"), String(rows));
});
