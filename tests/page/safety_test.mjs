// Tests that a profile's text is never parsed as markup, and that a page includes no file except
// the annotated source.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";
import { chromiumTest, commandTest, pageTest, takeProblems, view } from "./harness.mjs";
import { kernel, profile, site, timed } from "./samples.mjs";

const markup = "</script><img src=x onerror=alert(1)>";

function writeMarkedUp(folder, name) {
  const op = `${markup}[${markup}]`;
  const sites = [site(markup, 1, markup, { kernel: markup, op })];
  const run = { model: markup, gpu: `${markup}\u202e\uffff\x01&amp;"'`, input: markup };
  const launched = kernel(markup, [5000], [op]);
  const modules = [{ model: markup, path: markup, class: markup }];
  launched.splits[0].call_site = { modules, phase: "forward", file: "a.py", line: 1, code: markup };
  const more = { sites, warnings: [markup], transfers: [{ kind: markup, calls: 1, bytes: 1 }] };
  return folder.write(name, profile([launched], run, more));
}

pageTest("a name that is markup shows as text in every view", async (folder, page) => {
  const assertText = async (within) => {
    assert.ok((await page.textContent(within)).includes(markup), within);
    assert.equal(await page.locator("img").count(), 0);
  };
  const file = writeMarkedUp(folder, "<img src=x onerror=alert(2)>.json");
  await folder.show("report", file);
  assert.equal(await page.title(), `${file} - autokernel`);
  assert.match(await page.textContent(".titles"), /\\u202e/);
  for (const part of ["h1", ".warnings", "#time", "#top-ops", "#flame", "#transfers"]) await assertText(part);
  await page.click(".kernel-frame");
  assert.equal(await page.textContent("#full-name"), markup);
  await page.click("dialog .place");
  for (const part of ["#file-0 h2", ".source summary", ".about"]) await assertText(part);
  await view(page, "Modules");
  await page.click("#module-ranking td a");
  for (const part of ["#module-ranking", "#panel-title", "[aria-label='Python lines']"]) await assertText(part);

  await folder.show("diff", folder.write("plain.json", timed({ k: 1 })), file);
  for (const part of ["#bars", "#changed-sites"]) await assertText(part);

  folder.autokernel("report", file, "plain.json", "-o", "bars.svg");
  await folder.open("bars.svg");
  await assertText("svg");
  assert.equal(await page.locator("script, parsererror").count(), 0);
});

pageTest("the page's policy refuses markup, other styles and images", async (folder, page, browser) => {
  await folder.show("report", folder.write("run.json", timed({ k: 1 })));
  const refused = await page.evaluate(async () => {
    const directives = [];
    addEventListener("securitypolicyviolation", (event) => directives.push(event.effectiveDirective));
    try {
      document.body.innerHTML = "<b></b>";
    } catch {
      document.body.setAttribute("style", "color: red");
    }
    await new Promise((done) => Object.assign(new Image(), { onerror: done, src: "run.json" }));
    await new Promise((done) => setTimeout(done, 100));
    return directives;
  });
  // Firefox does not apply img-src to a local file.
  const images = browser === "Firefox" ? [] : ["img-src"];
  assert.deepEqual(refused.sort(), [...images, "require-trusted-types-for", "style-src-attr"]);
  takeProblems();
});

const source = `const char* key = "far above";
${"\n".repeat(8)}template <int N>
__global__ void k(float* x, int n) {
  int i = threadIdx.x; // beside it
  if (AK_MASK(i <
              n)) x[i] = 0;
}
const char* other = "below";
`;
const masked = (file, line = 13, macro = "AK_MASK(i < n)") => site(file, line, macro);

/** The page's decompressed data, including what it does not show. */
function pageData(folder, ...args) {
  const html = folder.autokernel(...args, "--format", "html");
  return zlib.inflateSync(Buffer.from(html.match(/octet-stream">([^<]*)/)[1], "base64")).toString();
}

const dataOf = (folder, sites, file = "run.json") =>
  pageData(folder, "report", "--source", folder.write(file, profile([], {}, { sites })));

commandTest("without --source, a page holds only the annotated statements", (folder) => {
  folder.write("k.cu", source);
  const file = folder.write("run.json", profile([], {}, { sites: [masked("k.cu")] }));
  for (const args of [
    ["report", file],
    ["report", file, file],
    ["diff", file, file],
  ]) {
    const [{ rows }] = JSON.parse(pageData(folder, ...args)).content.runs[0].files;
    assert.deepEqual(rows, [{ number: 13, code: ["AK_MASK(i < n)"] }]);
    assert.doesNotMatch(pageData(folder, ...args), /beside it|__global__/);
    assert.match(pageData(folder, ...args, "--source"), /beside it/);
  }
});

commandTest("--source reads only the project, and what is beside the profile", (folder) => {
  const top = folder.path;
  const inside = path.join(top, folder.write("project/src/k.cu", source));
  const outside = path.join(top, folder.write("project2/j.cu", source));
  folder.write("project/.git", "");
  const build = Object.create(folder, { path: { value: path.join(top, "project/build") } });
  assert.match(dataOf(build, [masked(inside)]), /beside it/);
  fs.symlinkSync(outside, path.join(build.path, "link.cu"));
  for (const file of [outside, "../../project2/j.cu", "link.cu"]) {
    assert.doesNotMatch(dataOf(build, [masked(file)]), /beside it/, file);
  }
  assert.match(dataOf(build, [masked(outside)], "../../project2/run.json"), /beside it/);
});

chromiumTest("only the annotated kernel is quoted from a file that still matches", async (folder, page) => {
  folder.write("src/k.cu", source);
  await folder.show("report", "--source", folder.write("run.json", profile([], {}, { sites: [masked("src/k.cu")] })));
  await page.click("#advice .place");
  await page.waitForSelector(".source");
  assert.deepEqual(await page.locator(".row code").allTextContents(), source.split("\n").slice(9, 15));
  assert.equal(await page.textContent("summary .line-number"), "13");
});

commandTest("the source is found from a build folder, another machine, or beside the profile", (folder) => {
  folder.write("src/k.cu", source);
  folder.write("deep/lib/j.cu", source.replaceAll("\n", "\r\n"));
  for (const file of ["../src/k.cu", "/home/ci/project/src/k.cu", path.join(folder.path, "src/k.cu")]) {
    assert.match(dataOf(folder, [masked(file)]), /beside it/, file);
  }
  assert.match(dataOf(folder, [masked("lib/j.cu", 14)], "deep/run.json"), /beside it/);
});

commandTest("a file is not quoted unless the profile already has the text of its macro", (folder) => {
  for (const name of ["k.cu", "notes.txt"]) folder.write(name, source);
  folder.write("huge.cu", source + " ".repeat(3e6));
  fs.symlinkSync("notes.txt", path.join(folder.path, "link.cu"));
  execFileSync("mkfifo", [path.join(folder.path, "pipe.cu")]);
  const cases = {
    "not source": [masked("notes.txt")],
    "a link to what is not source": [masked("link.cu")],
    "a pipe": [masked("pipe.cu")],
    "too large": [masked("huge.cu")],
    "another line": [masked("k.cu", 12)],
    "line 0": [masked("k.cu", 0)],
    "past the end": [masked("k.cu", 4e9)],
    "another macro": [masked("k.cu", 13, "AK_MASK(i <= n)")],
    "the start of a macro": [masked("k.cu", 13, "AK_MASK(")],
    "no macro": [masked("k.cu", 12, "int")],
    "no text": [masked("k.cu", 13, "")],
    "a file in which another line has changed": [masked("k.cu"), masked("k.cu", 3)],
    "every line, under other paths": Array.from({ length: 16 }, (_, at) => masked(`${at + 10}/k.cu`, at + 1)),
  };
  for (const [name, sites] of Object.entries(cases)) assert.doesNotMatch(dataOf(folder, sites), /beside it/, name);
  const mixed = dataOf(folder, [masked("k.cu"), masked("k.cu", 1, "const")]);
  assert.match(mixed, /beside it/);
  assert.doesNotMatch(mixed, /far above|below/);
});
