// One game between a person and the network, and the study of it.

import { linkTo, parseLink, parsePastedLink, recall, remember } from "./address.js";
import { evaluate, lineOf, showLines, showMeter } from "./analysis.js";
import { Board } from "./board.js";
import { choosePromotion, offerSharing } from "./dialogs.js";
import { Outage, describe, describeWhole, legalPart, read, reply, reviewFurther, think } from "./engine.js";
import { showMoves, showReview } from "./history.js";
import { PASS, parseStep, stepsOf } from "./moves.js";
import { announce, element, enable, reveal, showGame } from "./panel.js";
import { attempted, describeQuiz, isAnswered, mistakesOf, quizOf } from "./puzzles.js";
import { exploring, isAtEnd, isInGame, sessionOf, visiting, withMoves, withoutLastMove } from "./study.js";
import { chancesFor, statusOf } from "./words.js";

/** `play --web` sets the level, or leaves it empty for a player that has none. */
const FIRST_LEVEL = document.querySelector("main")?.dataset.level ?? "3";
/** An instant reply is hard to follow. */
const REPLY_MILLISECONDS = 250;

/** It is replaced and never changed, so an answer can tell whether it is about something earlier. */
let session = sessionOf({ game: "", fen: null, moves: [], side: "white", level: Number(FIRST_LEVEL) || 10, pgn: null });
/** Where the game ends. @type {View | undefined} */
let whole;
/** @type {Scene | undefined} */
let scene;
/** The moves of the game that the network is replying to, and of the one under review. */
const busy = { replying: /** @type {string[] | null} */ (null), reviewing: /** @type {string[] | null} */ (null) };

const board = new Board(element("table"), (candidates) => {
  if (candidates.length === 1) play(candidates[0].uci);
  else choosePromotion(candidates, scene?.view.board.mover ?? "white", play);
});

/** @param {Error} error */
function fail(error) {
  announce("error", error instanceof Outage ? "The game could not be loaded." : "Something went wrong.", `${error.message}.`);
}

/** @param {Partial<Scene>} changes */
function redraw(changes) {
  if (scene) board.show((scene = { ...scene, ...changes }));
}

/**
 * Makes `next` the session, and shows it.
 * @param {Session} next
 * @param {"step" | "change" | "another"} kind
 */
function enter(next, kind = "change") {
  if (kind === "another") remember(session, "change");
  if (next.game.moves !== session.game.moves) announce("thinking", "Thinking…");
  session = kind === "another" ? { ...next, replacedAt: next.game.moves.length } : next;
  remember(session, kind);
  redraw({ steps: [], hint: null });
  showMeter(null, "white");
  element("lines").replaceChildren();
  reveal({ pass: false });
  show(session).catch(fail);
}

/** @param {Session} shown */
async function show(shown) {
  const { game, lines, path, quiz } = shown;
  const [end, here] = await Promise.all([describeWhole(game, lines), isAtEnd(shown) ? null : describe({ fen: game.fen, moves: path })]);
  const puzzle = quiz && (await describeQuiz(quiz));
  if (shown !== session) return;
  whole = end;
  showGame(end);
  element("side").value = game.side ?? "";
  element("level").value = String(game.level);
  reveal({ controls: !quiz, quiz: quiz !== null, normal: !quiz && game.fen !== null && !game.moves.length && !shown.isStudying });
  if (quiz && puzzle) {
    board.show((scene = puzzle.scene));
    announce("puzzle", puzzle.headline, puzzle.detail);
    enable({ answer: !isAnswered(quiz), next: quiz.index + 1 < quiz.puzzles.length });
    return;
  }
  await Promise.all([showPosition(shown, here ?? end, end), replyIfDue(game, end)]);
}

/**
 * @param {Session} shown
 * @param {View} view The position on the board.
 * @param {View} end
 */
async function showPosition(shown, view, end) {
  const { game, path, ahead, review, isStudying } = shown;
  const side = (game.side === "black") === shown.isFlipped ? "white" : "black";
  const isLive = isAtEnd(shown) && !isStudying;
  const mayMove = !view.outcome && (!isLive || view.board.mover === game.side);
  board.show((scene = { view, side, steps: mayMove ? stepsOf(view) : [], last: parseStep(path.at(-1), view.board, true), hint: null }));
  const [state, headline, detail] = statusOf(shown, view, end);
  announce(state, headline, detail);
  showMoves(shown, end, (line, plies) => enter(visiting({ ...session, ahead: line }, line.slice(0, plies)), "step"));
  showReview(shown);
  element("study").ariaPressed = String(isStudying);
  enable({
    first: path.length > 0, back: path.length > 0, forward: path.length < ahead.length, last: !isAtEnd(shown), flip: true,
    hint: mayMove, undo: !isInGame(shown) || ownLastMove() >= 0 || shown.replacedAt !== null, study: true, "open-share": true,
    review: game.moves.length > 0 && !review && busy.reviewing !== game.moves, learn: mistakesOf(shown, end).length > 0,
    "play-on": !view.outcome,
  });
  reveal({ pass: mayMove && view.legal.includes(PASS), analysis: isStudying });
  const isFault = isInGame(shown) && review?.moves[path.length - 1]?.comment;
  const better = isFault ? [lineOf("Better", review.lines[path.length - 1], explorer(path.slice(0, -1)))] : [];
  element("better").replaceChildren(...better);

  const ended = view.outcome && (view.outcome.winner ? Number(view.outcome.winner === "white") : 0.5);
  const reviewed = review && isInGame(shown) ? (review.moves[path.length - 1]?.white ?? review.white_at_start) : null;
  showMeter(ended ?? reviewed, side);
  if (state === "thinking" || view.outcome) return;
  const thought = await evaluate({ fen: game.fen, moves: path }, () => shown === session);
  if (!thought) return;
  showMeter(reviewed ?? thought.white, side);
  if (!detail && busy.reviewing !== game.moves) element("detail").textContent = chancesFor({ ...thought, white: reviewed ?? thought.white }, game.side);
  if (!isStudying) return;
  showLines(thought.lines, game.side ?? "white", explorer(path));
  redraw({ hint: parseStep(thought.move, view.board) });
}

/**
 * @param {string[]} start
 * @returns {(line: string[], plies: number) => void} Goes into a line that begins after `start`.
 */
const explorer = (start) => (line, plies) => enter(exploring(session, [...start, ...line], start.length + plies));

/**
 * @param {Game} game
 * @param {View} end
 */
async function replyIfDue(game, end) {
  if (game.pgn || !game.side || end.outcome || end.board.mover === game.side || busy.replying === game.moves) return;
  busy.replying = game.moves;
  const pause = new Promise((resolve) => setTimeout(resolve, REPLY_MILLISECONDS));
  const [{ move }] = await Promise.all([reply(game), pause]);
  if (session.game.moves === game.moves && move) enter(withMoves(session, [...game.moves, move]));
}

/** @param {string} uci */
function play(uci) {
  const { game, path, quiz, isStudying } = session;
  if (quiz) attempt(quiz, uci).catch(fail);
  else if (isAtEnd(session) && !isStudying) enter(withMoves(session, [...game.moves, uci]));
  else enter(exploring(session, [...path, uci]));
}

/**
 * @param {Quiz} quiz
 * @param {string} move
 */
async function attempt(quiz, move) {
  const checking = { ...quiz, move, state: /** @type {const} */ ("checking") };
  // This state is not remembered, since nothing would end it after a reload.
  await show((session = { ...session, quiz: checking }));
  const judged = await attempted(quiz, move);
  if (session.quiz === checking) enter({ ...session, quiz: judged });
}

async function hint() {
  const asked = session;
  enable({ hint: false });
  const thought = await think({ fen: asked.game.fen, moves: asked.path }, "hint");
  if (asked !== session || !scene) return;
  redraw({ hint: parseStep(thought.move, scene.view.board) });
  element("detail").textContent = chancesFor(thought, asked.game.side);
}

async function reviewGame() {
  const { game } = session;
  busy.reviewing = game.moves;
  enable({ review: false });
  for (let left = game.moves.length; session.game.moves === game.moves && left > 0; ) {
    element("detail").textContent = `Reviewing: ${left} ${left > 1 ? "moves" : "move"} to go…`;
    const review = await reviewFurther(game);
    left = review.left;
    if (left > 0 || session.game.moves !== game.moves) continue;
    busy.reviewing = null;
    enter(visiting({ ...session, review, isStudying: true }, game.moves.slice(0, review.decisive_ply ?? Infinity)));
    showReview(session);
    element("summary").scrollIntoView({ block: "nearest" });
  }
}

/** The index of the last move that the person made on this page, or -1. */
function ownLastMove() {
  const { game, replacedAt } = session;
  return whole?.history.findLastIndex((move, ply) => move.side === game.side && ply >= (replacedAt ?? 0)) ?? -1;
}

function undo() {
  if (!isInGame(session)) enter(withoutLastMove(session));
  else if (ownLastMove() < 0) history.back();
  else enter(withMoves({ ...session, isStudying: false }, session.game.moves.slice(0, ownLastMove()), true));
}

/**
 * Fails if the link is of no use. Without a side, the person is the one to move in an unfinished game.
 * @param {Link} link
 */
async function sessionFrom(link) {
  const { game } = await describe({ fen: null, moves: [] });
  if (link.game && link.game !== game) throw new Error(`the link is to a game of ${link.game}, and this page plays ${game}`);
  const { moves, warning } = await legalPart(link);
  const { board, outcome } = await describe({ fen: link.fen, moves });
  const side = link.side ?? (link.pgn || outcome ? null : board.mover);
  const level = link.level ?? session.game.level;
  return sessionOf({ game, fen: link.fen, moves, side, level, pgn: link.pgn ?? null }, { warning: link.warning ?? warning });
}

/** @param {string} text */
async function load(text) {
  const pasted = parsePastedLink(text) ?? (await read(text));
  if ("puzzles" in pasted) enter({ ...session, quiz: quizOf(pasted.puzzles) });
  else enter(await sessionFrom(pasted), "another");
}

/** @param {boolean} keepsLevel The level is the person's choice, which Back does not undo. */
async function openAddress(keepsLevel) {
  try {
    const opened = recall() ?? (await sessionFrom(parseLink(location.search)));
    enter(keepsLevel ? { ...opened, game: { ...opened.game, level: session.game.level } } : opened);
  } catch (error) {
    if (error instanceof Outage || !(error instanceof Error)) throw error;
    const view = await describe({ fen: null, moves: [] });
    session = sessionOf({ ...session.game, game: view.game, fen: null, moves: [], pgn: null });
    showGame(view);
    board.show((scene = { view, side: "white", steps: [], last: null, hint: null }));
    for (const button of document.querySelectorAll("#controls .row button:not(#restart)")) button.toggleAttribute("disabled", true);
    reveal({ normal: true });
    element("level").value = String(session.game.level);
    announce("broken", "This link is broken.", `${error.message}.`);
  }
}

/** @param {Partial<Game>} changes */
function start(changes) {
  const game = { ...session.game, side: session.game.side ?? "white", moves: [], pgn: null, ...changes };
  const isSame = linkTo(game) === location.href && !session.lines.length && !session.game.pgn;
  enter(sessionOf(game, { replacedAt: session.replacedAt }), isSame ? "change" : "another");
}

/** @param {string[]} path */
const stepTo = (path) => enter(visiting(session, path), "step");
/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: (element("back").onclick = () => stepTo(session.path.slice(0, -1))),
  ArrowRight: (element("forward").onclick = () => stepTo(session.ahead.slice(0, session.path.length + 1))),
  Home: (element("first").onclick = () => stepTo([])),
  End: (element("last").onclick = () => stepTo(session.game.moves)),
};
addEventListener("keydown", (event) => {
  const isForOthers = event.altKey || event.metaKey || session.quiz || !whole || document.querySelector("dialog[open]");
  if (isForOthers || !(event.key in KEYS)) return;
  // A menu that has the focus would take these keys for a choice.
  if (event.target instanceof HTMLSelectElement) event.target.blur();
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("click", ({ target }) => {
  const ply = target instanceof Element && target.closest("[data-ply]")?.getAttribute("data-ply");
  if (ply) stepTo(session.game.moves.slice(0, Number(ply)));
});
addEventListener("popstate", () => openAddress(true).catch(fail));

/** @param {(quiz: Quiz) => Partial<Quiz>} changes */
const changeQuiz = (changes) => session.quiz && enter({ ...session, quiz: { ...session.quiz, ...changes(session.quiz) } });
/** @param {Partial<Game>} changes */
const changeGame = (changes) => enter({ ...session, game: { ...session.game, ...changes } });
/** @type {Record<string, () => unknown>} */
const BUTTONS = {
  restart: () => start({}),
  normal: () => start({ fen: null, side: "white" }),
  "play-on": () => start({ moves: [...session.path], side: scene?.view.board.mover }),
  pass: () => play(PASS),
  hint: () => hint().catch(fail),
  undo,
  flip: () => enter({ ...session, isFlipped: !session.isFlipped }),
  study: () => enter(session.isStudying && !session.game.pgn ? visiting({ ...session, isStudying: false }, session.game.moves) : { ...session, isStudying: true }),
  review: () => reviewGame().catch((error) => {
    busy.reviewing = null;
    element("detail").textContent = `No review: ${error.message}.`;
  }),
  learn: () => whole && enter({ ...session, quiz: quizOf(mistakesOf(session, whole)) }),
  answer: () => changeQuiz(({ puzzles, index }) => ({ state: "shown", move: puzzles[index].good[0] })),
  next: () => changeQuiz(({ index, puzzles }) => ({ index: Math.min(index + 1, puzzles.length - 1), state: "open", move: null })),
  leave: () => enter({ ...session, quiz: null }),
};
for (const [id, press] of Object.entries(BUTTONS)) element(id).addEventListener("click", press);
element("side").onchange = () => {
  const side = /** @type {Side} */ (element("side").value);
  // In a game that was played elsewhere, the side only says whose game it is.
  if (session.game.pgn || !session.game.side) changeGame({ side });
  else start({ side });
};
element("level").onchange = () => changeGame({ level: Number(element("level").value) });
element("level").disabled = !FIRST_LEVEL;
offerSharing((kind) => (kind === "link" ? linkTo(session.game) : (kind === "fen" ? scene?.view.fen : whole?.pgn) ?? ""), load);
openAddress(false).catch(fail);
