// One game between a person and the network, and looking back through it.

import { hasEarlierGame, linkTo, parseLink, remember } from "./address.js";
import { Board } from "./board.js";
import { choosePromotion, offerSharing } from "./dialogs.js";
import { Outage, describe, read, reply, reviewFurther, think } from "./engine.js";
import { PASS, parseStep, stepsOf } from "./moves.js";
import { announce, element, showChances, showGame, showMoves } from "./panel.js";

/** `play --web` sets the level, or leaves it empty for a player that has none. */
const FIRST_LEVEL = document.querySelector("main")?.dataset.level ?? "3";
/** An instant reply is hard to follow. */
const REPLY_MILLISECONDS = 250;

/** @type {Game} */
let game = { fen: null, moves: [], side: "white", level: Number(FIRST_LEVEL) || 10 };
/** Where the game ends. @type {View | undefined} */
let whole;
/** The ply on the board. */
let shown = 0;
/** @type {Scene | undefined} */
let scene;
/** @type {Review | undefined} */
let review;
/** Counts what has been put on the board, so that an answer about something earlier is dropped. */
let showing = 0;

const board = new Board(element("table"), (candidates) => {
  if (candidates.length === 1) play(candidates[0].uci);
  else choosePromotion(candidates, game.side, play);
});

/** @param {Error} error */
function fail(error) {
  announce("error", error instanceof Outage ? "The game could not be loaded." : "Something went wrong.", `${error.message}.`);
}

const atPly = () => ({ ...game, moves: game.moves.slice(0, shown) });
const ownLastMove = () => whole?.history.findLastIndex((move) => move.side === game.side) ?? -1;

/**
 * Fails, and changes nothing, if the link is no legal game. Without a side, the person is to move.
 * @param {Link} link
 * @param {boolean} isAnother
 */
async function open(link, isAnother) {
  const { board } = await describe(link);
  const next = { ...link, side: link.side ?? board.mover, level: link.level ?? game.level };
  advanceTo(next, isAnother).catch(fail);
}

/** Opens the game of the page's address. */
async function openAddress() {
  try {
    await open(parseLink(location.search), false);
  } catch (error) {
    if (error instanceof Outage || !(error instanceof Error)) throw error;
    [game, whole] = [{ ...game, fen: null, moves: [] }, undefined];
    const view = await describe(game);
    showGame(view);
    board.show((scene = { view, side: game.side, steps: [], last: null, hint: null }));
    for (const button of document.querySelectorAll("aside button:not(#restart)")) button.toggleAttribute("disabled", true);
    [element("normal").hidden, element("level").value] = [false, String(game.level)];
    announce("broken", "This link is broken.", `${error.message}.`);
  }
}

/**
 * Makes `next` the game, shows it, and replies if it is the network's turn.
 * @param {Game} next
 * @param {boolean} isAnother Whether Back and Undo should bring back the game that it replaces.
 */
async function advanceTo(next, isAnother, staysAtPly = false) {
  [game, review] = [next, undefined];
  showing++;
  remember(game, isAnother);
  announce("thinking", "Thinking…");
  if (scene) board.show((scene = { ...scene, steps: [], hint: null }));
  element("pass").disabled = true;
  const view = await describe(next);
  if (next !== game) return;
  whole = view;
  showGame(view);
  [element("side").value, element("level").value] = [game.side, String(game.level)];
  await show(staysAtPly ? shown : game.moves.length);
  if (next !== game || view.outcome || view.board.mover === game.side) return;
  const pause = new Promise((resolve) => setTimeout(resolve, REPLY_MILLISECONDS));
  const [{ move }] = await Promise.all([reply(next), pause]);
  if (next === game && move) await advanceTo({ ...game, moves: [...game.moves, move] }, false, shown < game.moves.length);
}

/**
 * Puts the position after `ply` moves on the board. A move from there starts a game of its own.
 * @param {number} ply
 */
async function show(ply) {
  if (!whole) return;
  const [ticket, end, { side, moves }] = [++showing, whole, game];
  shown = Math.max(0, Math.min(ply, moves.length));
  const view = shown === moves.length ? end : await describe(atPly());
  if (ticket !== showing) return;
  const mayMove = !view.outcome && view.board.mover === side;
  const verdict = review?.moves[shown - 1];
  const better = verdict?.comment ? parseStep(verdict.best_move, view.board) : null;
  const last = parseStep(moves[shown - 1], view.board, true);
  board.show((scene = { view, side, steps: mayMove ? stepsOf(view) : [], last, hint: better }));
  showMoves(end.history, shown, review);
  const isEnabled = {
    first: shown > 0, back: shown > 0, forward: view !== end, last: view !== end, "open-share": true,
    pass: mayMove && view.legal.includes(PASS), hint: mayMove, review: moves.length > 0 && !review,
    undo: ownLastMove() >= 0 || hasEarlierGame(),
  };
  for (const [id, enabled] of Object.entries(isEnabled)) element(id).disabled = !enabled;
  element("normal").hidden = !game.fen || moves.length > 0;

  const chances = verdict ? showChances({ white: verdict.white, margin: 0 }, side) : "";
  const remark = verdict?.comment ? `${verdict.comment} (${review?.lines[shown - 1]})` : chances;
  const check = view.checked === null ? "" : "Check! ";
  if (view !== end) {
    const move = end.history[shown - 1];
    announce("earlier", move ? `After ${move.number}${move.side === "white" ? "." : "…"} ${move.san}` : "The start", remark);
  } else if (view.outcome) {
    const { winner, margin } = view.outcome;
    const by = margin ? ` by ${margin}` : "";
    showChances({ white: winner ? Number(winner === "white") : 0.5, margin: 0 }, side);
    announce("over", !winner ? "A draw." : winner === side ? `You win${by}!` : `You lose${by}.`, `${view.reason}.`);
  } else if (mayMove) {
    announce("turn", view.legal.includes(PASS) ? "You have no move, so you pass." : `${check}Your move.`, remark || (view.warning ?? ""));
    if (!verdict && !view.warning) {
      think(game, "chances").then((thought) => {
        if (ticket === showing) element("detail").textContent = showChances(thought, side);
      }, fail);
    }
  } else {
    announce("thinking", "Thinking…", remark);
  }
}

/** @param {string} uci */
function play(uci) {
  advanceTo({ ...game, moves: [...atPly().moves, uci] }, shown < game.moves.length).catch(fail);
}

async function hint() {
  const ticket = showing;
  element("hint").disabled = true;
  const thought = await think(atPly(), "hint");
  if (ticket !== showing || !scene) return;
  board.show((scene = { ...scene, hint: parseStep(thought.move, scene.view.board) }));
  element("detail").textContent = showChances(thought, scene.side);
}

async function reviewGame() {
  const current = game;
  element("review").disabled = true;
  for (let left = game.moves.length; current === game && !review; ) {
    element("accuracy").textContent = `Reviewing: ${left} moves to go…`;
    const answer = await reviewFurther(current);
    left = answer.left;
    if (!left && current === game) review = answer;
  }
  if (current === game) await show(shown);
  if (current === game) element("graph").scrollIntoView({ block: "nearest" });
}

/** @param {Partial<Game>} changes */
function restart(changes) {
  const next = { ...game, moves: [], ...changes };
  advanceTo(next, linkTo(next) !== location.href).catch(fail);
}

/** @param {number} ply */
const stepTo = (ply) => show(ply).catch(fail);
/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: (element("back").onclick = () => stepTo(shown - 1)),
  ArrowRight: (element("forward").onclick = () => stepTo(shown + 1)),
  Home: (element("first").onclick = () => stepTo(0)),
  End: (element("last").onclick = () => stepTo(Infinity)),
};
addEventListener("keydown", (event) => {
  const isForOthers = event.altKey || event.metaKey || (event.target instanceof Element && event.target.closest("select, dialog"));
  if (isForOthers || !(event.key in KEYS)) return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("click", ({ target }) => {
  const ply = target instanceof Element && target.closest("[data-ply]")?.getAttribute("data-ply");
  if (ply) stepTo(Number(ply));
});
addEventListener("popstate", () => openAddress().catch(fail));

element("restart").onclick = () => restart({});
element("normal").onclick = () => restart({ fen: null, side: "white" });
element("side").onchange = () => restart({ side: /** @type {Side} */ (element("side").value) });
element("level").onchange = () => remember(Object.assign(game, { level: Number(element("level").value) }), false);
element("level").disabled = !FIRST_LEVEL;
element("pass").onclick = () => play(PASS);
element("hint").onclick = () => hint().catch(fail);
element("review").onclick = () => reviewGame().catch((error) => (element("accuracy").textContent = `No review: ${error.message}.`));
element("undo").onclick = () => {
  if (ownLastMove() < 0) history.back();
  else advanceTo({ ...game, moves: game.moves.slice(0, ownLastMove()) }, false).catch(fail);
};
offerSharing(
  (kind) => (kind === "link" ? linkTo(game) : (kind === "fen" ? scene?.view.fen : whole?.pgn) ?? ""),
  async (text) => open(/^https?:/.test(text) ? parseLink(new URL(text).search) : { ...(await read(text)), side: null, level: null }, true),
);
openAddress().catch(fail);
