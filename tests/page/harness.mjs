// Runs the command as a user would, and opens what it wrote in headless Chromium and Firefox.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import zlib from "node:zlib";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const packages = path.join(root, ".deps/node/node_modules/");
export const recorded = (name) => path.join(root, "tests/page/data", name);
export const readJson = (file) => JSON.parse(fs.readFileSync(file, "utf8"));

const command = path.resolve(process.env.AUTOKERNEL ?? path.join(root, "build/autokernel"));
const onPath = (...names) =>
  names
    .flatMap((name) => process.env.PATH.split(":").map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));

/** Playwright's launch options. "moz-firefox" drives a stock Firefox, by WebDriver BiDi. From 1.65,
 * Playwright sends it emulation.setMediaFeaturesOverride, which Firefox ESR 153 lacks. */
const browsers = {
  Chromium: {
    executablePath: process.env.CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome"),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
  },
  Firefox: {
    executablePath: process.env.FIREFOX ?? onPath("firefox-esr"),
    channel: "moz-firefox",
    firefoxUserPrefs: { "network.dns.disabled": true },
  },
};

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

const launched = [];
const tabs = {};
let problems = [];
let opened;

/** All tests in a browser share one tab, because each new one starts a process. */
async function openTab(name) {
  const playwright = createRequire(packages)("playwright-core");
  const browser = await playwright[name.toLowerCase()].launch(browsers[name]);
  launched.push(browser);
  const tab = await browser.newPage({ offline: true });
  tab.setDefaultTimeout(20_000);
  tab.on("console", (message) => problems.push(message.text()));
  tab.on("pageerror", (error) => problems.push(error.stack));
  tab.on("dialog", (dialog) => {
    problems.push(`a dialog showed ${dialog.message()}`);
    dialog.dismiss();
  });
  tab.on("request", (request) => request.url().split("#")[0] === opened || problems.push(request.url()));
  return tab;
}
after(() => Promise.all(launched.map((browser) => browser.close())));

/** Returns and clears the console messages and requests so far, so that they do not fail the test. */
export const takeProblems = () => problems.splice(0);

/** Any message on the console, and any request but for the file itself, fails the test. */
function browserTest(browser, name, body, skip = false) {
  const run = async (folder) => {
    tabs[browser] ??= await openTab(browser);
    const tab = tabs[browser];
    problems = [];
    await tab.setViewportSize({ width: 1280, height: 800 });
    let files = 0;
    let loads = 0;
    /** Loads a file anew, as when a link to it is followed. */
    folder.open = async (file, fragment = "") => {
      opened = `${pathToFileURL(path.join(folder.path, file)).href}?${++loads}`;
      await tab.goto(opened + fragment);
      if (file.endsWith(".html")) await tab.waitForSelector("main .card");
    };
    folder.show = (...args) => {
      const file = `${++files}.html`;
      folder.autokernel(...args, "-o", file);
      return folder.open(file);
    };
    /** Shows the report of `file`, after `edit(run, names)` has changed the page's data. */
    folder.showEdited = (file, edit) => {
      const html = folder.autokernel("report", "--format", "html", file);
      const [, packed] = html.match(/<script id="data"[^>]*>([^<]*)/);
      const data = JSON.parse(zlib.inflateSync(Buffer.from(packed, "base64")));
      edit(data.content.runs[0], data.names);
      const edited = zlib.deflateSync(JSON.stringify(data)).toString("base64");
      return folder.open(folder.write(`${++files}.html`, html.replace(packed, edited)));
    };
    await body(folder, tab, browser);
    assert.deepEqual(problems, []);
  };
  commandTest(`${browser}: ${name}`, run, skip || (!browsers[browser].executablePath && `needs ${browser}`));
}

/** A test in each browser. */
export function pageTest(name, body, skip = false) {
  for (const browser of Object.keys(browsers)) browserTest(browser, name, body, skip);
}

/** For a test of the figures rather than of the browser, since Firefox takes twice as long. */
export const chromiumTest = (name, body, skip = false) => browserTest("Chromium", name, body, skip);

const traces = path.join(root, "../shared/profiles/kineto");
export const publicTrace = (name) => path.join(traces, `${name}.json.gz`);
export const withoutPublicTraces = !fs.existsSync(traces) && "needs ../shared/profiles";

export const view = (page, name) => page.click(`nav.views >> text=${name}`);
export const frame = (page, name) => page.locator(`.frame[aria-label^="${name}"]`).first();
export const focused = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

/** Goes Back, or Forward for a positive `step`, and waits until the page has followed. */
export const travel = (page, step = -1) =>
  page.evaluate(
    (by) =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.go(by);
      }),
    step,
  );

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
