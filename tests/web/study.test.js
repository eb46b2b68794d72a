// Studies games on the page: side lines, pasted games, reviews and puzzles.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { DESKTOP, DEVICES, addressOf, copied, exported, hasPlies, history, paste, root, serve, settled, shoot, shows, sparring, square, visit } from "./browser.js";

const RESIGNED = `[White "Ann <b>"]
[Black "Bob"]
[Date "2020.05.01"]
[Result "0-1"]
[Variant "Crazyhouse"]

1. f3 { A poor start. [%clk 0:02:58] } 1... e5 { [%clk 0:02:55] } 2. g4 ( 2. e4 Nc6 ) 0-1`;

async function move(page, ...places) {
  for (const place of places) {
    await page.locator(`[data-place="${place}"]:is(.movable, .target)`).click();
  }
}
const sideLines = (page) => page.locator("#history .side-line").evaluateAll((all) => all.map((it) => [...it.children].map((move) => move.textContent).join(" ")));

async function isInSight(page, selector) {
  const { y, height } = await page.locator(selector).boundingBox();
  return y >= 0 && y + height <= page.viewportSize().height;
}

async function studyAPastedGame(page, name) {
  await paste(page, RESIGNED);
  await shows(page, "#status", "Black wins.");
  await shows(page, "#detail", "White resigned.");
  await shows(page, "#history", "Ann <b> – Bob, 2020.05.01, 0-1");
  await shows(page, "#history", "A poor start.");
  await page.selectOption("#side", "white");
  await shows(page, "#status", "You lose.");
  await shoot(page, `pasted-${name}`);

  await page.click("#review");
  await shows(page, "#summary", "White had no chances left after 2. g4.");
  await shows(page, "#detail", "allows a forced mate");
  await shoot(page, `reviewed-${name}`);
  assert.ok((await isInSight(page, "#board")) && (await isInSight(page, "#note")));
  await page.locator("#better button").first().click();
  await shows(page, "#status", "Side line: 2.");
  await page.keyboard.press("ArrowRight");
  await shows(page, "#status", "Side line: 2…");

  await page.keyboard.press("Home");
  await move(page, "d2", "d4", "g8", "f6");
  await shows(page, "#status", "Side line: 1… Nf6");
  await page.waitForFunction(() => document.querySelectorAll("#lines li").length === 3 && document.querySelector("#arrow *"));
  await shoot(page, `side-line-${name}`);
  await page.reload();
  await shows(page, "#status", "Side line: 1… Nf6");
  assert.deepEqual(await history(page).then((moves) => moves.at(-1)), "g4??");
  assert.equal((await sideLines(page))[0], "1. d4 Nf6");
  const pgn = (await copied(page, "pgn")).replaceAll(/\s+/g, " ");
  for (const kept of ['[White "Ann <b>"]', '[Date "2020.05.01"]', "{ A poor start. [%clk 0:02:58] }", "( 2. e4 Nc6 )", "( 1. d4 Nf6 )", ") 0-1"]) {
    assert.ok(pgn.includes(kept), `${kept} is not in ${pgn}`);
  }

  await page.click("#learn");
  await shows(page, "#status", "Puzzle 1 of");
  if (await page.isEnabled("#next")) await page.click("#next");
  await shows(page, "#detail", "2. g4 was played");
  await shoot(page, `puzzle-${name}`);
  await move(page, "g2", "g4");
  await shows(page, "#detail", "g4 is not good enough");
  await page.reload();
  await move(page, "e2", "e4");
  await shows(page, "#status", "solved!");
  await page.click("#leave");
  await shows(page, "#status", "Side line: 1… Nf6");

  await page.click("#play-on");
  await shows(page, "#status", "Your move.");
  assert.deepEqual(await history(page), ["d4", "Nf6"]);
  await page.click("#undo");
  await shows(page, "#history", "g4??");
}

/** The page of the shipped Crazyhouse player. */
function shipped() {
  shipped.done ??= sparring("export pretrained:crazyhouse --format web --out ROOT/shipped");
  return addressOf("shipped/index.html");
}

const FIREFOX = { ...DESKTOP, browser: "firefox" };
for (const [name, device] of [...DEVICES, ["firefox", FIREFOX]]) {
  test(`a pasted game is reviewed, studied, reloaded, copied and made into puzzles: ${name}`, () =>
    visit(shipped(), device, (page) => studyAPastedGame(page, name)));
}

test("the same goes through play --web", async (context) => {
  const { address } = await serve(context, "pretrained:crazyhouse,sims=100");
  await visit(address, DESKTOP, (page) => studyAPastedGame(page, "served"));
});

test("a move from an earlier position leaves the game whole, and Undo takes only that move back", () =>
  visit(`${exported("crazyhouse")}?moves=e2e4+e7e5&side=white`, DESKTOP, async (page) => {
    await page.keyboard.press("ArrowLeft");
    await move(page, "c7", "c5");
    await shows(page, "#status", "Side line: 1… c5");
    await page.click("#flip");
    await page.waitForSelector('.square:first-child[data-place="h1"]');
    await page.click("#undo");
    await shows(page, "#status", "After 1. e4");
    assert.deepEqual([await history(page), await sideLines(page)], [["e4", "e5"], []]);
    await page.click("#study");
    await shows(page, "#status", "Your move.");
  }));

test("Undo brings back the game before a paste or a new game, and keeps the level", () =>
  visit(`${exported("crazyhouse")}?moves=e2e4+e7e5&side=white&level=3`, DESKTOP, async (page) => {
    await paste(page, "d4 d5 Nf3 Nf6");
    await hasPlies(page, 4);
    await page.selectOption("#side", "white");
    await page.click("#undo");
    await hasPlies(page, 2);
    await page.click("#restart");
    await hasPlies(page, 0);
    await page.selectOption("#level", "7");
    await page.click("#undo");
    await hasPlies(page, 2);
    assert.equal(await page.inputValue("#level"), "7");

    await page.focus("#side");
    await page.keyboard.press("ArrowRight");
    await page.focus("#level");
    await page.keyboard.press("ArrowLeft");
    await shows(page, "#status", "After 1. e4");
    assert.deepEqual([await page.inputValue("#side"), await page.inputValue("#level")], ["white", "7"]);
  }));

test("what cannot be loaded is refused in plain words, and good moves before a bad one load", () =>
  visit(`${exported("crazyhouse")}?moves=e2e4+e7e5+g1&side=white`, DESKTOP, async (page) => {
    assert.match(await page.textContent("#detail"), /^'g1' is no legal move after 1\.\.\. e5/);
    await page.click("#open-share");
    for (const [text, answer] of [
      ["", "nothing here; paste a game's PGN"],
      ["https://lichess.org/abcdEFGH", "On Lichess, copy the PGN"],
      ["lichess.org/abcdEFGH/black", "On Lichess, copy the PGN"],
      [`${exported("clobber")}?game=clobber:5x6&side=white`, "a game of clobber:5x6"],
      [`${exported("clobber")}?side=white`, "other sites"],
      ["hello there", "does not begin with a move"],
    ]) {
      await page.fill("#text", text);
      await page.click("#load");
      await shows(page, "#share-note", answer);
    }
    assert.deepEqual(await history(page), ["e4", "e5"]);
    await page.fill("#text", "1. d4 d5 2. c4 Qh4 1-0");
    await page.click("#load");
    await shows(page, "#detail", "'Qh4' is no legal move after 2. c4");
    assert.match(await copied(page, "pgn"), /2\. c4 \*/);
  }));

test("a game that the person won is seen from their side", () =>
  visit(`${exported("clobber:2x1")}?side=white`, DESKTOP, async (page) => {
    await move(page, "b1", "a1");
    await shows(page, "#status", "You win!");
    const pgn = await copied(page, "pgn");
    await page.selectOption("#side", "black");
    await shows(page, "#status", "You lose.");
    await paste(page, pgn);
    await shows(page, "#status", "You win!");
  }));

test("the page takes the puzzles that review writes", () =>
  visit(exported("crazyhouse"), DESKTOP, async (page) => {
    writeFileSync(join(root, "game.pgn"), RESIGNED);
    sparring("review pretrained:crazyhouse,sims=20 ROOT/game.pgn --puzzles ROOT/mistakes.tsv");
    const [, , good] = readFileSync(join(root, "mistakes.tsv"), "utf8").split("\n")[1].split("\t");
    await page.click("#open-share");
    await page.setInputFiles("#file", join(root, "mistakes.tsv"));
    await shows(page, "#status", "Puzzle 1 of");
    await move(page, good.slice(0, 2), good.slice(2, 4));
    await shows(page, "#status", "solved!");
    await page.click("#leave");
    await shows(page, "#status", "Your move.");
    assert.equal(await settled(page), "turn");
    assert.equal(await square(page, "e2").getAttribute("aria-label"), "e2, white pawn");
  }));
