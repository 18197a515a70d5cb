// Tests how the plan is drawn. The page's data is edited, so that no test depends on the rules.
import assert from "node:assert/strict";
import { assertFitsWindow, pageTest, view } from "./harness.mjs";
import { training } from "./samples.mjs";

const markup = "<img src=x>";
const finding = (op, more) => ({
  ...{ priority: "HIGH", title: "Title", evidence: "Evidence.", change: "Change.", saving: "1 ms", others: 0 },
  ...{ kernel: null, command: null, line: null, splits: [], op, ...more },
});
const textsOf = (page, selector) => page.locator(selector).allTextContents();

pageTest("the overview begins with the split of wall time, and then the plan", async (folder, page) => {
  const parts = [
    { group: "kernels", name: "Matrix products", ns: 4e6 },
    { group: "kernels", name: markup, ns: 1e6 },
    { group: "copies", name: "Copies", ns: 0 },
    { group: "communication", name: "Communication", ns: 2e6 },
    { group: "idle", name: "Idle in `item()`", ns: 3e6 },
  ];
  await folder.showEdited(folder.write("run.json", training()), ({ plan }, names) => {
    plan.split = { title: "One step", verdict: "Kernels bound it.", total_ns: 1e7, parts };
    plan.coverage = "Half was not inspected.";
    plan.findings = [finding(names.push("") - 1)];
  });
  assert.deepEqual((await page.$$eval("main > *", (all) => all.map((each) => each.id))).slice(0, 2), [
    "split",
    "advice",
  ]);
  assert.match(await page.textContent("#split"), /^One step10.0 ms in allKernels bound it\./);
  assert.deepEqual(await textsOf(page, "#split li"), [
    "Matrix products 4.00 ms, 40.0%",
    `${markup} 1.00 ms, 10.0%`,
    "Communication 2.00 ms, 20.0%",
    "Idle in item() 3.00 ms, 30.0%",
  ]);
  const pieces = await page.$$eval("#split .stack > i", (all) =>
    all.map((each) => [each.offsetWidth / each.parentElement.offsetWidth, getComputedStyle(each).backgroundColor]),
  );
  assert.deepEqual(
    pieces.map(([width]) => width.toFixed(2)),
    ["0.40", "0.10", "0.20", "0.30"],
  );
  assert.equal(new Set(pieces.map(([, colour]) => colour)).size, 4);
  assert.deepEqual(await textsOf(page, "#advice .plan + .coverage"), ["Half was not inspected."]);
  await page.setViewportSize({ width: 390, height: 700 });
  await assertFitsWindow(page);
});

pageTest("a finding shows its op, module, line and code, with no backticks", async (folder, page) => {
  const code = `if ready:\n    print("\`${markup}\`")`;
  await folder.showEdited(folder.write("run.json", training()), ({ plan }, names) => {
    Object.assign(plan, { split: null, coverage: null, rest: [], caveats: "See `--top`." });
    plan.findings = [
      finding(names.indexOf("aten::gelu[(64,32)bf16]"), {
        ...{ title: "Avoid `item()`", evidence: "It calls `f`.", change: `Call \`${markup}\`.` },
        ...{ module: "layers.*", python_line: "train.py:13: return gelu(y)", code, numerics: "`bf16` rounds." },
      }),
      finding(names.push("no_kernels") - 1, {
        priority: "?",
        saving: null,
        module: null,
        python_line: null,
        code: null,
      }),
    ];
  });
  assert.equal(await page.locator("#split, .coverage, img").count(), 0);
  await view(page, "Plan");
  assert.deepEqual(await textsOf(page, "#plan code"), ["item()", "f", markup, "bf16", "--top"]);
  assert.deepEqual(await textsOf(page, "#plan pre"), [code]);
  assert.deepEqual(await textsOf(page, "#plan .links > *"), [
    "aten::gelu[(64,32)bf16]",
    "in layers.*",
    "train.py:13: return gelu(y)",
    "no_kernels",
  ]);
  assert.equal(await page.locator("#plan li + li a").count(), 0);
  assert.equal(await page.textContent("#plan li + li"), "Titlegain unknownno_kernelsEvidence.Change.");
  assert.doesNotMatch((await page.textContent("#plan")).replace(code, ""), /`/);
  await page.click("#plan .links a");
  assert.match(await page.textContent("dialog [aria-label=Findings]"), /Avoid item\(\)/);
});
