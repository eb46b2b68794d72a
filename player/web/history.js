// The list of the game's moves with its side lines and notes, and the review's summary.

import { element, make, reveal } from "./panel.js";
import { beginsWith, isInGame, sharedPlies } from "./study.js";
import { nameOf, namesOfLine } from "./words.js";

/** @type {Record<string, string>} */
const SYMBOLS = { inaccuracy: "?!", mistake: "?", blunder: "??" };

/**
 * One row for each move number, with White's move and Black's. Notes and side lines get rows between.
 * @param {Session} session
 * @param {View} whole
 * @param {(line: string[], plies: number) => void} visit
 */
export function showMoves({ game, lines, path, review }, whole, visit) {
  /**
   * @param {string[]} line
   * @param {number} plies
   * @param {string} text
   */
  const button = (line, plies, text, className = "") => {
    const made = make("button", { className, onclick: () => visit(line, plies) }, text);
    made.classList.toggle("current", plies === path.length && beginsWith(line, path));
    return made;
  };
  /** @param {number} branch The number of the game's moves that come before these side lines. */
  const sideLines = (branch) => lines.flatMap((line, index) => {
    if (sharedPlies(line, game.moves) !== branch) return [];
    const names = namesOfLine(whole.lines[index].slice(branch));
    return make("li", { className: "side-line" }, ...names.map((name, at) => button(line, branch + at + 1, name)));
  });

  const rows = whole.pasted?.caption ? [make("li", { className: "note" }, whole.pasted.caption)] : [];
  whole.history.forEach(({ side, san, number, note, clock }, index) => {
    const isNewRow = side === "white" || whole.history[index - 1]?.side !== "white" || rows.at(-1)?.className;
    if (isNewRow) rows.push(make("li", {}, make("span", {}, `${number}.`)));
    const judgement = review?.moves[index].judgement ?? "ok";
    const move = button(game.moves, index + 1, san + (SYMBOLS[judgement] ?? ""), `${side} ${judgement}`);
    if (clock) move.dataset.clock = clock.replace(/^0:0?/, "");
    rows[rows.length - 1].append(move);
    if (note) rows.push(make("li", { className: "note" }, note));
    rows.push(...sideLines(index));
  });
  rows.push(...sideLines(game.moves.length));

  const list = element("history");
  const { scrollTop } = list;
  list.replaceChildren(...rows);
  // The list scrolls only as far as it must, and the page not at all.
  const current = /** @type {HTMLElement | null} */ (list.querySelector(".current"));
  const top = current?.offsetTop ?? 0;
  const bottom = top + (current?.offsetHeight ?? 0);
  list.scrollTop = Math.min(top, Math.max(scrollTop, bottom - list.clientHeight));
}

/** @param {Session} session */
export function showReview(session) {
  const { review } = session;
  reveal({ findings: review !== null });
  if (!review) return;
  element("summary").textContent = review.summary;
  element("summary").dataset.ply = String(review.decisive_ply ?? 0);
  element("graph").innerHTML = review.graph;
  if (isInGame(session)) element("graph").querySelector(`[data-ply="${session.path.length}"]`)?.classList.add("current");
  element("accuracy").textContent = `${accuracyOf(review, "white")}\n${accuracyOf(review, "black")}`;
}

/**
 * @param {Review} review
 * @param {Side} side
 */
function accuracyOf({ accuracy, moves }, side) {
  const counts = [["inaccuracy", "inaccuracies"], ["mistake", "mistakes"], ["blunder", "blunders"]].flatMap(([kind, plural]) => {
    const { length } = moves.filter((move) => move.side === side && move.judgement === kind);
    return length ? `, ${length}\u00a0${length > 1 ? plural : kind}` : [];
  });
  return `${nameOf(side)}: ${accuracy[side]?.toFixed(0) ?? "–"}% accuracy${counts.join("")}`;
}
