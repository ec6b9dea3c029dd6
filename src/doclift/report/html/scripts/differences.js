// How a trial differs from its pair: in the text that it was given, and in what the agent did.

const DEEDS_SHOWN = 12;

// The trials that one is set against: all others for the control, and the control for any other.
function pairsOf(trial, sides) {
  return trial === sides[0] ? sides.slice(1) : [sides[0]];
}

function givenCell(trial, sides) {
  const { given, sentOnlyHere } = trial.contents;
  const shown = given.map((entry) => givenText(entry, pairsOf(trial, sides)));
  if (sentOnlyHere !== undefined) {
    const heading = make("h4", "", "What the model was sent here, and not in its pair");
    shown.unshift(make("div", "given", heading, make("pre", "own", textAt(sentOnlyHere))));
  }
  return shown.length ? shown : [make("p", "note", "It went without the text that its pair was given.")];
}

function givenText([name, position, note], pairs) {
  const shown = make("div", "given", make("h4", "", name));
  if (note) shown.append(make("p", "note", note));
  if (position === null) return shown;
  const text = textAt(position);
  const others = pairs.map((pair) => pair.contents.given.find((entry) => entry[0] === name)?.[1]);
  if (!pairs.length || others.some((other) => typeof other !== "number")) {
    shown.append(make("pre", "", text));
    return shown;
  }
  const otherLines = others.map((other) => new Set(textAt(other).split("\n")));
  const lines = text.split("\n").filter((line) => line.trim());
  const own = lines.filter((line) => otherLines.some((other) => !other.has(line)));
  if (own.length === lines.length) {
    shown.append(make("pre", "own", text));
    return shown;
  }
  if (own.length) {
    shown.append(make("p", "note", "Lines that its pair did not have:"), make("pre", "own", own.join("\n")));
  } else {
    shown.append(make("p", "note", "Its pair had all of these lines too."));
  }
  shown.append(folded("more", ["The whole text"], make("pre", "", text)));
  return shown;
}

function deedsOf(trial) {
  return textAt(trial.contents.deeds).split("\n").filter(Boolean);
}

function hasRun(trial) {
  return trial.contents.deeds !== undefined;
}

function deedsCell(trial, sides) {
  if (!hasRun(trial)) return [make("p", "note", "It has not run.")];
  const pairs = pairsOf(trial, sides).filter(hasRun).map((pair) => new Set(deedsOf(pair)));
  const own = deedsOf(trial).filter((deed) => !pairs.length || pairs.some((deeds) => !deeds.has(deed)));
  const shown = [];
  if (own.length) {
    shown.push(deedList(own.slice(0, DEEDS_SHOWN)));
  } else {
    shown.push(make("p", "note", pairs.length ? "Nothing that its pair did not do too." : "Nothing was seen."));
  }
  if (own.length > DEEDS_SHOWN) {
    shown.push(folded("more", [`${own.length - DEEDS_SHOWN} more`], deedList(own.slice(DEEDS_SHOWN))));
  }
  if (trial.contents.hidesCommands) {
    shown.push(make("p", "note", "It may also have run commands that doclift could not see."));
  }
  return shown;
}

function deedList(deeds) {
  const items = deeds.map((deed) => {
    const [verb, subject] = deed.split("\t");
    return make("li", "", verb, " ", make("code", "", subject));
  });
  return make("ul", "deeds", ...items);
}
