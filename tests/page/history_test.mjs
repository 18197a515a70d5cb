// Tests the page's address, and what Back restores.
import assert from "node:assert/strict";
import { focused, frame, pageTest, recorded, rowsOf, travel, view } from "./harness.mjs";
import { kernel, manyKernels, profile, site, training } from "./samples.mjs";

const scrollOf = (page) => page.evaluate(() => Math.round(scrollY));
const hashOf = (page) => page.evaluate(() => location.hash);

pageTest("Back restores a table's search, order, extra rows, scroll position and focus", async (folder, page) => {
  const run = { ...manyKernels(150), sites: [site("a.cu", 4, "AK_MASK(i < n)", { kernel: "k110" })] };
  await folder.show("report", folder.write("run.json", run), "--top", "5");
  await view(page, "Kernels");
  await page.fill("input[type=search]", "k1");
  await page.click("th >> text=Time");
  await page.click("text=Show more");
  const rows = await rowsOf(page, "#ranking");
  assert.deepEqual([rows.length, rows[0][1]], [61, "k149"]);
  await page.click("#ranking >> text=k110");
  const scrolled = await scrollOf(page);
  assert.ok(scrolled > 300);
  await page.click("dialog .place");
  await page.waitForSelector(".source");

  await travel(page);
  assert.equal(await page.textContent("dialog[open] #full-name"), "k110");
  await travel(page);
  assert.equal(await page.inputValue("input[type=search]"), "k1");
  assert.deepEqual(
    [await rowsOf(page, "#ranking"), await scrollOf(page), await focused(page)],
    [rows, scrolled, "k110"],
  );
});

pageTest("a flame zoom is in the address, and Back undoes it", async (folder, page) => {
  await folder.show("report", folder.write("run.json", training()));
  const isZoomed = async () => (await frame(page, "op backward").count()) === 0;
  await frame(page, "op Net").click();
  const [address, scrolled] = [await hashOf(page), await scrollOf(page)];
  assert.ok(await isZoomed());
  await travel(page);
  assert.deepEqual([await isZoomed(), await scrollOf(page)], [false, scrolled]);
  await travel(page, 1);
  await page.click("#top-ops td a");
  assert.ok(await isZoomed(), "a link that was drawn before the zoom keeps it");
  await folder.open("1.html", address);
  assert.ok(await isZoomed());
});

pageTest("a chosen line is in the address, its link works each time, and Back keeps it open", async (folder, page) => {
  await folder.show("report", recorded("transformer.json"));
  await view(page, "Source");
  const openLines = () => page.$$eval(".source details[open]", (all) => all.map((each) => each.dataset.line));
  const link = page.locator("#lines .place").first();
  const number = (await link.textContent()).split(":")[1];
  const summary = page.locator(`[data-line="${number}"] > summary`);
  for (let time = 0; time < 2; ++time) {
    await link.click();
    assert.deepEqual(await openLines(), [number]);
    assert.ok(await summary.evaluate((row) => row.matches(":focus") && row.getBoundingClientRect().bottom < 800));
  }
  const linked = await hashOf(page);
  await summary.click();
  assert.deepEqual([await openLines(), await hashOf(page)], [[], "#view=source"]);
  await summary.click();
  assert.equal(await hashOf(page), linked);

  await page.click(".source details:not([open]) > summary");
  const [both, address] = [await openLines(), await hashOf(page)];
  await view(page, "Kernels");
  await travel(page);
  assert.deepEqual(await openLines(), both);
  await folder.open("1.html", address);
  assert.deepEqual([...(await openLines()), number].sort(), both.sort());
});

pageTest("a kernel or op opens over a diff, and closing it returns to the diff", async (folder, page) => {
  const write = (name, slow, only) => {
    const timed = (label, ns) => kernel(label, Array(50).fill(ns), [`Of_${label}[]`]);
    const sites = [site("a.cu", 4, "AK_MASK(i < n)", { kernel: only })];
    const kernels = [timed("slow", slow), timed("steady", 7e4), timed(only, 1e4)];
    const ops = kernels.map(({ splits: [{ op, total_ns }] }) => ({ name: op, calls: 50, inclusive_ns: total_ns }));
    return folder.write(name, profile(kernels, {}, { sites, ops }));
  };
  await folder.show("diff", write("old.json", 1e5, "gone"), write("new.json", 2e5, "fresh"));
  await page.check("#changed-kernels header input");
  for (const [link, time, side] of [
    ["#changed-kernels a >> text=slow", "10.0 ms", "New: new.json"],
    ["#changed-ops a >> text=Of_gone", "500 us", "Old: old.json"],
  ]) {
    await page.click(link);
    assert.ok((await page.textContent("dialog[open] dl")).startsWith(`Time${time}`));
    assert.equal(await page.textContent("#panel-title + p"), `${side}, over the whole profile`);
    await page.click("dialog .close");
    assert.equal((await rowsOf(page, "#changed-kernels")).length, 4);
  }
  await page.click("#changed-kernels a >> text=gone");
  await page.click("dialog .place");
  assert.equal(await page.textContent("nav.files [aria-current]"), "Old: old.json");
});
