// One game between a person and the network. `?fen=` in the address sets another start.

import { Board } from "./board.js";
import { describe, think } from "./engine.js";
import { PASS, parseStep } from "./moves.js";
import { drawPiece, pieceName } from "./pieces.js";

const FULL_SKILL = 20;
const METER_SKILL = 12;
/** An instant reply is hard to follow. */
const REPLY_MILLISECONDS = 250;
const TOWERS = "The top piece owns the tower. When nobody can move, the highest tower wins.";
/** @type {Record<string, [title: string, rules: string]>} */
const GAMES = {
  clobber: ["Clobber", "Move a stone onto a neighbouring stone of the other colour, which is removed. Whoever cannot move loses."],
  cannibal: ["Cannibal Clobber", "Move a stone onto any neighbouring stone, which is removed. Whoever cannot move loses."],
  "san-jego": ["San Jego", `Move a whole tower onto any neighbouring tower. ${TOWERS}`],
  "san-jego-oppose": ["San Jego", `Move a whole tower onto a neighbouring tower of the other colour. ${TOWERS}`],
  crazyhouse: ["Crazyhouse", "Chess, but what you capture is yours to drop on an empty square instead of moving."],
};

/** @param {string} id */
const element = (id) => /** @type {HTMLElement & {value: string, disabled: boolean}} */ (document.getElementById(id));

/** @type {Question} */
let game = { fen: new URLSearchParams(location.search).get("fen"), moves: [] };
/** @type {Scene | undefined} */
let scene;
const board = new Board(element("table"), chooseAmong);

/**
 * @param {"turn" | "thinking" | "over" | "error"} state
 * @param {string} text
 */
function announce(state, text) {
  element("status").dataset.state = state;
  element("status").textContent = text;
}

/** @param {Error} error */
function fail(error) {
  announce("error", `Something went wrong: ${error.message}`);
}

/**
 * @param {{white: number, margin: number}} evaluation
 * @param {Side} side
 */
function showChances({ white, margin }, side) {
  const percent = Math.round(100 * (side === "white" ? white : 1 - white));
  const lead = side === "white" ? margin : -margin;
  element("meter").ariaValueNow = String(percent);
  /** @type {HTMLElement} */ (element("meter").firstElementChild).style.height = `${100 * white}%`;
  const points = Math.abs(lead) < 0.05 ? "" : `, ${Math.abs(lead).toFixed(1)} ${lead > 0 ? "ahead" : "behind"}`;
  element("chances").textContent = `Your chances: ${percent}%${points}`;
}

/** @param {Scene} shown */
function showPanel({ view, side }) {
  const [title, rules] = GAMES[view.game.split(":")[0]] ?? [view.game, ""];
  document.title = element("title").textContent = title;
  element("rules").textContent = rules;
  const sizes = { files: view.board.files, ranks: view.board.ranks, pockets: Number(view.game === "crazyhouse") };
  for (const [name, size] of Object.entries(sizes)) document.body.style.setProperty(`--${name}`, String(size));
  element("history").replaceChildren(...view.history.map((move) => {
    const textContent = move.san === PASS ? "pass" : move.san;
    return Object.assign(document.createElement("li"), { className: move.side, textContent });
  }));
  element("history").scrollTop = element("history").scrollHeight;
  const mayMove = !view.outcome && view.board.mover === side;
  element("pass").hidden = !(mayMove && view.legal.includes(PASS));
  element("hint").disabled = !mayMove;
  element("undo").disabled = !view.history.some((move) => move.side === side);
}

/**
 * Makes `moves` the game, shows it, and replies if it is the network's turn.
 * @param {string[]} moves
 */
async function advanceTo(moves) {
  const current = (game = { ...game, moves });
  const side = /** @type {Side} */ (element("side").value);
  announce("thinking", "Thinking…");
  if (scene) board.show((scene = { ...scene, steps: [], hint: null }));
  element("pass").hidden = true;
  const view = await describe(current);
  if (current !== game) return;
  const steps = view.board.mover === side ? view.legal.flatMap((uci) => parseStep(uci) ?? []) : [];
  board.show((scene = { view, side, steps, last: parseStep(moves.at(-1)), hint: null }));
  showPanel(scene);

  if (view.outcome) {
    const { winner, margin } = view.outcome;
    const by = margin ? ` by ${margin}` : "";
    showChances({ white: winner ? Number(winner === "white") : 0.5, margin: 0 }, side);
    announce("over", !winner ? "A draw." : winner === side ? `You win${by}!` : `The network wins${by}.`);
  } else if (view.board.mover === side) {
    announce("turn", steps.length ? "Your move." : "You have no move, so you pass.");
    const thought = await think(current, METER_SKILL);
    if (current === game) showChances(thought, side);
  } else {
    const pause = new Promise((resolve) => setTimeout(resolve, REPLY_MILLISECONDS));
    const [{ move }] = await Promise.all([think(current, Number(element("skill").value)), pause]);
    if (current === game && move) await advanceTo([...moves, move]);
  }
}

/** @param {string} uci */
function play(uci) {
  advanceTo([...game.moves, uci]).catch(fail);
}

/** @param {Step[]} candidates */
function chooseAmong(candidates) {
  if (candidates.length === 1 || !scene) return play(candidates[0].uci);
  const { side } = scene;
  const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("#promotion"));
  dialog.firstElementChild?.replaceChildren(...candidates.map(({ uci, promotion }) => {
    const piece = { side, role: promotion, count: 1, promoted: false };
    const button = Object.assign(document.createElement("button"), { ariaLabel: pieceName(piece, true) });
    button.append(drawPiece(piece, true));
    button.onclick = () => play(uci);
    return button;
  }));
  // A tap ends in a click, which must not land on the dialog that the tap opened.
  setTimeout(() => dialog.showModal(), 50);
}

async function hint() {
  const current = game;
  element("hint").disabled = true;
  const thought = await think(current, FULL_SKILL);
  if (current !== game || !scene) return;
  board.show((scene = { ...scene, hint: parseStep(thought.move) }));
  showChances(thought, scene.side);
}

function undo() {
  const ownLast = scene?.view.history.findLastIndex((move) => move.side === scene?.side) ?? -1;
  if (ownLast >= 0) advanceTo(game.moves.slice(0, ownLast)).catch(fail);
}

const restart = () => advanceTo([]).catch(fail);
element("restart").onclick = element("side").onchange = restart;
element("pass").onclick = () => play(PASS);
element("hint").onclick = () => hint().catch(fail);
element("undo").onclick = undo;
restart();
