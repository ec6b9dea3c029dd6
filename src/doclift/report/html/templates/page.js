"use strict";
// Text reaches the page only through `append` and `textContent`, never as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function colourDiff(pre) {
  const kinds = [[/^(diff |index |\+\+\+|---|@@|new file|deleted file)/, "meta"], [/^\+/, "added"], [/^-/, "removed"]];
  const lines = pre.textContent.split("\n");
  pre.replaceChildren(...lines.map((line) => make("span", kinds.find(([start]) => start.test(line))?.[1] ?? "", line + "\n")));
}

let stored;
function data() {
  if (!stored) {
    stored = JSON.parse(document.getElementById("trials").textContent);
    stored.trials = stored.trials.map(([task, arm, agent, repeat, outcome, facts, sections]) => (
      { task, arm, agent, repeat, outcome, facts, sections }
    ));
  }
  return stored;
}

function section(title, text) {
  const pre = make("pre", title === "Patch" ? "diff" : "", text);
  if (title === "Patch") colourDiff(pre);
  const details = make("details", "", make("summary", "", title), pre);
  details.open = !["Steps", "Output"].includes(title);
  return details;
}

function column(trial) {
  const { control, texts, stored: inRun } = data();
  const name = trial.arm + (trial.arm === control ? " (control)" : "");
  const heading = make("h3", "", make("span", `badge ${trial.outcome}`, trial.outcome), " ", name);
  const sections = Object.entries(trial.sections ?? {}).map(([title, text]) => section(title, texts[text]));
  const shown = make("article", "", heading, make("p", "", trial.facts), ...sections);
  if (inRun) {
    const id = [trial.task, trial.arm, trial.agent, trial.repeat].join("--");
    const why = trial.sections ? "In full: " : "This page is too large to hold every trial’s texts. Use ";
    shown.append(make("p", "", why, make("code", "", `doclift show RUN '${id}' --full`)));
  }
  return shown;
}

function openTrial(position) {
  const { trials, control } = data();
  const chosen = trials[position];
  const block = trials.filter((t) => t.task === chosen.task && t.agent === chosen.agent && t.repeat === chosen.repeat);
  const others = block.filter((t) => t !== chosen && (chosen.arm === control || t.arm === control));
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h2").textContent = `${chosen.task} · ${chosen.agent} · repeat ${chosen.repeat}`;
  const columns = (chosen.arm === control ? [chosen, ...others] : [...others, chosen]).map(column);
  columns[chosen.arm === control ? 0 : columns.length - 1].classList.add("chosen");
  dialog.querySelector(".pair").replaceChildren(...columns);
  dialog.showModal();
  dialog.scrollTop = 0;
}

function neighbour(mark, key) {
  const row = mark.closest("tr");
  const inRow = [...row.querySelectorAll("button")];
  const position = inRow.indexOf(mark);
  const other = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[key];
  if (other) {
    const marks = other.querySelectorAll("button");
    return marks[Math.min(position, marks.length - 1)];
  }
  return { ArrowLeft: inRow[position - 1], ArrowRight: inRow[position + 1], Home: inRow[0], End: inRow.at(-1) }[key];
}

// A grid is one stop for the Tab key, however many marks it has.
for (const grid of document.querySelectorAll(".grid")) {
  let current = grid.querySelector("button");
  current.tabIndex = 0;
  grid.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    const next = neighbour(event.target, event.key);
    if (next) event.preventDefault();
    next?.focus();
  });
  grid.addEventListener("click", ({ target }) => target.matches("button") && openTrial(target.value));
}
document.querySelector("dialog")?.addEventListener("click", ({ target }) => target.matches("dialog") && target.close());
document.querySelectorAll("pre.diff").forEach(colourDiff);
