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

/** @type {(game: {fen: string | null, moves: string[], side: Side | null}) => Promise<View>} */
export const describe = ({ fen, moves, side }) => rules({ fen, moves, side });

/** @type {(text: string) => Promise<{fen: string | null, moves: string[]}>} */
export const read = (text) => rules({ fen: null, moves: [], text });

/** @type {(game: Game) => Promise<Thought>} */
export const reply = ({ fen, moves, level }) => search({ fen, moves, level, seed: Math.floor(Math.random() * 2 ** 32) });

/** @type {(game: Game, want: "hint" | "chances") => Promise<Thought>} */
export const think = ({ fen, moves }, want) => search({ fen, moves, want });

/**
 * Judges one more move. The answer is whole once no move is `left`.
 * @type {(game: Game) => Promise<Review>}
 */
export const reviewFurther = ({ fen, moves }) => search({ fen, moves, want: "review" });
