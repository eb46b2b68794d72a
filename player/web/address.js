// The page's address holds the game, so a link brings it back. The browser's history also holds the study of it.

/** Browsers limit how often the history is written, so steps through a game wait this long for more. */
const STEP_MILLISECONDS = 120;
let waiting = 0;

/**
 * What a link leaves out is `null`.
 * @param {string} query
 * @returns {Link}
 */
export function parseLink(query) {
  const fields = new URLSearchParams(query);
  const side = fields.get("side")?.toLowerCase();
  return {
    game: fields.get("game"),
    fen: fields.get("fen")?.replaceAll("_", " ") || null,
    moves: (fields.get("moves") ?? "").split(/[\s,]+/).filter(Boolean),
    side: side === "white" || side === "black" ? side : null,
    level: /^([1-9]|10)$/.test(fields.get("level") ?? "") ? Number(fields.get("level")) : null,
  };
}

/**
 * Returns nothing for text that is no address, and refuses the address of another site.
 * @param {string} text
 */
export function parsePastedLink(text) {
  if (!/^(https?:\/\/|([\w-]+\.)+[a-z]{2,}\/)\S*$/i.test(text)) return null;
  const address = URL.parse(text) ?? URL.parse(`https://${text}`);
  /** @param {URL | Location} place */
  const folder = (place) => place.origin + place.pathname.replace(/index\.html$/, "");
  if (address && (address.searchParams.has("game") || folder(address) === folder(location))) return parseLink(address.search);
  const where = /lichess/i.test(text) ? "On Lichess, copy the PGN under Share & export" : "Copy the game's PGN or FEN there";
  throw new Error(`this page does not load other sites' addresses. ${where}, and paste that`);
}

/** @param {Game} game */
export function linkTo({ game, fen, moves, side, level }) {
  const fields = Object.entries({ game, fen, moves: moves.join(" "), side, level }).filter(([, value]) => value);
  return new URL(`?${new URLSearchParams(fields.map(([name, value]) => [name, String(value)]))}`, location.href).href;
}

/**
 * @param {Session} session
 * @param {"step" | "change" | "another"} kind Another game takes the place of one that Back should bring back.
 */
export function remember(session, kind) {
  clearTimeout(waiting);
  if (kind === "another") history.pushState({ session }, "", linkTo(session.game));
  else if (kind === "change") history.replaceState({ session }, "", linkTo(session.game));
  else waiting = setTimeout(() => remember(session, "change"), STEP_MILLISECONDS);
}

/** @returns {Session | null} What was last remembered at this address. */
export function recall() {
  clearTimeout(waiting);
  const session = history.state?.session;
  return session && linkTo(session.game) === location.href ? session : null;
}
