export const PASS = "0000";

/**
 * @param {string | null | undefined} uci
 * @param {View["board"]} board
 * @param {boolean} isPlayed Whether the board shows the position after the move.
 * @returns {Step | null} Nothing for a pass.
 */
export function parseStep(uci, board, isPlayed = false) {
  if (uci?.length === 1) {
    const file = uci.charCodeAt(0) - 97;
    const height = board.squares.filter((piece, square) => piece && square % board.files === file).length;
    return { uci, from: "", to: squareName(file, height - Number(isPlayed)), promotion: "" };
  }
  const parts = /^([a-s]\d+|[A-Z]@)([a-s]\d+)([a-z]?)$/.exec(uci ?? "");
  return parts && { uci: parts[0], from: parts[1], to: parts[2], promotion: parts[3] };
}

/**
 * Whether choosing `place` makes this move while `selected` is held. Any square of a column drops a stone into it.
 * @param {Step} step
 * @param {string | undefined} selected
 * @param {string | null | undefined} place
 */
export function isMadeBy({ from, to }, selected, place) {
  return from ? from === selected && to === place : to[0] === place?.[0];
}

/**
 * @param {number} file
 * @param {number} rank
 */
export function squareName(file, rank) {
  return `${String.fromCharCode(97 + file)}${rank + 1}`;
}

/**
 * The legal moves. The usual castling is there twice: as the king's two steps, and as the king onto its rook.
 * Any other is only the latter.
 * @param {View} view
 */
export function stepsOf({ legal, board }) {
  const steps = legal.flatMap((uci) => parseStep(uci, board) ?? []);
  const castlings = steps.filter(({ uci }) => /^e([18])[cg]\1$/.test(uci) && board.squares[8 * Number(uci[1]) - 4]?.role === "k"
    && !board.squares[8 * Number(uci[1]) - (uci[2] === "c" ? 6 : 2)]);
  return [...steps, ...castlings.map((step) => ({ ...step, to: step.to.replace("c", "a").replace("g", "h") }))];
}
