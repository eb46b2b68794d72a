// Pieces as SVG, drawn on a 100 by 100 square.

const BASE = "M25 86v-4q0-7 8-7h34q8 0 8 7v4z";

/** @type {Record<string, [name: string, outline: string]>} */
const CHESS = {
  p: ["pawn", "M34 75q10-10 10-24h-6v-6h5a13 13 0 1 1 14 0h5v6h-6q0 14 10 24z"],
  n: ["knight", "M33 75q0-14 16-27l-11 3-8 7-10-8 15-24 3-12 8 8q28 2 24 53z"],
  b: ["bishop", "M36 75l5-14q-18-16 5-38a6 6 0 1 1 8 0q4 4 7 8l-10 13 3 3 11-11q7 15-6 25l5 14z"],
  r: ["rook", "M33 75l4-33-8-7v-17h10v8h6v-8h10v8h6v-8h10v17l-8 7 4 33z"],
  q: ["queen", "M32 75l-16-44 18 18 1-29 10 25 5-32 5 32 10-25 1 29 18-18-16 44z"],
  k: ["king", "M33 75l-11-25q-3-18 24-12v-11h-8v-8h8v-9h8v9h8v8h-8v11q27-6 24 12l-11 25z"],
};
const MOST_LAYERS = 5;

/** @param {number} height */
function tower(height) {
  if (height === 1) return '<circle cx="50" cy="50" r="37"/><circle cx="50" cy="50" r="26" opacity=".25"/>';
  const layers = Math.min(height, MOST_LAYERS);
  const top = 50 - 3 * (layers - 1);
  const discs = Array.from({ length: layers }, (_, layer) => {
    return `<ellipse cx="50" cy="${top + 6 * (layers - 1 - layer)}" rx="37" ry="30"/>`;
  });
  return `${discs.join("")}<text x="50" y="${top + 12}">${height}</text>`;
}

/**
 * @param {Piece} piece
 * @param {boolean} isChess
 */
export function drawPiece({ side, role, count, promoted }, isChess) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.classList.add(side);
  svg.innerHTML = isChess ? `<path d="${CHESS[role][1]}"/><path d="${BASE}"/>` : tower(count);
  if (promoted) svg.innerHTML += '<circle class="promoted" cx="84" cy="16" r="7"/>';
  return svg;
}

/**
 * @param {Piece} piece
 * @param {boolean} isChess
 */
export function pieceName({ side, role, count }, isChess) {
  if (isChess) return `${side} ${CHESS[role][0]}`;
  return count > 1 ? `${side} tower of ${count}` : `${side} stone`;
}
