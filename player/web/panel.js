// All that stands around the board: the status, the meter, the buttons, the moves and the review.

import { PASS } from "./moves.js";

const STEP = "one square up, down, left or right";
const TOWERS = "The top piece owns the tower. Whoever cannot move passes. When nobody can, the highest tower wins, " +
  "and the margin is how much higher it is than the other side's highest.";
/** @type {Record<string, [title: string, rules: string]>} */
const GAMES = {
  clobber: ["Clobber", `Move a stone ${STEP}, onto a stone of the other colour, which is removed. Whoever cannot move loses.`],
  cannibal: ["Cannibal Clobber", `Move a stone ${STEP}, onto a stone of either colour, which is removed. Whoever cannot move loses. ` +
    "The margin counts the moves that the winner could still make."],
  "san-jego": ["San Jego", `Move a whole tower ${STEP}, onto any tower. ${TOWERS}`],
  "san-jego-oppose": ["San Jego", `Move a whole tower ${STEP}, onto a tower of the other colour. ${TOWERS}`],
  crazyhouse: ["Crazyhouse", "Chess, but what you capture is yours to drop on an empty square instead of moving. " +
    "A pawn is not dropped on the first or last rank, and a promoted piece is a pawn again when captured. " +
    "Checkmate wins; stalemate, or the same position three times, is a draw."],
  "connect-four": ["Connect Four", "Drop a stone into a column, where it falls as far as it can. " +
    "Four of yours in a row win: across, upright or diagonal. A full board is a draw."],
};
/** @type {Record<string, string>} */
const SYMBOLS = { inaccuracy: "?!", mistake: "?", blunder: "??" };

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement & {value: string, disabled: boolean}} */ (document.getElementById(id));

/**
 * @param {"turn" | "thinking" | "over" | "earlier" | "broken" | "error"} state
 * @param {string} text
 */
export function announce(state, text, detail = "") {
  element("status").dataset.state = state;
  element("status").textContent = text;
  element("detail").textContent = detail;
  element("retry").hidden = state !== "error";
}

/**
 * @param {{white: number | null, margin: number | null}} evaluation
 * @param {Side} side
 * @returns {string} The same in words.
 */
export function showChances({ white, margin }, side) {
  if (white === null) return "";
  const percent = Math.round(100 * (side === "white" ? white : 1 - white));
  const lead = (side === "white" ? 1 : -1) * (margin ?? 0);
  element("meter").ariaValueNow = String(percent);
  /** @type {HTMLElement} */ (element("meter").firstElementChild).style.height = `${100 * white}%`;
  const points = Math.abs(lead) < 0.05 ? "" : `, ${Math.abs(lead).toFixed(1)} ${lead > 0 ? "ahead" : "behind"}`;
  return `Your chances: ${percent}%${points}.`;
}

/**
 * What depends on the kind of game alone.
 * @param {View} view
 */
export function showGame({ game, board }) {
  const [title, rules] = GAMES[game.split(":")[0]] ?? [game, ""];
  document.title = element("title").textContent = title;
  element("rules").querySelector("p")?.replaceChildren(rules);
  element("pass").hidden = !game.startsWith("san-jego");
  const sizes = { files: board.files, ranks: board.ranks, pockets: Number(game === "crazyhouse") };
  for (const [name, size] of Object.entries(sizes)) document.body.style.setProperty(`--${name}`, String(size));
}

/**
 * One row for each move number, with White's move and Black's.
 * @param {View["history"]} history
 * @param {number} shown The ply on the board.
 * @param {Review | undefined} review
 */
export function showMoves(history, shown, review) {
  /** @type {HTMLElement[]} */
  const rows = [];
  history.forEach(({ side, san, number }, index) => {
    if (side === "white" || history[index - 1]?.side !== "white") {
      rows.push(document.createElement("li"));
      rows[rows.length - 1].append(Object.assign(document.createElement("span"), { textContent: `${number}.` }));
    }
    const judgement = review?.moves[index].judgement ?? "ok";
    const textContent = (san === PASS ? "pass" : san) + (SYMBOLS[judgement] ?? "");
    const button = Object.assign(document.createElement("button"), { className: `${side} ${judgement}`, textContent });
    button.dataset.ply = String(index + 1);
    rows[rows.length - 1].append(button);
  });
  const list = element("history");
  const { scrollTop } = list;
  list.replaceChildren(...rows);
  element("graph").innerHTML = review?.graph ?? "";
  element("accuracy").textContent = review ? summarise(review) : "";
  for (const mark of document.querySelectorAll(`[data-ply="${shown}"]`)) mark.classList.add("current");
  // The list scrolls only as far as it must, and the page not at all.
  const current = /** @type {HTMLElement | null} */ (list.querySelector(".current"));
  const [top, bottom] = current ? [current.offsetTop, current.offsetTop + current.offsetHeight] : [0, 0];
  list.scrollTop = Math.min(top, Math.max(scrollTop, bottom - list.clientHeight));
}

/** @param {Review} review */
function summarise({ accuracy, moves }) {
  /** @param {Side} side */
  const of = (side) => {
    const counts = [["inaccuracy", "inaccuracies"], ["mistake", "mistakes"], ["blunder", "blunders"]].flatMap(([kind, plural]) => {
      const { length } = moves.filter((move) => move.side === side && move.judgement === kind);
      return length ? `, ${length}\u00a0${length > 1 ? plural : kind}` : [];
    });
    return `${accuracy[side]?.toFixed(0) ?? "–"}% accuracy${counts.join("")}`;
  };
  return `White: ${of("white")}\nBlack: ${of("black")}`;
}
