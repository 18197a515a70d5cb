// Tests the size and speed of a page with 5,000 kernels.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { assertShows, chromiumTest, commandTest, rowsOf } from "./harness.mjs";
import { kernel, profile, seededRandom } from "./samples.mjs";

const random = seededRandom(1);
const pick = (items) => items[Math.floor(random() * items.length)];
const sizeOf = (folder, file) => fs.statSync(path.join(folder.path, file)).size;

function templateName(at) {
  const types = ["cutlass::half_t", "cutlass::bfloat16_t", "float", "cutlass::layout::RowMajor"];
  const part = () => `cutlass::gemm::GemmShape<${pick([32, 64, 128])}, ${pick([64, 256])}, ${pick(types)}>`;
  return `void family${at % 90}::step${at}<${Array.from({ length: 14 }, part).join(", ")}>(Params)`;
}

chromiumTest("a page of 5,000 kernels keeps long names, is under 3 MB and draws few rows", async (folder, page) => {
  const kernels = Array.from({ length: 5000 }, (_, at) => {
    const durations = Array.from({ length: 8 }, () => Math.round((1 + random()) * (2000 + 5e6 / (at + 1))));
    const stack = [`Layer${at % 50}[]`, `Op${at % 700}(x)[(${at},576)bf16]`];
    return kernel(templateName(at), durations, stack, { short_name: `family${at % 90}` });
  });
  folder.autokernel("report", folder.write("run.json", profile(kernels)), "-o", "run.html");
  assert.ok(sizeOf(folder, "run.html") < 3e6);
  await folder.open("run.html");
  const loadMs = await page.evaluate(() => performance.now());

  await page.click("nav.views >> text=Kernels");
  await page.waitForSelector("#ranking");
  const timeTo = (selector, text) =>
    page.$eval(
      selector,
      (control, value) => {
        const start = performance.now();
        if (value) Object.assign(control, { value }).dispatchEvent(new Event("input"));
        else control.click();
        document.body.getBoundingClientRect();
        return Math.round(performance.now() - start);
      },
      text,
    );
  const sortMs = await timeTo("th:nth-child(4) button");
  assertShows((await rowsOf(page, "#ranking"))[0][3], Math.min(...kernels.map((each) => each.total_ns)));
  // Unlike the times, the number of elements does not depend on the machine.
  assert.ok((await page.locator("main *").count()) < 3000);
  const searchMs = await timeTo("input", "step4321<");
  assert.equal((await rowsOf(page, "#ranking")).length, 1);
  await page.click("#ranking td a");
  assert.equal(await page.textContent("#full-name"), kernels[4321].name);
  console.log(
    `# ${sizeOf(folder, "run.html")} bytes, load ${Math.round(loadMs)} ms, sort ${sortMs} ms, search ${searchMs} ms`,
  );
});

commandTest("names that cannot be compressed are truncated to fit", (folder) => {
  const noise = () => Array.from({ length: 160 }, () => Math.floor(random() * 36 ** 5).toString(36)).join("");
  const kernels = Array.from({ length: 5000 }, (_, at) => kernel(`k${noise()}`, [1000 + at], [], { short_name: "k" }));
  folder.autokernel("report", folder.write("run.json", profile(kernels)), "-o", "run.html");
  assert.ok(sizeOf(folder, "run.html") < 3e6);
});
