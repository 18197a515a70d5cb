// Tests the pages of real runs on an H200: of --lines and --stalls, and of GPT-2's training.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import {
  assertFitsWindow,
  assertShows,
  chromiumTest,
  definitionsOf,
  pageTest,
  readJson,
  root,
  rowsOf,
  sum,
  view,
} from "./harness.mjs";

const inTests = (name) => path.join(root, "tests", name);
const samplesOf = (line) => sum(Object.values(line.stalls ?? {}), Number);
const copy = (folder, name) => folder.write(`tests/${name}`, fs.readFileSync(inTests(name), "utf8"));
const rowAt = (page, text) => page.locator(".source details", { hasText: text });

pageTest("a Triton kernel's mask is at its Python line, among the lines around it", async (folder, page) => {
  copy(folder, "lines/kernels.py");
  await folder.show("report", "--source", copy(folder, "lines/recorded/triton.json"));
  await view(page, "Source");
  const row = rowAt(page, "values = tl.load(x + at, mask=lane < cols").first();
  await row.locator("summary").click();
  const about = row.locator(".about", { hasText: "ld.global" });
  const figures = await definitionsOf(about, "dl");
  // Two launches of 65,536 rows, each with 576 values in a block of 1,024.
  assertShows(figures.Elements, 2 * 65536 * 1024);
  assertShows(figures["Masked off"], 2 * 65536 * (1024 - 576));
  assert.match(await about.textContent(), /Scaled from 1 counted\./);
  assert.equal(await page.locator(".source .row code", { hasText: "def softmax(" }).count(), 1);
  await page.setViewportSize({ width: 390, height: 700 });
  await assertFitsWindow(page);
});

chromiumTest("a line's heat is its share of its kernel's samples", async (folder, page) => {
  const { lines } = readJson(inTests("lines/recorded/stalls.json"));
  const own = lines.filter(({ kernel }) => kernel === "histogram");
  const hottest = own.reduce((most, line) => (samplesOf(line) > samplesOf(most) ? line : most));
  await folder.show("report", copy(folder, "lines/recorded/stalls.json"));
  await view(page, "Source");
  const rows = await rowsOf(page, "#hot");
  const [place, , share, notes] = rows.find((row) => row[1] === "histogram");
  assert.equal(place, `kernels.cu:${hottest.line}`);
  assertShows(share, samplesOf(hottest) / sum(own, samplesOf));
  assert.match(notes, /^long_scoreboard/);
  await page.click(`#hot >> text=${place}`);
  assert.equal(await page.textContent(".source details[open] .heat"), share);
});

chromiumTest("a file without macros is quoted only if the profile has two of its statements", async (folder, page) => {
  const statements = ["const float first = input[threadIdx.x];", "output[threadIdx.x] = first * first;"];
  const quotes = async (head, codes) => {
    folder.write("k.cu", [head, ...statements, "// beside it", "}"].join("\n"));
    const profile = readJson(inTests("lines/recorded/fp64.json"));
    const lines = codes.map((code, at) => ({ ...profile.lines[0], file: "k.cu", line: at + 2, code }));
    await folder.show("report", "--source", folder.write("run.json", { ...profile, sites: [], loops: [], lines }));
    await view(page, "Source");
    return (await page.textContent(".source")).includes("beside it");
  };
  assert.equal(await quotes("__global__ void k() {", statements), true);
  assert.equal(await quotes("__global__ void k() {", statements.slice(0, 1)), false);
  assert.equal(await quotes("__global__ void k() {", ["first", "output"]), false);
  assert.equal(await quotes("void on_the_host() {", statements), false);
});

pageTest("a training run opens on its split and its plan, and ranks its modules", async (folder, page) => {
  const file = copy(folder, "command/recorded/gpt2.json");
  await folder.show("report", file);
  assert.match(await page.textContent("#split li"), /^Matrix products 126 ms/);
  assert.match(
    await page.textContent("#advice"),
    /fp32 GEMMs without tensor cores.*lm_head.*set_float32_matmul_precision/s,
  );
  await view(page, "Modules");
  assert.match((await rowsOf(page, "main")).flat().join(" "), /transformer\.h\.\*\.mlp/);
});

chromiumTest("a line's share covers all the ops of its kernel", async (folder, page) => {
  const own = readJson(inTests("lines/recorded/triton.json")).lines.filter(({ kernel }) => kernel === "vector_add");
  assert.ok(new Set(own.map(({ op }) => op)).size > 1);
  const instructions = (lines) => sum(lines, (line) => line.instructions);
  await folder.show("report", copy(folder, "lines/recorded/triton.json"));
  await view(page, "Source");
  await page.click("#hot >> text=Show more");
  const rows = (await rowsOf(page, "#hot")).filter((row) => row[0] === "kernels.py:15" && row[1] === "vector_add");
  assert.equal(rows.length, 1);
  assertShows(rows[0][2], instructions(own.filter(({ line }) => line === 15)) / instructions(own));
  assert.doesNotMatch(await page.textContent("#hot"), /sample/);
});

pageTest("a line of two kernels has the sectors of each, and fits a phone", async (folder, page) => {
  await folder.show("report", copy(folder, "lines/recorded/stalls.json"));
  await page.setViewportSize({ width: 390, height: 700 });
  await view(page, "Source");
  await assertFitsWindow(page);
  const row = page.locator(".source details[data-line='8']", { hasText: "Uncoalesced" });
  await row.locator("> summary").click();
  await row.locator("td").first().waitFor();
  const ratios = await row.locator("td", { hasText: "× ideal" }).allTextContents();
  assert.ok(new Set(ratios).size > 1, String(ratios));
});

chromiumTest("a finding is shown with every op, module and kernel that it explains", async (folder, page) => {
  await folder.show("report", copy(folder, "command/recorded/gpt2.json"));
  const hasFinding = async () => (await page.textContent("dialog")).includes("fp32 GEMMs without tensor cores");
  assert.match(await page.textContent(".figures"), /Warm-up/);
  await page.click("#advice .covered summary >> nth=0");
  await page.click("#advice .covered a:has-text('aten::addmm') >> nth=0");
  assert.ok(await hasFinding());
  await page.click("dialog [aria-label=Kernels] td a >> nth=0");
  assert.ok(await hasFinding());
  await page.keyboard.press("Escape");
  await page.click("#advice a:has-text('lm_head')");
  assert.ok(await hasFinding());
  await folder.open("1.html", "#view=ops");
  await page.click("#op-ranking a:text-is('aten::native_dropout')");
  assert.ok(!(await hasFinding()));
});

chromiumTest("a training run's ops have the text's rates, and its phases are kept apart", async (folder, page) => {
  const file = copy(folder, "command/recorded/gpt2.json");
  await folder.show("report", file);
  await view(page, "Ops");
  const attention = (await rowsOf(page, "#op-ranking")).find((row) => row[0].includes("attention"));
  assert.match(attention[0], /^aten::_scaled_dot_product_efficient_attention_backward/);
  assert.ok(folder.autokernel("report", file).includes(attention.at(-2).replace(" TFLOP/s", "")));
  await page.fill("input[type=search]", "loss");
  assert.match((await rowsOf(page, "#op-ranking"))[0][0], /^aten::nll_loss/);

  await view(page, "Modules");
  assert.ok((await rowsOf(page, "#phases")).some((row) => row[0] === "optimizer"));
  await page.click("nav.groupings >> text=Python line");
  const step = (await rowsOf(page, "#module-ranking")).find((row) => row[0].includes("optimizer.step()"));
  assert.deepEqual(step.slice(3, 5), ["–", "–"], "it is neither forward nor backward");
});

chromiumTest("a line that only blocks the host is listed", async (folder, page) => {
  const file = copy(folder, "command/recorded/pytorch/sync.slow.json");
  await folder.show("report", file);
  await folder.open("1.html", "#view=modules&by=python");
  const { api_calls } = readJson(inTests("command/recorded/pytorch/sync.slow.json"));
  const blocked = api_calls
    .flatMap(({ splits }) => splits)
    .filter((split) => split.call_site?.code.includes(".item()"));
  const row = (await rowsOf(page, "#slowest-lines")).find(([line]) => line.includes(".item()"));
  assertShows(
    row.at(-1),
    sum(blocked, (split) => split.total_ns),
  );
});
