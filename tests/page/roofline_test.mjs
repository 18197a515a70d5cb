// Tests the roofline when a peak is unknown. data/transformer.json was recorded on an H200.
import assert from "node:assert/strict";
import { pageTest, readJson, recorded } from "./harness.mjs";

pageTest("the roofline draws the peaks that are known, and names the others", async (folder, page) => {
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
    const labels = await page.locator(".plot .roof-label").allTextContents();
    assert.deepEqual(
      labels.map((label) => label.split(",")[0]),
      roofs,
    );
    assert.doesNotMatch(await page.innerHTML(".plot"), /NaN|Infinity/);
  }
});
