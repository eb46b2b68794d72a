// Runs the WebAssembly build of Fairy-Stockfish as a UCI engine. It has its own file system, so a file that
// `EvalFile` names is copied there first.

import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { createInterface } from "node:readline";

const EVAL_FILE = "setoption name EvalFile value ";

// With `fetch` in reach, the module asks it for a path on the disk.
delete globalThis.fetch;
const engine = await createRequire(import.meta.url)("fairy-stockfish-nnue.wasm/stockfish.js")();

for await (let command of createInterface({ input: process.stdin })) {
  const file = command.slice(EVAL_FILE.length);
  if (command.startsWith(EVAL_FILE) && existsSync(file)) {
    engine.FS.writeFile(`/${basename(file)}`, readFileSync(file));
    command = `${EVAL_FILE}/${basename(file)}`;
  }
  engine.postMessage(command);
}
engine.postMessage("quit");
