// Serves exported pages to headless browsers, for the tests. SPARRING_SHOTS=DIR keeps screenshots.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFile, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after, before } from "node:test";
import { chromium, firefox } from "playwright-core";

const BINARY = join(process.env.SPARRING_BUILD ?? "target/release", "sparring");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
export const DESKTOP = { viewport: { width: 1200, height: 760 } };
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const SIDEWAYS = { ...PHONE, viewport: { width: 740, height: 360 } };
export const DEVICES = [["desktop", DESKTOP], ["phone", PHONE], ["sideways-phone", SIDEWAYS]];

export const root = mkdtempSync(join(tmpdir(), "sparring-web-"));
/** A request for the file of this name waits for `until`, and then fails. */
export const outage = { name: null, until: null };
const server = createServer((request, response) => {
  const path = join(root, new URL(request.url, "http://localhost").pathname);
  if (outage.name && path.endsWith(outage.name)) return outage.until.then(() => response.writeHead(503).end());
  readFile(path, (error, bytes) => {
    response.writeHead(error ? 404 : 200, { "content-type": TYPES[extname(path)] ?? "application/octet-stream" });
    response.end(bytes);
  });
});
const browsers = {};

before(() => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve)));

after(async () => {
  for (const browser of Object.values(browsers)) await browser.close();
  server.close();
  rmSync(root, { recursive: true });
});

const which = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();
const LAUNCH = {
  chromium: () => chromium.launch({ executablePath: which("chromium"), chromiumSandbox: process.getuid() !== 0 }),
  // This channel speaks WebDriver BiDi, and so drives an ordinary Firefox. Playwright 1.66 needs a newer one than Debian has.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: which("firefox-esr") }),
};

/** Opens an empty page. A `device` is Chromium's unless it names another `browser`. */
export async function newPage({ browser = "chromium", ...device }) {
  browsers[browser] ??= await LAUNCH[browser]();
  return browsers[browser].newPage(device);
}

export const addressOf = (path) => `http://127.0.0.1:${server.address().port}/${path}`;

/** Starts `play --web` for the time of a test, and returns the process and its address. */
export async function serve(context, line) {
  const child = spawn(BINARY, `play ${line} --web`.split(" "));
  context.after(() => child.kill("SIGKILL"));
  const [address] = /http\S+/.exec((await once(child.stdout, "data")).toString());
  return { child, address };
}

export const sparring = (line) => execFileSync(BINARY, line.replaceAll("ROOT", root).split(" "), { stdio: "pipe" });

/** The address of the page of an untrained network of `game`. */
export function exported(game) {
  const name = game.replace(":", "-");
  if (!existsSync(join(root, name))) {
    sparring(`train ${game} --dir ROOT/${name}.run --games 0 --seed 1 --set network.blocks=2 --set network.channels=8`);
    sparring(`export ROOT/${name}.run --format web --out ROOT/${name}`);
  }
  return addressOf(`${name}/index.html`);
}

export const withPage = (game, device, fen, play) => visit(`${exported(game)}${fen ? `?fen=${encodeURIComponent(fen)}` : ""}`, device, play);

/** Runs `play` on a page, which must make no error and no outside request. */
export async function visit(address, device, play) {
  const page = await newPage(device);
  const { origin } = new URL(address);
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));
  await page.goto(address);
  await settled(page);
  await play(page);
  assert.deepEqual(problems, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page is too wide");
  await page.close();
}

/** Waits for the person's turn or the end, and says which. */
export async function settled(page) {
  const status = await page.waitForSelector("#status:not([data-state=thinking], [data-state=loading])");
  assert.notEqual(await status.getAttribute("data-state"), "error", await status.textContent());
  return status.getAttribute("data-state");
}

export const square = (page, place) => page.locator(`[data-place="${place}"]`);
export const history = (page) => page.locator("#history li:not(.side-line) button").allTextContents();
export const shows = (page, id, text) => page.locator(id).filter({ hasText: text }).waitFor();
export const hasPlies = (page, count) => page.waitForFunction((count) => document.querySelectorAll("#history li:not(.side-line) button").length === count, count);
export async function shoot(page, name) {
  if (process.env.SPARRING_SHOTS) await page.screenshot({ path: join(process.env.SPARRING_SHOTS, `${name}.png`) });
}

export async function paste(page, text) {
  await page.click("#open-share");
  await page.fill("#text", text);
  await page.click("#load");
}

export async function copied(page, kind) {
  await page.click("#open-share");
  await page.click(`[data-copy=${kind}]`);
  const text = await page.inputValue("#text");
  await page.locator("#share").getByRole("button", { name: "Close" }).click();
  return text;
}
