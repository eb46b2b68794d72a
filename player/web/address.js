// The page's address holds the whole game, so a reload, Back and a link all bring it back.

/**
 * What a link leaves out is `null`.
 * @param {string} query
 * @returns {Link}
 */
export function parseLink(query) {
  const fields = new URLSearchParams(query);
  const side = fields.get("side")?.toLowerCase();
  return {
    fen: fields.get("fen")?.replaceAll("_", " ") || null,
    moves: (fields.get("moves") ?? "").split(/[\s,]+/).filter(Boolean),
    side: side === "white" || side === "black" ? side : null,
    level: /^([1-9]|10)$/.test(fields.get("level") ?? "") ? Number(fields.get("level")) : null,
  };
}

/** @param {Game} game */
export function linkTo({ fen, moves, side, level }) {
  const fields = Object.entries({ fen, moves: moves.join(" "), side, level }).filter(([, value]) => value);
  return new URL(`?${new URLSearchParams(fields.map(([name, value]) => [name, String(value)]))}`, location.href).href;
}

/**
 * @param {Game} game
 * @param {boolean} isAnother Whether it takes the place of a game that Back should bring back.
 */
export function remember(game, isAnother) {
  if (isAnother) history.pushState({ hasEarlier: true }, "", linkTo(game));
  else history.replaceState(history.state, "", linkTo(game));
}

export const hasEarlierGame = () => Boolean(history.state?.hasEarlier);
