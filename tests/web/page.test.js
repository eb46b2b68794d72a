// Plays exported pages by clicks.

import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import {
  DESKTOP, DEVICES, PHONE, SIDEWAYS, addressOf, copied, exported, hasPlies, history, newPage, outage, paste, root, serve, settled,
  shoot, shows, sparring, square, visit, withPage,
} from "./browser.js";

const places = (page) => page.evaluate(() => [...document.querySelectorAll("aside .row button, #board")].map((it) => {
  const { x, y, width } = it.getBoundingClientRect();
  return [x, y + scrollY + document.querySelector("aside").scrollTop, width].map(Math.round);
}));

async function playToTheEnd(page, name) {
  const before = await places(page);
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
  assert.match(await page.textContent("#status"), /win|lose|draw/);
  assert.match(await page.textContent("#detail"), /no move/i);
  assert.deepEqual(await places(page), before, "a button has moved");
  await shoot(page, `${name}-end`);
  await page.click("#open-rules");
  await shows(page, "#rules", "up, down, left or right");
}

for (const [game, device] of [["clobber", DESKTOP], ["cannibal:4x4", PHONE], ["san-jego:4x4", SIDEWAYS], ["san-jego-oppose", PHONE]]) {
  test(`${game} is played to its end`, () => withPage(game, device, "", (page) => playToTheEnd(page, game.split(":")[0])));
}

test("connect four is played by clicks anywhere in a column, the same way up for Black", () =>
  visit(`${exported("connect-four")}?side=black&moves=a+b+a+b+a+b+g`, DESKTOP, async (page) => {
    assert.equal(await page.locator(".square").last().getAttribute("data-place"), "g1");
    assert.equal(await page.locator(".last").getAttribute("data-place"), "g1");
    assert.equal(await page.locator(".target").count(), 7);
    await shoot(page, "connect-four");
    await square(page, "b6").click();
    await shows(page, "#status", "You win!");
    assert.equal(await square(page, "b4").getAttribute("aria-label"), "b4, black stone");
    assert.equal(await page.textContent("#detail"), "Black has four in a row.");
  }));

test("the opponent's pass is said, and Pass is in sight on a small phone", async () => {
  const small = { ...PHONE, viewport: { width: 320, height: 568 } };
  await visit(`${exported("san-jego:5x1")}?fen=PPP1p+b&side=white`, small, (page) => shows(page, "#detail", "Black had no move, and passed."));
  await withPage("san-jego", small, "P4/5/5/5/5/2ppp w", async (page) => {
    const { y, height } = await page.locator("#pass").boundingBox();
    assert.ok(y + height < 568);
    await shoot(page, "pass-small");
  });
});

for (const [width, height] of [[568, 320], [640, 300], [320, 568]]) {
  test(`full pockets and every label fit into ${width}×${height}`, () =>
    withPage("crazyhouse", { ...PHONE, viewport: { width, height } }, "k7/8/8/8/8/8/8/7K[QRBNPqrbnp] w - - 0 1", async (page) => {
      const [board, corner] = [await page.locator("#board").boundingBox(), await square(page, "a1").boundingBox()];
      assert.ok(Math.abs(board.height - 8 * corner.height) < 2 && board.y + board.height <= height, "the board is stretched");
      const cut = await page.locator("aside .row button").evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).length);
      assert.equal(cut, 0);
      await shoot(page, `pockets-${width}`);
    }));
}

test("a player with no move passes", () =>
  withPage("san-jego:4x1", PHONE, "P(3)1pp w", async (page) => {
    await playToTheEnd(page, "pass");
    assert.equal((await history(page))[0], "pass");
    assert.equal(await page.textContent("#status"), "You win by 1!");
  }));

for (const [name, device] of DEVICES) {
  test(`crazyhouse has a drop, a promotion and a mate on a ${name}`, () =>
    withPage("crazyhouse", device, "7k/1P4pp/8/8/8/8/8/K7[NR] w - - 0 1", async (page) => {
      const press = (target) => (device.hasTouch ? target.tap() : target.click());
      for (const place of ["N@", "f7"]) await press(square(page, place));
      assert.equal(await settled(page), "turn");
      for (const place of ["b7", "b8"]) await press(square(page, place));
      await press(page.getByRole("button", { name: "Cancel" }));
      assert.equal((await history(page)).length, 2);
      for (const place of ["b7", "b8"]) await press(square(page, place));
      await press(page.getByRole("button", { name: "white queen" }));
      await settled(page);
      assert.deepEqual((await history(page)).slice(0, 3), ["N@f7+", "Kg8", "b8=Q+"]);
      await page.click("#restart");
      await settled(page);
      for (const place of ["R@", "e8"]) await press(square(page, place));
      assert.equal(await settled(page), "over");
      assert.equal(await page.textContent("#status"), "You win!");
      assert.equal(await page.textContent("#detail"), "Black is checkmated.");
    }));

  test(`dragging, hints, undo and changing sides on a ${name}`, () =>
    withPage("crazyhouse", device, "r1bqk2r/ppp2ppp/2np4/4p3/4P3/2NP4/PPP2PPP/R2QKB1R[BNbn] w KQkq - 0 9", async (page) => {
      await square(page, "c3").dragTo(square(page, "d5"));
      await settled(page);
      assert.equal((await history(page))[0], "Nd5");
      await page.click("#hint");
      await page.waitForSelector("#arrow *");
      assert.match(await page.textContent("#detail"), /\d+%/);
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

test("the top level plays the move of its book", () => {
  exported("crazyhouse");
  writeFileSync(join(root, "odd.tsv"), "fen\tbest_moves\nrnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1\tNa3\n");
  sparring("export ROOT/crazyhouse.run --format web --book ROOT/odd.tsv --out ROOT/with-book");
  return visit(addressOf("with-book/index.html"), DESKTOP, async (page) => {
    await page.selectOption("#level", "10");
    await page.selectOption("#side", "black");
    await hasPlies(page, 1);
    assert.deepEqual(await history(page), ["Na3"]);
  });
});

test("a reload, Back and Undo keep the game, the side and the level", () =>
  withPage("crazyhouse", DESKTOP, "", async (page) => {
    await page.selectOption("#side", "black");
    await page.selectOption("#level", "2");
    await hasPlies(page, 1);
    for (const place of ["g8", "f6"]) await square(page, place).click();
    await hasPlies(page, 3);
    const played = await history(page);
    const isKept = async () => {
      await hasPlies(page, 3);
      assert.equal(await settled(page), "turn");
      assert.deepEqual([await history(page), await page.inputValue("#side"), await page.inputValue("#level")], [played, "black", "2"]);
    };
    assert.deepEqual(await page.locator("#history li span").allTextContents(), ["1.", "2."]);
    await page.reload();
    await isKept();
    await page.goto("about:blank");
    await page.goBack();
    await isKept();
    await page.click("#restart");
    await hasPlies(page, 1);
    await page.goBack();
    await isKept();
    await page.selectOption("#side", "white");
    await hasPlies(page, 0);
    await page.click("#undo");
    await isKept();
  }));

test("a linked position is yours to move and shows check, and the king castles onto its rook", async () => {
  await withPage("crazyhouse", PHONE, "4k3/8/8/8/8/8/8/K3R3[] b - - 0 1", async (page) => {
    assert.equal(await page.textContent("#status"), "Check! Your move.");
    assert.equal(await page.locator(".checked").getAttribute("data-place"), "e8");
  });
  await withPage("crazyhouse", PHONE, "4k3/8/8/8/8/8/8/R3K2R[] w KQ - 0 1", async (page) => {
    for (const place of ["e1", "a1"]) await square(page, place).tap();
    await shows(page, "#history", "O-O-O");
  });
});

for (const query of ["fen=<b>nonsense", "game=clobber:5x6"]) {
  test(`a link with ${query} is called broken, and offers a normal game`, () =>
    visit(`${exported("crazyhouse")}?${query}`, PHONE, async (page) => {
      assert.equal(await page.textContent("#status"), "This link is broken.");
      assert.match(await page.textContent("#detail"), /<b>nonsense|game of clobber/);
      await shoot(page, "broken");
      await page.getByRole("button", { name: "Play a normal game" }).tap();
      await shows(page, "#status", "Your move.");
      assert.equal(await page.locator("#board svg").count(), 32);
    }));
}

for (const file of ["network.onnx", "worker.js", "panel.js"]) {
  test(`loading shows, and can be tried again after ${file} has failed`, async () => {
    const page = await newPage(PHONE);
    let fail;
    Object.assign(outage, { name: file, until: new Promise((resolve) => (fail = resolve)) });
    await page.goto(exported("clobber"), { waitUntil: "commit" });
    await shows(page, "#status[data-state=loading]", "Loading");
    fail();
    await shows(page, "#status", "could not be loaded");
    outage.name = null;
    await page.getByRole("button", { name: "Try again" }).tap();
    await shows(page, "#status", "Your move.");
    await page.close();
  });
}

const FOOLS_MATE = "1. f3 e5 2. g4 Qh4# 0-1";

async function pasteAndReview(page, name) {
  await paste(page, FOOLS_MATE);
  await hasPlies(page, 4);
  await page.click("#review");
  await page.getByRole("button", { name: "g4??" }).click();
  await shows(page, "#detail", "allows a forced mate");
  await shows(page, "#accuracy", /White: \d+% accuracy/);
  await shoot(page, `review-${name}`);
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#status", "After 1… e5");
  await page.click('.graph [data-ply="1"]');
  await shows(page, "#status", "After 1. f3");
  assert.equal(await square(page, "e7").getAttribute("aria-label"), "e7, black pawn");
  for (const [kind, text] of [["link", "moves=f2f3+e7e5+g2g4+d8h4"], ["fen", "/5P2/PPPPP1PP/"], ["pgn", FOOLS_MATE]]) {
    assert.ok((await copied(page, kind)).includes(text), kind);
  }
}

for (const [name, device] of DEVICES) {
  test(`a game is pasted, reviewed, stepped through and copied on a ${name}`, () =>
    withPage("crazyhouse", device, "", async (page) => {
      const { y, height } = await page.locator("#table").boundingBox();
      assert.ok(y + height <= device.viewport.height, "the board does not fit");
      await pasteAndReview(page, name);
    }));
}

test("play --web serves any player, and only its own page", async (context) => {
  const { child, address } = await serve(context, "mcts,sims=30 --game crazyhouse --level 5 --side black");
  await visit(address, DESKTOP, async (page) => {
    assert.deepEqual([(await history(page)).length, await page.inputValue("#level")], [1, "5"]);
    await pasteAndReview(page, "served");
  });
  for (const [headers, status] of [[{}, 200], [{ host: "other.test" }, 403], [{ origin: "http://other.test" }, 403]]) {
    const [response] = await once(request(address, { headers }).end(), "response");
    assert.equal(response.resume().statusCode, status);
    assert.equal(response.httpVersion, "1.0", "a connection that is kept open can hold up another");
  }
  child.kill("SIGINT");
  assert.deepEqual(await once(child, "exit"), [0, null]);
});

test("the page of a review steps through its game", async () => {
  writeFileSync(join(root, "game.pgn"), FOOLS_MATE);
  sparring("review pretrained:crazyhouse,sims=20 ROOT/game.pgn --out ROOT/review.html");
  const page = await newPage(DESKTOP);
  await page.goto(addressOf("review.html"));
  await page.click('.graph [data-ply="3"]');
  assert.match(await page.innerText(".board p"), /^2\. g4 Blunder/);
  await page.keyboard.press("ArrowLeft");
  assert.match(await page.innerText(".board p"), /^1\.\.\. e5/);
  await page.close();
});
