// Runs the command as a user would, and opens what it wrote in headless Chromium.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const packages = path.join(root, ".deps/node/node_modules/");
export const recorded = (name) => path.join(root, "tests/page/data", name);
export const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));

const command = path.resolve(process.env.AUTOKERNEL ?? path.join(root, "build/autokernel"));
const chromium =
  process.env.CHROMIUM ??
  ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(":").map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));

/** An empty folder, in which the command runs. */
class Folder {
  path = fs.mkdtempSync(path.join(os.tmpdir(), "autokernel-page-"));

  /** Writes a string unchanged, and anything else as JSON. Returns `name`. */
  write(name, content) {
    const file = path.join(this.path, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
    return name;
  }

  exits(status, ...args) {
    const result = spawnSync(command, args, {
      cwd: this.path,
      encoding: "utf8",
      maxBuffer: 2 ** 28,
      timeout: 120_000,
    });
    assert.equal(result.status, status, result.stderr);
    return result;
  }

  autokernel(...args) {
    return this.exits(0, ...args).stdout;
  }

  profileOf(...args) {
    return JSON.parse(this.autokernel("report", "--format", "json", ...args));
  }
}

export function commandTest(name, body, skip = false) {
  test(name, { skip }, async () => {
    const folder = new Folder();
    try {
      await body(folder);
    } finally {
      fs.rmSync(folder.path, { recursive: true });
    }
  });
}

let browser;
let tab;
let problems = [];
let opened;

/** All tests share one tab, because each new one starts a process. */
async function openTab() {
  const playwright = createRequire(packages)("playwright-core");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  browser = await playwright.chromium.launch({ executablePath: chromium, args });
  tab = await browser.newPage({ offline: true });
  tab.setDefaultTimeout(20_000);
  tab.on("console", (message) => problems.push(message.text()));
  tab.on("pageerror", (error) => problems.push(error.stack));
  tab.on("dialog", (dialog) => {
    problems.push(`a dialog showed ${dialog.message()}`);
    dialog.dismiss();
  });
  tab.on("request", (request) => request.url() === opened || problems.push(request.url()));
}
after(() => browser?.close());

/** Returns and clears the console messages and requests so far, so that they do not fail the test. */
export const takeProblems = () => problems.splice(0);

/** Any message on the console, and any request but for the file itself, fails the test. */
export function pageTest(name, body, skip = false) {
  const run = async (folder) => {
    if (!tab) await openTab();
    problems = [];
    await tab.setViewportSize({ width: 1280, height: 800 });
    await tab.emulateMedia({ colorScheme: "light" });
    let files = 0;
    folder.open = async (file) => {
      opened = pathToFileURL(path.join(folder.path, file)).href;
      await tab.goto(opened);
      if (file.endsWith(".html")) await tab.waitForSelector("main .card");
    };
    folder.show = (...args) => {
      const file = `${++files}.html`;
      folder.autokernel(...args, "-o", file);
      return folder.open(file);
    };
    await body(folder, tab);
    assert.deepEqual(problems, []);
  };
  commandTest(name, run, skip || (!chromium && "needs Chromium"));
}

/** Waits for the table, and returns the text of each cell of each row. */
export async function rowsOf(page, within) {
  await page.waitForSelector(`${within} tbody`, { state: "attached" });
  return page.$$eval(`${within} tbody tr`, (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

/** Returns a <dl> as an object. */
export async function definitionsOf(page, list) {
  const pairs = await page
    .locator(list)
    .first()
    .evaluate((all) =>
      [...all.children].map((each) => [each.firstChild.textContent, each.lastChild.firstChild.textContent]),
    );
  return Object.fromEntries(pairs);
}

/** Asserts that `shown`, such as "1.25 ms" or "43.8%", is `value` rounded to its last digit. */
export function assertShows(shown, value) {
  const [, digits, unit] =
    shown.replaceAll(",", "").match(/^([\d.]+) ?(\S*)$/) ?? assert.fail(`${shown} is not a number`);
  const scale = { "": 1, "%": 0.01, ns: 1, us: 1e3, ms: 1e6, s: 1e9 }[unit];
  const step = scale / 10 ** (digits.split(".")[1]?.length ?? 0);
  assert.ok(Math.abs(digits * scale - value) <= step * 0.500001, `${shown} is not ${value}`);
}

export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

export async function assertFitsWindow(page) {
  const [wide, window] = await page.evaluate(() => [document.documentElement.scrollWidth, innerWidth]);
  assert.ok(wide <= window, `${page.url()} is ${wide} wide in ${window}`);
}
