// The page's side of the workers. The rules have one to themselves, so a search never delays a move.

const rules = new Worker("worker.js");
const search = new Worker("worker.js");

/**
 * @template T
 * @param {Worker} worker
 * @param {Question} question
 * @returns {Promise<T>}
 */
function ask(worker, question) {
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.error) reject(new Error(data.error));
      else resolve(data);
    };
    worker.postMessage(question, [port2]);
  });
}

/**
 * @param {Question} game
 * @returns {Promise<View>}
 */
export function describe(game) {
  return ask(rules, game);
}

/**
 * @param {Question} game
 * @param {number} skill
 * @returns {Promise<Thought>}
 */
export function think(game, skill) {
  return ask(search, { ...game, skill, seed: Math.floor(Math.random() * 2 ** 32) });
}
