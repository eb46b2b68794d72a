export const PASS = "0000";

/**
 * @param {string | null | undefined} uci
 * @returns {Step | null} Nothing for a pass.
 */
export function parseStep(uci) {
  const parts = /^([a-s]\d+|[A-Z]@)([a-s]\d+)([a-z]?)$/.exec(uci ?? "");
  return parts && { uci: parts[0], from: parts[1], to: parts[2], promotion: parts[3] };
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
  const steps = legal.flatMap((uci) => parseStep(uci) ?? []);
  const castlings = steps.filter(({ uci }) => /^e([18])[cg]\1$/.test(uci) && board.squares[8 * Number(uci[1]) - 4]?.role === "k"
    && !board.squares[8 * Number(uci[1]) - (uci[2] === "c" ? 6 : 2)]);
  return [...steps, ...castlings.map((step) => ({ ...step, to: step.to.replace("c", "a").replace("g", "h") }))];
}
