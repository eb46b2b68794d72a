// Puzzles, from a review's mistakes or from a table.

import { describe, isAsGood } from "./engine.js";
import { parseStep, stepsOf } from "./moves.js";
import { nameOf, numbered } from "./words.js";

/**
 * A puzzle for each of the person's faults, or of both sides' if it is not known which they played.
 * @param {Session} session
 * @param {View} whole
 * @returns {Puzzle[]}
 */
export function mistakesOf({ game, review }, whole) {
  return (review?.moves ?? []).flatMap(({ side, judgement, best_move }, ply) => {
    if (judgement === "ok" || side !== (game.side ?? side)) return [];
    return { fen: game.fen, moves: game.moves.slice(0, ply), good: [best_move], played: whole.history[ply] };
  });
}

/**
 * @param {Puzzle[]} puzzles
 * @returns {Quiz}
 */
export const quizOf = (puzzles) => ({ puzzles, index: 0, state: "open", move: null, score: 0 });

/** @param {Quiz} quiz */
export const isAnswered = ({ state }) => state === "solved" || state === "shown";

/**
 * @param {Quiz} quiz
 * @param {string} move
 * @returns {Promise<Quiz>}
 */
export async function attempted(quiz, move) {
  const puzzle = quiz.puzzles[quiz.index];
  const mayBeGood = puzzle.played !== null && move !== puzzle.played.uci;
  const isGood = puzzle.good.includes(move) || (mayBeGood && (await isAsGood(puzzle, puzzle.good[0], move)));
  return { ...quiz, move, state: isGood ? "solved" : "wrong", score: quiz.score + Number(isGood && quiz.state === "open") };
}

/**
 * @param {Quiz} quiz
 * @returns {Promise<{scene: Scene, headline: string, detail: string}>}
 */
export async function describeQuiz(quiz) {
  const { puzzles, index, state, move, score } = quiz;
  const { fen, moves, good, played } = puzzles[index];
  /** @param {string[]} more */
  const after = (...more) => describe({ fen, moves: [...moves, ...more] });
  const [before, tried, best] = await Promise.all([after(), after(move ?? good[0]), after(good[0])]);
  const [triedName, bestName] = [tried, best].map((view) => view.history[moves.length].san);
  const side = before.board.mover;
  const view = isAnswered(quiz) ? tried : before;
  const last = parseStep(view.history.at(-1)?.uci, view.board, true);
  const steps = state === "open" || state === "wrong" ? stepsOf(view) : [];
  const total = index + 1 === puzzles.length ? ` You found ${score} of ${puzzles.length} at the first try.` : "";
  const details = {
    open: played ? `${numbered(played)} was played. Find a better move for ${nameOf(side)}.` : `Find the best move for ${nameOf(side)}.`,
    checking: `Checking ${triedName}…`,
    wrong: `${triedName} is not good enough. Try again.`,
    solved: `${good.includes(move ?? "") ? `Yes, ${triedName}.` : `Yes: ${triedName} is as good as ${bestName}.`}${total}`,
    shown: `${bestName} was best.${total}`,
  };
  const headline = `Puzzle ${index + 1} of ${puzzles.length}${state === "solved" ? ": solved!" : ""}`;
  return { scene: { view, side, steps, last, hint: null }, headline, detail: details[state] };
}
