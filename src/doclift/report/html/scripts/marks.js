// Moving between marks. A table of them is one stop for the Tab key, however many it has.

function neighbour(mark, key) {
  const row = mark.closest("tr");
  const inRow = [...row.querySelectorAll("a.mark")];
  const position = inRow.indexOf(mark);
  const other = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[key];
  if (other) {
    const marks = other.querySelectorAll("a.mark");
    return marks[Math.min(position, marks.length - 1)];
  }
  return { ArrowLeft: inRow[position - 1], ArrowRight: inRow[position + 1], Home: inRow[0], End: inRow.at(-1) }[key];
}

for (const table of document.querySelectorAll("table.marked")) {
  let current = table.querySelector("a.mark");
  if (!current) continue;
  current.tabIndex = 0;
  table.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    const next = event.altKey || event.metaKey ? null : neighbour(event.target, event.key);
    if (next) event.preventDefault();
    next?.focus();
  });
}
