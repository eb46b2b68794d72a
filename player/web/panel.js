// The status above the board, and the buttons beside it.

import { GAMES } from "./words.js";

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement & {value: string, disabled: boolean}} */ (document.getElementById(id));

/**
 * Makes an element. Text among its `children` stays text.
 * @param {string} tag
 * @param {Partial<HTMLElement>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {"turn" | "thinking" | "over" | "earlier" | "puzzle" | "broken" | "error"} state
 * @param {string} text
 */
export function announce(state, text, detail = "") {
  element("status").dataset.state = state;
  element("status").textContent = text;
  element("detail").textContent = detail;
  element("retry").hidden = state !== "error";
}

/** @param {Record<string, boolean>} buttons Whether each of these can be pressed. */
export function enable(buttons) {
  for (const [id, isEnabled] of Object.entries(buttons)) element(id).disabled = !isEnabled;
}

/** @param {Record<string, boolean>} parts Whether each of these is to be seen. */
export function reveal(parts) {
  for (const [id, isShown] of Object.entries(parts)) element(id).hidden = !isShown;
}

/**
 * What depends on the kind of game alone.
 * @param {View} view
 */
export function showGame({ game, board }) {
  const [title, ...rules] = GAMES[game.split(":")[0]] ?? [game];
  document.title = element("title").textContent = title;
  element("rules").querySelector("div")?.replaceChildren(...rules.map((text) => make("p", {}, text)));
  const sizes = { files: board.files, ranks: board.ranks, pockets: Number(game === "crazyhouse") };
  for (const [name, size] of Object.entries(sizes)) document.body.style.setProperty(`--${name}`, String(size));
}
