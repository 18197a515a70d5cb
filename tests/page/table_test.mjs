// Tests what all tables share.
import assert from "node:assert/strict";
import { assertFitsWindow, focused, pageTest, view } from "./harness.mjs";
import { manyKernels, training } from "./samples.mjs";

pageTest("a narrow window says which columns are hidden or cut off", async (folder, page) => {
  await folder.show("report", folder.write("run.json", training()));
  await view(page, "Ops");
  const headings = () => page.locator("th:visible").count();
  assert.deepEqual([await headings(), await page.innerText(".column-cues")], [7, ""]);
  await page.setViewportSize({ width: 390, height: 700 });
  await page.waitForSelector(".column-cues label");
  assert.deepEqual([await headings(), (await page.innerText(".column-cues")).trim()], [3, "Show 4 more columns"]);
  await page.check(".column-cues input");
  await page.waitForSelector("text=Scroll sideways");
  assert.equal(await headings(), 7);
  await assertFitsWindow(page);
});

pageTest("Show more moves the focus to the first new row", async (folder, page) => {
  await folder.show("report", folder.write("run.json", manyKernels(120)), "--top", "5");
  await view(page, "Kernels");
  for (const first of ["k5", "k100"]) {
    await page.press("text=Show more", "Enter");
    assert.equal(await focused(page), first);
  }
});
