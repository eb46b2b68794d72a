// What the page says: the rules, and the state of a game.

import { PASS } from "./moves.js";
import { isAtEnd, isInGame } from "./study.js";

const STEP = "one square up, down, left or right";
const BY_HAND = "To move, tap or click a piece and then its square, or drag it there.";
const TOWERS = "The heights add up, and whoever moved owns the new tower. Whoever cannot move passes. When nobody can, the highest " +
  "tower wins, and the margin is how much higher it is than the other side's highest. If those two are equal, it is a draw.";
/** @type {Record<string, [title: string, rules: string, howToMove: string]>} */
export const GAMES = {
  clobber: ["Clobber", `Move a stone ${STEP}, onto a stone of the other colour, which is removed. Whoever cannot move loses.`, BY_HAND],
  cannibal: ["Cannibal Clobber", `Move a stone ${STEP}, onto a stone of either colour, which is removed. Whoever cannot move loses. ` +
    "The margin counts the moves that the winner could still make.", BY_HAND],
  "san-jego": ["San Jego", `Move a whole tower ${STEP}, onto any tower. ${TOWERS}`, BY_HAND],
  "san-jego-oppose": ["San Jego", `Move a whole tower ${STEP}, onto a tower of the other colour. ${TOWERS}`, BY_HAND],
  crazyhouse: ["Crazyhouse", "Chess, but what you capture is yours to drop on an empty square instead of moving. " +
    "A pawn is not dropped on the first or last rank, and a promoted piece is a pawn again when captured. " +
    "Checkmate wins; stalemate, or the same position three times, is a draw.",
    `${BY_HAND} A piece in your pocket, beside the board, is dropped in the same way.`],
  "connect-four": ["Connect Four", "Drop a stone into a column, where it falls as far as it can. " +
    "Four of yours in a row win: across, upright or diagonal. A full board is a draw.", "To move, tap or click anywhere in a column."],
};

/** @param {Side} side */
export const nameOf = (side) => (side === "white" ? "White" : "Black");

/** @param {Move} move */
export const numbered = ({ number, side, san }) => `${number}${side === "white" ? "." : "…"} ${san}`;

/**
 * @param {Outcome} outcome
 * @param {Side | null} person
 */
function resultFor({ winner, margin }, person) {
  const by = margin ? ` by ${margin}` : "";
  if (!winner) return "A draw.";
  if (!person) return `${nameOf(winner)} wins${by}.`;
  return winner === person ? `You win${by}!` : `You lose${by}.`;
}

/**
 * One side's chances, as a whole percentage.
 * @param {number} white White's chances, from 0 to 1.
 * @param {Side} side
 */
export const percentFor = (white, side) => Math.round(100 * (side === "white" ? white : 1 - white));

/**
 * Names the moves of a line, with a number before the first and before each of White's.
 * @param {Move[]} moves
 */
export const namesOfLine = (moves) => moves.map((move, at) => (at === 0 || move.side === "white" ? numbered(move) : move.san));

/**
 * @param {{white: number | null, margin?: number | null}} evaluation
 * @param {Side | null} person
 */
export function chancesFor({ white, margin }, person) {
  if (white === null) return "";
  const lead = (person === "black" ? -1 : 1) * (margin ?? 0);
  const points = Math.abs(lead) < 0.05 ? "" : `, ${Math.abs(lead).toFixed(1)} ${lead > 0 ? "ahead" : "behind"}`;
  return `${person ? "Your" : "White's"} chances: ${percentFor(white, person ?? "white")}%${points}.`;
}

/**
 * The state of the position on the board, a headline, and a detail. Where that is empty, the chances are shown.
 * @param {Session} session
 * @param {View} view
 * @param {View} whole The end of the game.
 * @returns {[state: "turn" | "thinking" | "over" | "earlier", headline: string, detail: string]}
 */
export function statusOf(session, view, whole) {
  const { game, path, review, warning } = session;
  const last = view.history.at(-1);
  const comment = (isInGame(session) && review?.moves[path.length - 1]?.comment) || "";
  /** @param {(string | null | undefined | false)[]} parts */
  const joined = (...parts) => [warning, comment, ...parts].filter(Boolean).join(" ");
  if (view.outcome) {
    return ["over", resultFor(view.outcome, isInGame(session) ? game.side : null), joined(`${view.reason}.`)];
  }
  if (isAtEnd(session) && whole.pasted?.result) {
    const { result, ending } = whole.pasted;
    const how = result.winner ? `${nameOf(result.winner === "white" ? "black" : "white")} resigned.` : "They agreed to it.";
    return ["over", resultFor(result, game.side), joined(ending && !/^normal$/i.test(ending) ? `${ending}.` : how)];
  }
  const mustPass = view.legal.includes(PASS);
  if (!isAtEnd(session) || session.isStudying) {
    const place = last ? `${isInGame(session) ? "After" : "Side line:"} ${numbered(last)}` : "The start";
    return ["earlier", place, joined(mustPass && `${nameOf(view.board.mover)} has no move, and must pass.`)];
  }
  if (view.board.mover !== game.side) return ["thinking", "Thinking…", joined()];
  const headline = mustPass ? "You have no move." : `${view.checked === null ? "" : "Check! "}Your move.`;
  return ["turn", headline, joined(last?.uci === PASS && `${nameOf(last.side)} had no move, and passed.`, view.warning)];
}
