// Draws the board and the pockets, and turns clicks, keys and drags into moves.

import { isMadeBy, squareName } from "./moves.js";
import { drawPiece, pieceName } from "./pieces.js";

const DRAG_PIXELS = 6;
const SLIDE_MILLISECONDS = 180;

/** @param {Element | EventTarget | null} target */
function placeOf(target) {
  const button = target instanceof Element ? target.closest("[data-place]") : null;
  return button instanceof HTMLElement ? button : null;
}

export class Board {
  /** @type {Scene | null} */
  #scene = null;
  /** @type {string | undefined} */
  #selected;
  #table;
  #onMove;

  /**
   * @param {HTMLElement} table
   * @param {(candidates: Step[]) => void} onMove Several candidates differ in their promotion.
   */
  constructor(table, onMove) {
    this.#table = table;
    this.#onMove = onMove;
    table.addEventListener("pointerdown", (event) => this.#grab(event));
    // A click without a pointer is Enter or Space.
    table.addEventListener("click", (event) => {
      if (event.detail === 0) this.#choose(placeOf(event.target)?.dataset.place);
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const before = this.#scene;
    this.#scene = scene;
    if (before?.view !== scene.view || before.side !== scene.side) {
      this.#selected = undefined;
      this.#draw(scene);
      const isReply = scene.view.history.at(-1)?.side !== scene.side && !before?.steps.length;
      if (scene.last && isReply && scene.view.history.length === (before?.view.history.length ?? NaN) + 1) this.#slide(scene.last);
    }
    this.#mark();
  }

  /** @param {Scene} scene */
  #draw({ view, side }) {
    const { files, ranks, squares, pockets } = view.board;
    const isChess = view.game === "crazyhouse";
    const focused = placeOf(document.activeElement)?.dataset.place;
    const buttons = squares.map((_, shown) => {
      const [column, row] = [shown % files, Math.floor(shown / files)];
      const [file, rank] = side === "white" || view.upright ? [column, ranks - 1 - row] : [files - 1 - column, row];
      const [name, piece] = [squareName(file, rank), squares[rank * files + file]];
      const button = document.createElement("button");
      button.dataset.place = name;
      button.className = (file + rank) % 2 ? "square" : "square dark";
      button.classList.toggle("checked", view.checked === rank * files + file);
      button.ariaLabel = piece ? `${name}, ${pieceName(piece, isChess)}` : name;
      if (piece) button.append(drawPiece(piece, isChess));
      return button;
    });
    const places = buttons.map((button) => button.dataset.place ?? "");
    /** @param {string} textContent */
    const label = (textContent) => Object.assign(document.createElement("span"), { textContent });
    this.#table.querySelector("#files")?.replaceChildren(...places.slice(0, files).map((name) => label(name[0])));
    this.#table.querySelector("#ranks")?.replaceChildren(...places.filter((_, at) => at % files === 0).map((name) => label(name.slice(1))));
    this.#table.dataset.side = side;
    this.#table.classList.toggle("upright", view.upright);
    this.#table.querySelector("#board")?.replaceChildren(...buttons);
    for (const pocket of this.#table.querySelectorAll(".pocket")) {
      const isNear = pocket.id === "near-pocket";
      pocket.toggleAttribute("hidden", !isChess);
      pocket.replaceChildren(...pockets.filter((piece) => (piece.side === side) === isNear).map((piece) => {
        const button = document.createElement("button");
        if (piece.side === view.board.mover) button.dataset.place = `${piece.role.toUpperCase()}@`;
        button.ariaLabel = `${piece.count} ${pieceName(piece, true)} in hand`;
        button.append(drawPiece(piece, true), Object.assign(document.createElement("b"), { textContent: piece.count }));
        return button;
      }));
    }
    this.#button(focused)?.focus({ preventScroll: true });
  }

  /** @param {string | undefined} place */
  #button(place) {
    return placeOf(this.#table.querySelector(`[data-place="${place}"]`));
  }

  #mark() {
    if (!this.#scene) return;
    const { steps, last, hint } = this.#scene;
    for (const button of this.#table.querySelectorAll("[data-place]")) {
      const place = button.getAttribute("data-place");
      button.classList.toggle("movable", steps.some((step) => step.from === place));
      button.classList.toggle("selected", place === this.#selected);
      button.classList.toggle("target", steps.some((step) => step.to === place && isMadeBy(step, this.#selected, place)));
      button.classList.toggle("last", place === last?.from || place === last?.to);
      button.classList.toggle("hinted", place === hint?.from || place === hint?.to);
    }
    this.#drawArrow(hint);
  }

  /**
   * Draws in units of one square. A move from off the board gets a ring on its square.
   * @param {Step | null} step
   */
  #drawArrow(step) {
    const arrow = this.#table.querySelector("#arrow");
    if (!arrow || !this.#scene) return;
    const { files, ranks } = this.#scene.view.board;
    const places = [...this.#table.querySelectorAll(".square")].map((square) => square.getAttribute("data-place"));
    const [from, to] = [step?.from, step?.to].map((place) => {
      const shown = places.indexOf(place ?? "");
      return shown < 0 ? null : { x: (shown % files) + 0.5, y: Math.floor(shown / files) + 0.5 };
    });
    arrow.setAttribute("viewBox", `0 0 ${files} ${ranks}`);
    if (from && to) {
      const length = Math.hypot(to.x - from.x, to.y - from.y);
      const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
      const outline = `M.1 -.08H${length - 0.4}v-.17l.4 .25l-.4 .25v-.17H.1z`;
      arrow.innerHTML = `<path d="${outline}" transform="translate(${from.x} ${from.y}) rotate(${degrees})"/>`;
    } else {
      arrow.innerHTML = to ? `<circle cx="${to.x}" cy="${to.y}" r=".36"/>` : "";
    }
  }

  /** @param {Step} step */
  #slide({ from, to }) {
    const topOfColumn = `[data-place^="${to[0]}"]`;
    const start = this.#table.querySelector(!from ? topOfColumn : from.endsWith("@") ? "#far-pocket" : `[data-place="${from}"]`);
    const piece = this.#button(to)?.querySelector("svg");
    if (!start || !piece || matchMedia("(prefers-reduced-motion)").matches) return;
    const [a, b] = [start.getBoundingClientRect(), piece.getBoundingClientRect()];
    piece.classList.add("sliding");
    piece.animate({ translate: [`${a.x - b.x}px ${a.y - b.y}px`, "0 0"] }, { duration: SLIDE_MILLISECONDS, easing: "ease-out" });
  }

  /**
   * Completes a move to `place`, or else selects it.
   * @param {string | undefined} place
   */
  #choose(place) {
    const steps = this.#scene?.steps ?? [];
    const candidates = steps.filter((step) => isMadeBy(step, this.#selected, place));
    const selects = !candidates.length && place !== this.#selected && steps.some((step) => step.from === place);
    this.#selected = selects ? place : undefined;
    this.#mark();
    if (candidates.length) this.#onMove(candidates);
  }

  /**
   * A press is a click until it has moved far enough to be a drag.
   * @param {PointerEvent} press
   */
  #grab(press) {
    const button = placeOf(press.target);
    if (!button || press.button !== 0) return;
    const gesture = new AbortController();
    const { signal } = gesture;
    /** @type {SVGElement | undefined} */
    let ghost;
    signal.onabort = () => ghost?.remove();
    addEventListener("pointermove", ({ clientX, clientY }) => {
      const isFar = Math.hypot(clientX - press.clientX, clientY - press.clientY) > DRAG_PIXELS;
      if (!ghost && isFar && button.classList.contains("movable")) {
        ghost = /** @type {SVGElement} */ (button.querySelector("svg")?.cloneNode(true));
        ghost.classList.add("dragged");
        document.body.append(ghost);
      }
      if (!ghost) return;
      const size = `${button.offsetWidth}px`;
      Object.assign(ghost.style, { left: `${clientX}px`, top: `${clientY}px`, width: size, height: size });
      const isOverItself = placeOf(document.elementFromPoint(clientX, clientY)) === button;
      if (!isOverItself && this.#selected !== button.dataset.place) {
        this.#selected = button.dataset.place;
        this.#mark();
      }
    }, { signal });
    addEventListener("pointerup", ({ clientX, clientY }) => {
      this.#choose((ghost ? placeOf(document.elementFromPoint(clientX, clientY)) : button)?.dataset.place);
      gesture.abort();
    }, { signal });
    addEventListener("pointercancel", () => gesture.abort(), { signal });
  }
}
