// Steps through the games on a page. An element with data-plies="FIRST LAST" is shown for those plies,
// and a click on one with data-ply goes to that ply.

for (const game of document.querySelectorAll(".game")) {
  const slider = game.querySelector("input");
  if (!slider) continue;

  /** @param {number} wanted */
  const show = (wanted) => {
    slider.valueAsNumber = wanted;
    const ply = slider.valueAsNumber;
    for (const element of game.querySelectorAll("[data-plies]")) {
      const [first, last] = (element.getAttribute("data-plies") ?? "").split(" ").map(Number);
      element.setAttribute("style", `display: ${first <= ply && ply <= last ? "inline" : "none"}`);
    }
    for (const element of game.querySelectorAll("[data-ply]")) {
      element.classList.toggle("current", element.getAttribute("data-ply") === String(ply));
    }
  };

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  game.addEventListener("click", ({ target }) => {
    const chosen = target instanceof Element ? target.closest("[data-ply], [data-step]") : null;
    const step = chosen?.getAttribute("data-step");
    if (chosen) show(step ? slider.valueAsNumber + Number(step) : Number(chosen.getAttribute("data-ply")));
  });
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isMeant = document.querySelectorAll(".game").length === 1 || game.contains(document.activeElement);
    if (step && isMeant && event.target !== slider) show(slider.valueAsNumber + step);
  });
  show(slider.valueAsNumber);
}
