// A game with its side lines. Nothing here touches the page, or changes what it is given.

/**
 * @param {string[]} line
 * @param {string[]} start
 */
export const beginsWith = (line, start) => start.every((move, ply) => line[ply] === move);

/**
 * How many moves two lines share before they part.
 * @param {string[]} first
 * @param {string[]} second
 */
export function sharedPlies(first, second) {
  const parting = first.findIndex((move, ply) => second[ply] !== move);
  return parting < 0 ? first.length : parting;
}

/**
 * @param {Game} game
 * @param {Partial<Session>} changes
 * @returns {Session} The game, shown at its end.
 */
export function sessionOf(game, changes = {}) {
  return {
    game, lines: [], path: game.moves, ahead: game.moves, isStudying: game.pgn !== null, isFlipped: false,
    review: null, quiz: null, warning: null, replacedAt: null, ...changes,
  };
}

/** @param {Session} session */
export const isInGame = ({ game, path }) => beginsWith(game.moves, path);

/** @param {Session} session */
export const isAtEnd = (session) => isInGame(session) && session.path.length === session.game.moves.length;

/**
 * Goes to `path`. Stepping forward then follows the game if that passes through it, or else a side line.
 * @param {Session} session
 * @param {string[]} path
 * @returns {Session}
 */
export function visiting(session, path) {
  const ahead = [session.game.moves, session.ahead, ...session.lines].find((line) => beginsWith(line, path)) ?? path;
  return { ...session, path, ahead, warning: null };
}

/**
 * Keeps `line` as a side line unless it is there already, and goes to the position after so many of its `plies`.
 * @param {Session} session
 * @param {string[]} line
 * @returns {Session}
 */
export function exploring(session, line, plies = line.length) {
  const known = [session.game.moves, ...session.lines].find((other) => beginsWith(other, line));
  const lines = known ? session.lines : [...session.lines.filter((other) => !beginsWith(line, other)), line];
  const next = visiting({ ...session, lines, ahead: known ?? line }, line.slice(0, plies));
  return isInGame(next) && !session.isStudying && known ? next : { ...next, isStudying: true };
}

/**
 * Takes back the move on the board, which is one of a side line, with all that follows it.
 * @param {Session} session
 */
export function withoutLastMove(session) {
  const before = session.path.slice(0, -1);
  const lines = session.lines.filter((line) => !beginsWith(line, session.path));
  return exploring({ ...session, lines }, before);
}

/**
 * Changes the game's own moves. The board follows if it showed the end.
 * @param {Session} session
 * @param {string[]} moves
 */
export function withMoves(session, moves, follows = isAtEnd(session)) {
  const lines = session.lines.filter((line) => !beginsWith(moves, line));
  const next = { ...session, game: { ...session.game, moves }, lines, ahead: moves, review: null };
  return visiting(next, follows ? moves : session.path);
}
