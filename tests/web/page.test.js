// Plays exported pages in headless Chromium, by clicks. SPARRING_SHOTS=DIR keeps screenshots.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFile, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const BINARY = join(process.env.SPARRING_BUILD ?? "target/release", "sparring");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
const DESKTOP = { viewport: { width: 1200, height: 760 } };
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const root = mkdtempSync(join(tmpdir(), "sparring-web-"));
const server = createServer((request, response) => {
  const path = join(root, new URL(request.url, "http://localhost").pathname);
  readFile(path, (error, bytes) => {
    response.writeHead(error ? 404 : 200, { "content-type": TYPES[extname(path)] ?? "application/octet-stream" });
    response.end(bytes);
  });
});
let browser;

before(async () => {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0 });
});

after(async () => {
  await browser?.close();
  server.close();
  rmSync(root, { recursive: true });
});

/** Exports an untrained network of `game`, and runs `play` on its page. */
async function withPage(game, device, fen, play) {
  const name = game.replace(":", "-");
  const sparring = (line) => execFileSync(BINARY, line.replaceAll("ROOT", root).split(" "), { stdio: "pipe" });
  sparring(`train ${game} --dir ROOT/${name}.run --games 0 --seed 1 --set network.blocks=2 --set network.channels=8`);
  sparring(`export ROOT/${name}.run --format web --out ROOT/${name}`);

  const page = await browser.newPage(device);
  const origin = `http://127.0.0.1:${server.address().port}`;
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));
  await page.goto(`${origin}/${name}/index.html${fen ? `?fen=${encodeURIComponent(fen)}` : ""}`);
  await settled(page);
  await play(page);
  assert.deepEqual(problems, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page is too wide");
  await page.close();
}

/** Waits for the person's turn or the end, and says which. */
async function settled(page) {
  const status = await page.waitForSelector("#status[data-state]:not([data-state=thinking])");
  assert.notEqual(await status.getAttribute("data-state"), "error", await status.textContent());
  return status.getAttribute("data-state");
}

const square = (page, place) => page.locator(`[data-place="${place}"]`);
const history = (page) => page.locator("#history li").allTextContents();

async function shoot(page, name) {
  if (process.env.SPARRING_SHOTS) await page.screenshot({ path: join(process.env.SPARRING_SHOTS, `${name}.png`) });
}

async function playToTheEnd(page, name) {
  for (let turn = 0; (await settled(page)) === "turn"; turn++) {
    if (await page.locator("#pass").isVisible()) {
      await page.click("#pass");
      continue;
    }
    await page.locator(".movable").first().click();
    if (turn === 3) await shoot(page, name);
    await page.locator(".target").last().click();
    await page.waitForFunction(() => document.querySelector("dialog[open], #status[data-state=thinking], #status[data-state=over]"));
    if (await page.locator("dialog[open]").count()) await page.locator("dialog button").first().click();
  }
  assert.match(await page.textContent("#status"), /win|draw/);
}

for (const [game, device] of [["clobber", DESKTOP], ["cannibal:4x4", PHONE], ["san-jego:4x4", DESKTOP], ["san-jego-oppose", PHONE]]) {
  test(`${game} is played to its end`, () => withPage(game, device, "", (page) => playToTheEnd(page, game.split(":")[0])));
}

test("a player with no move passes", () =>
  withPage("san-jego:4x1", PHONE, "P(3)1pp w", async (page) => {
    await playToTheEnd(page, "pass");
    assert.equal((await history(page))[0], "pass");
    assert.equal(await page.textContent("#status"), "You win by 1!");
  }));

for (const [name, device] of [["desktop", DESKTOP], ["phone", PHONE]]) {
  test(`crazyhouse has a drop, a promotion and a mate on a ${name}`, () =>
    withPage("crazyhouse", device, "7k/1P4pp/8/8/8/8/8/K7[NR] w - - 0 1", async (page) => {
      const press = (target) => (device.hasTouch ? target.tap() : target.click());
      for (const place of ["N@", "f7"]) await press(square(page, place));
      assert.equal(await settled(page), "turn");
      for (const place of ["b7", "b8"]) await press(square(page, place));
      await press(page.getByRole("button", { name: "white queen" }));
      await settled(page);
      assert.deepEqual((await history(page)).slice(0, 3), ["N@f7+", "Kg8", "b8=Q+"]);
      await page.click("#restart");
      await settled(page);
      for (const place of ["R@", "e8"]) await press(square(page, place));
      assert.equal(await settled(page), "over");
      assert.equal(await page.textContent("#status"), "You win!");
    }));

  test(`dragging, hints, undo and changing sides on a ${name}`, () =>
    withPage("crazyhouse", device, "r1bqk2r/ppp2ppp/2np4/4p3/4P3/2NP4/PPP2PPP/R2QKB1R[BNbn] w KQkq - 0 9", async (page) => {
      await square(page, "c3").dragTo(square(page, "d5"));
      await settled(page);
      assert.equal((await history(page))[0], "Nd5");
      await page.click("#hint");
      await page.waitForSelector(".hinted");
      assert.match(await page.textContent("#chances"), /\d+%/);
      await page.locator(".movable").first().click();
      await shoot(page, `crazyhouse-${name}`);
      await page.click("#undo");
      await settled(page);
      assert.deepEqual(await history(page), []);
      await page.selectOption("#side", "black");
      await settled(page);
      assert.equal((await history(page)).length, 1);
      assert.equal(await page.locator(".square").first().getAttribute("data-place"), "h1");
    }));
}
