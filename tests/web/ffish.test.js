// Fairy-Stockfish's own PGN reader goes through the games that Sparring writes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const BINARY = join(process.env.SPARRING_BUILD ?? "target/release", "sparring");
const require = createRequire(import.meta.url);
const root = mkdtempSync(join(tmpdir(), "sparring-ffish-"));
after(() => rmSync(root, { recursive: true }));

// With `fetch` in reach, the module asks it for a path on the disk.
delete globalThis.fetch;
const ffish = require("ffish");
await new Promise((resolve) => (ffish.onRuntimeInitialized = resolve));

const sparring = (line) => JSON.parse(execFileSync(BINARY, [...line.replaceAll("ROOT", root).split(" "), "--json"]));

for (const [index, options] of ["crazyhouse --games 1", "clobber --games 1", "clobber:10x10 --games 1", "clobber --games 2 --openings random"].entries()) {
  test(`every ply of ${options} is read`, () => {
    sparring(`match random random --pgn ROOT/${index}.pgn --game ${options}`);
    const [game] = options.split(" ");
    const review = sparring(`review mcts,sims=0 ROOT/${index}.pgn --game ${game} --out ROOT/${index}-review.pgn`);
    for (const name of [index, `${index}-review`]) {
      const texts = readFileSync(join(root, `${name}.pgn`), "utf8").split(/(?=\[Event )/);
      const read = texts.map((text) => ffish.readGamePGN(text).mainlineMoves());
      assert.deepEqual(read, review.games.map(({ moves }) => moves.map(({ move }) => move).join(" ")));
    }
  });
}
