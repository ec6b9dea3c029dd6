// Making elements. Text reaches the page only through `append` and `textContent`, never as HTML.

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function folded(className, heading, ...children) {
  return make("details", className, make("summary", "", ...heading), ...children);
}

const DIFF_LINES = [
  [/^(diff |index |\+\+\+ |--- |@@|new file|deleted file)/, "meta"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

function colourDiff(pre) {
  const lines = document.createDocumentFragment();
  for (const line of pre.textContent.split(/(?<=\n)/)) {
    const kind = DIFF_LINES.find(([start]) => start.test(line));
    lines.append(make("span", kind?.[1], line));
  }
  pre.replaceChildren(lines);
  return pre;
}

document.querySelectorAll("pre.diff").forEach(colourDiff);
