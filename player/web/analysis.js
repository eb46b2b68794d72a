// The evaluation of the position on the board: the meter, and the best lines.

import { think } from "./engine.js";
import { element, make } from "./panel.js";
import { namesOfLine, percentFor } from "./words.js";

/** @type {Map<string, Thought>} */
const known = new Map();
/** @type {Promise<unknown>} */
let searching = Promise.resolve();

/**
 * Searches one position at a time, and passes over those that have left the board while they waited.
 * @param {Position} position
 * @param {() => boolean} isWanted
 * @returns {Promise<Thought | undefined>} Nothing if it is no longer wanted.
 */
export async function evaluate({ fen, moves }, isWanted) {
  const key = JSON.stringify([fen, moves]);
  if (!known.has(key)) {
    const search = async () => isWanted() && known.set(key, await think({ fen, moves }, "analysis"));
    await (searching = searching.then(search, search));
  }
  return isWanted() ? known.get(key) : undefined;
}

/**
 * @param {number | null} white White's chances. The meter is blank until they are known.
 * @param {Side} side The side at the bottom.
 */
export function showMeter(white, side) {
  const meter = element("meter");
  meter.ariaValueNow = white === null ? null : String(percentFor(white, side));
  if (white !== null) /** @type {HTMLElement} */ (meter.firstElementChild).style.height = `${100 * white}%`;
}

/**
 * A row of moves. Choosing one keeps the whole line, and goes to that move.
 * @param {string} label
 * @param {Move[]} moves
 * @param {(line: string[], plies: number) => void} choose
 */
export function lineOf(label, moves, choose) {
  const line = moves.map((move) => move.uci);
  const buttons = namesOfLine(moves).map((name, at) => make("button", { onclick: () => choose(line, at + 1) }, name));
  return make("li", {}, make("b", {}, label), ...buttons);
}

/**
 * @param {Thought["lines"]} lines
 * @param {Side} side Whose chances to give.
 * @param {(line: string[], plies: number) => void} choose
 */
export function showLines(lines, side, choose) {
  // Once search has proved a win, it tries no other move.
  const searched = lines.filter(({ white }, rank) => rank === 0 || white !== null);
  element("lines").replaceChildren(...searched.map(({ white, moves }) => {
    return lineOf(white === null ? "–" : `${percentFor(white, side)}%`, moves, choose);
  }));
}
