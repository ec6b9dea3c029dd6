// Finding a trial and its pair in the page's data, which is parsed only once a trial is opened.

let parsedTrials;

function trialData() {
  if (!parsedTrials) {
    parsedTrials = JSON.parse(document.getElementById("trial-data").textContent);
    parsedTrials.arms = new Map(Object.entries(parsedTrials.arms));
    parsedTrials.blocks = parsedTrials.blocks.map((block) => block.map(readTrial));
  }
  return parsedTrials;
}

function readTrial([task, arm, agent, repeat, outcome, facts, contents]) {
  return { id: [task, arm, agent, repeat].join("--"), task, arm, agent, repeat, outcome, facts, contents };
}

// A control stands beside every other arm, and any other trial beside its control.
function findPair(id) {
  for (const block of trialData().blocks) {
    const chosen = block.find((trial) => trial.id === id);
    if (chosen) return { chosen, sides: chosen === block[0] ? block : [block[0], chosen] };
  }
  return null;
}

function textAt(position) {
  return trialData().texts[position];
}

function armName(trial) {
  return trialData().arms.get(trial.arm) ?? trial.arm;
}
