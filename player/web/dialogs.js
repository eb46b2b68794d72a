// The choice of a promotion, the rules, and sharing. A click beside a dialog closes it.

import { element } from "./panel.js";
import { drawPiece, pieceName } from "./pieces.js";

/** @param {string} id */
const dialog = (id) => /** @type {HTMLDialogElement} */ (document.getElementById(id));

for (const each of document.querySelectorAll("dialog")) {
  each.addEventListener("click", ({ target }) => target === each && each.close());
}
element("open-rules").onclick = () => dialog("rules").showModal();

/**
 * @param {Step[]} candidates
 * @param {Side} side
 * @param {(uci: string) => void} play Not called if the person cancels.
 */
export function choosePromotion(candidates, side, play) {
  dialog("promotion").querySelector("span")?.replaceChildren(...candidates.map(({ uci, promotion }) => {
    const piece = { side, role: promotion, count: 1, promoted: false };
    const button = Object.assign(document.createElement("button"), { ariaLabel: pieceName(piece, true) });
    button.append(drawPiece(piece, true));
    button.onclick = () => play(uci);
    return button;
  }));
  // A tap ends in a click, which must not land on the dialog that the tap opened.
  setTimeout(() => dialog("promotion").showModal(), 50);
}

/**
 * @param {(kind: string) => string} textOf The game as a `link`, `fen` or `pgn`.
 * @param {(text: string) => Promise<void>} load Fails with the reason if the text cannot be used.
 */
export function offerSharing(textOf, load) {
  const [text, note] = [/** @type {HTMLTextAreaElement} */ (document.getElementById("text")), element("share-note")];
  element("open-share").onclick = () => {
    text.value = note.textContent = "";
    dialog("share").showModal();
  };
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.addEventListener("click", async () => {
      text.value = textOf(button.getAttribute("data-copy") ?? "");
      try {
        await navigator.clipboard.writeText(text.value);
        note.textContent = "Copied.";
      } catch {
        text.select();
        note.textContent = "The browser did not allow copying. The text is selected.";
      }
    });
  }
  element("load").onclick = () => load(text.value.trim()).then(
    () => dialog("share").close(),
    (error) => (note.textContent = `That cannot be loaded: ${error.message}.`),
  );
  const file = /** @type {HTMLInputElement} */ (document.getElementById("file"));
  element("open-file").onclick = () => file.click();
  file.onchange = async () => {
    text.value = (await file.files?.[0]?.text()) ?? "";
    file.value = "";
    element("load").click();
  };
}
