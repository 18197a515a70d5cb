// Tests the flame graph's labels, colours and readout.
import assert from "node:assert/strict";
import { frame, pageTest, publicTrace, withoutPublicTraces } from "./harness.mjs";
import { kernel, manyKernels, profile } from "./samples.mjs";

/** For each frame, the text that is inside its box. */
const labelsOf = (page) =>
  page.$$eval("a.frame", (frames) =>
    frames.map((each) => {
      const { bottom } = each.getBoundingClientRect();
      const shown = [...each.children].filter((part) => part.offsetWidth && part.getBoundingClientRect().top < bottom);
      return shown.reduce((text, part) => part.textContent + text, "");
    }),
  );

pageTest("narrow shapes are merged until a zoom, and a narrow frame drops its prefix", async (folder, page) => {
  const splits = Array.from({ length: 49 }, (_, at) => {
    const stack = [`aten::linear[(${at})]`, `aten::mm[(${at})]`];
    return kernel("gemm", [1000], stack).splits[0];
  });
  const kernels = [kernel("gemm", Array(49).fill(1000), [], { splits }), kernel("k", [1000], ["aten::cat[]"])];
  await folder.show("report", folder.write("run.json", profile(kernels)));
  assert.deepEqual(await labelsOf(page), ["All kernels", "aten::linear", "cat", "aten::mm", "k", "shapes: 49", "gemm"]);
  await frame(page, "shape shapes: 49").click();
  assert.ok((await labelsOf(page)).includes("(48)"));
  await page.click("text=All calls of aten::mm");
  assert.equal(await page.textContent("#panel-title"), "aten::mm");
});

pageTest(
  "in a public PyTorch trace, over 40% of the frames have text",
  async (folder, page) => {
    await folder.show("report", publicTrace("resnet50_2021_old_categories"));
    const labels = await labelsOf(page);
    const withText = labels.filter(Boolean).length;
    assert.ok(withText >= 40 && withText > 0.4 * labels.length, `${withText} of ${labels.length}`);
  },
  withoutPublicTraces,
);

pageTest("each label of the legend has its own colour or hatching", async (folder, page) => {
  await folder.show("report", folder.write("run.json", manyKernels(10)));
  const looks = await page.$$eval(".kernel-frame", (frames) =>
    frames.map((each) => getComputedStyle(each)).map((style) => style.backgroundColor + style.backgroundImage),
  );
  assert.equal(new Set(looks).size, 10);
});

pageTest("by keyboard the readout is whole and in view, and does not cover the frame", async (folder, page) => {
  const name = `Outer${"_long".repeat(30)}`;
  const stack = [name, ...Array.from({ length: 40 }, (_, at) => `Level${at}`)];
  await page.setViewportSize({ width: 390, height: 600 });
  await folder.show("report", folder.write("run.json", manyKernels(1, stack)));
  await frame(page, "root").focus();
  for (const [presses, expected] of [
    [1, name],
    [30, "Level29"],
  ]) {
    for (let count = 0; count < presses; ++count) await page.keyboard.press("ArrowDown");
    const [current, readout, text] = await page.evaluate(() =>
      [":focus", ".readout", ".readout .op"].map((each) => {
        const element = document.querySelector(each);
        const isCut = element.scrollWidth > element.clientWidth;
        return { ...element.getBoundingClientRect().toJSON(), isCut, content: element.textContent };
      }),
    );
    assert.equal(text.content, expected);
    assert.ok(!text.isCut && text.right <= 390);
    assert.ok(current.top >= 0 && current.bottom <= readout.top + 1 && readout.bottom <= 601);
  }
});
