// Paper cannot be clicked, so all that is folded is opened for printing.

let openedForPrint = [];

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const fold of closed) fold.open = true;
  openedForPrint.push(...closed);
});

addEventListener("afterprint", () => {
  for (const fold of openedForPrint) fold.open = false;
  openedForPrint = [];
});
