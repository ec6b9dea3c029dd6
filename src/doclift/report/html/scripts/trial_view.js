// Drawing a trial beside its pair. Each section is one row, so that the trials line up.

function sideBySide(pair, cellOf) {
  const cells = pair.sides.map((trial) => {
    const label = make("p", "side-name", armName(trial));
    return make("div", trial === pair.chosen ? "side chosen" : "side", label, ...cellOf(trial, pair.sides));
  });
  return make("div", "sides", ...cells);
}

function trialSection(pair, { key, title, note, is_open: isOpen }, cellOf) {
  const heading = note ? [title, " ", make("span", "note", note)] : [title];
  const section = folded("trial-section", heading, sideBySide(pair, cellOf));
  section.dataset.section = key;
  section.open = isOpen;
  return section;
}

function trialHeads(pair) {
  const heads = pair.sides.map((trial) => {
    const outcome = make("span", `badge ${trial.outcome}`, trialData().outcomes[trial.outcome]);
    return make("h3", "", outcome, " ", armName(trial));
  });
  return make("div", "sides heads", ...heads);
}

function storedCell(key, trial) {
  const position = trial.contents.sections?.[key];
  if (position === undefined) return [make("p", "note", "None.")];
  const text = textAt(position);
  return [key === "patch" ? colourDiff(make("pre", "diff", text)) : make("pre", "", text)];
}

function shellWord(word) {
  return /^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function commandCell(trial) {
  return [make("pre", "", `doclift show ${shellWord(trialData().run)} ${shellWord(trial.id)} --full`)];
}

function storedSections(pair) {
  const sections = [];
  if (pair.sides.some((trial) => trial.contents.given.length)) {
    const head = { key: "given", title: "The text that it was given", is_open: true };
    sections.push(trialSection(pair, head, givenCell));
  }
  const isCompared = pair.sides.filter(hasRun).length > 1;
  const title = isCompared ? "What the agent did, and its pair did not" : "What the agent did";
  sections.push(trialSection(pair, { key: "deeds", title, is_open: true }, deedsCell));
  for (const head of trialData().sections) {
    if (pair.sides.some((trial) => trial.contents.sections?.[head.key] !== undefined)) {
      sections.push(trialSection(pair, head, (trial) => storedCell(head.key, trial)));
    }
  }
  return sections;
}

function drawPair(pair) {
  const hasTexts = Boolean(pair.chosen.contents);
  const parts = [];
  if (hasTexts) {
    parts.push(...storedSections(pair));
  } else if (trialData().run) {
    parts.push(make("p", "note", "This page is too large to hold the texts of every trial."));
  } else {
    parts.push(make("p", "note", "A scorecard holds only the result of each trial."));
  }
  if (pair.sides.some((trial) => trial.facts)) {
    const head = { key: "facts", title: "How it ended, and what it used", is_open: true };
    parts.push(trialSection(pair, head, (trial) => [make("p", "", trial.facts)]));
  }
  if (trialData().run) {
    const head = { key: "command", title: "The command that shows all of it", is_open: !hasTexts };
    parts.push(trialSection(pair, head, commandCell));
  }
  return parts;
}
