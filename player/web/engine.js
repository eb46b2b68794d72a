// The page's side of the workers. The rules have one to themselves, so a search never delays a move.

/** The question was not at fault: a file did not load, or the server has gone. */
export class Outage extends Error {}

/** @param {string} name */
function start(name) {
  const worker = new Worker("worker.js", { name });
  /** @type {Promise<Outage>} */
  const failure = new Promise((resolve) => (worker.onerror = () => resolve(new Outage("worker.js could not be loaded"))));
  /**
   * @param {Question} question
   * @returns {Promise<any>}
   */
  return (question) => new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.error) reject(data.isOutage ? new Outage(data.error) : new Error(data.error));
      else resolve(data);
    };
    failure.then(reject);
    worker.postMessage(question, [port2]);
  });
}

const [rules, search] = ["rules", "search"].map(start);

/** @type {(game: Position & Partial<Game>, lines?: string[][]) => Promise<View>} */
export const describe = ({ fen, moves, side, pgn }, lines = []) => rules({ fen, moves, side, pgn, lines });

/** @type {{game: Game, lines: string[][], view: View} | undefined} */
let described;

/**
 * Describes a whole game. The last one is kept, since stepping through it does not change it.
 * @param {Game} game
 * @param {string[][]} lines
 */
export async function describeWhole(game, lines) {
  if (described?.game !== game || described.lines !== lines) described = { game, lines, view: await describe(game, lines) };
  return described.view;
}

/** @type {(text: string) => Promise<Link | {puzzles: Puzzle[]}>} */
export const read = (text) => rules({ fen: null, moves: [], text });

/** @type {(link: Link) => Promise<{moves: string[], warning: string | null}>} */
export const legalPart = ({ fen, moves }) => rules({ fen, moves, want: "link" });

/** @type {(game: Game) => Promise<Thought>} */
export const reply = ({ fen, moves, level }) => search({ fen, moves, level, seed: Math.floor(Math.random() * 2 ** 32) });

/** @type {(position: Position, want: "hint" | "analysis") => Promise<Thought>} */
export const think = ({ fen, moves }, want) => search({ fen, moves, want });

/** @type {(position: Position, best: string, move: string) => Promise<boolean>} */
export const isAsGood = async ({ fen, moves }, best, move) => (await search({ fen, moves, attempt: [best, move] })).isGood;

/**
 * Judges one more move. The answer is whole once no move is `left`.
 * @type {(game: Game) => Promise<Review>}
 */
export const reviewFurther = ({ fen, moves }) => search({ fen, moves, want: "review" });
