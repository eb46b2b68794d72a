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
