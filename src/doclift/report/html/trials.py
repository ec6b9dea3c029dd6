"""The data behind a page's trials: the facts of each and, for as many as a page can carry, its texts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from doclift.records.plan import PlannedTrial
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.report.html.given import GivenText, sent_only_to_each
from doclift.report.html.trial_texts import SECTIONS, StoredTrial
from doclift.report.safe_text import printable
from doclift.report.trial import attempt_words, shorten
from doclift.report.words import OUTCOMES

MOST_IN_FULL = 1000
# In characters.
_ALL_TEXT = 5_000_000
_FACTS = 800


@dataclass(frozen=True)
class PageTrials:
    """The trials that a page can open."""

    run: Run | None  # None for a scorecard
    results: Sequence[Result]
    controls: Sequence[str]  # the arms that others are set against; of two in one block, the earlier
    given: Callable[[PlannedTrial], Sequence[GivenText]] = lambda _: ()
    arm_names: Mapping[str, str] = field(default_factory=dict)  # in words
    stage_of: Callable[[str], str] = lambda _: ""  # by arm; trials of different stages are no pair

    def arm_name(self, arm: str) -> str:
        return self.arm_names.get(arm, arm)

    def rank(self, arm: str) -> int:
        """Sorts the controls before the other arms."""
        return self.controls.index(arm) if arm in self.controls else len(self.controls)

    def blocks(self) -> list[list[Result]]:
        """The trials that are compared with each other, each group with its control first."""
        blocks = defaultdict(list)
        for result in self.results:
            trial = result.trial
            blocks[trial.repeat, trial.task, trial.agent, self.stage_of(trial.arm)].append(result)
        return [sorted(blocks[key], key=lambda one: self.rank(one.trial.arm)) for key in sorted(blocks)]


class _TextPool:
    """Holds each distinct text once."""

    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self.size = 0

    def add(self, text: str) -> int:
        if text not in self.positions:
            self.positions[text] = len(self.positions)
            self.size += len(text)
        return self.positions[text]


def trial_data(trials: PageTrials) -> dict[str, Any]:
    """What the page's script reads."""
    pool = _TextPool()
    contents: dict[PlannedTrial, dict[str, Any]] = {}
    blocks = trials.blocks()
    if trials.run:
        # Blocks whose arms ended differently come first, and then failures: readers open those.
        for block in sorted(blocks, key=_interest, reverse=True):
            if pool.size >= _ALL_TEXT or len(contents) >= MOST_IN_FULL:
                break
            contents.update(_contents(trials.run, trials, block, pool))
    return {
        "run": trials.run and printable(trials.run.path.resolve().name),
        "arms": {printable(arm): printable(name) for arm, name in trials.arm_names.items()},
        "outcomes": OUTCOMES,
        "sections": [asdict(head) for head in SECTIONS],
        "texts": [printable(text) for text in pool.positions],
        "blocks": [[[*_facts(one), contents.get(one.trial)] for one in block] for block in blocks],
    }


def _interest(block: Sequence[Result]) -> tuple[int, bool]:
    outcomes = {result.outcome for result in block}
    return len(outcomes), "fail" in outcomes


def _facts(result: Result) -> list[object]:
    task, arm, agent, repeat = result.trial
    notes = []
    if result.attempt:
        notes.append(attempt_words(result.attempt))
    if result.attempts > 1:
        notes.append(f"tried {result.attempts} times")
    if result.raw_outcome != result.outcome:
        notes.append(f"before corrections: {OUTCOMES[result.raw_outcome]}")
    facts = shorten("; ".join(notes), _FACTS)
    return [*map(printable, (task, arm, agent)), repeat, result.outcome, printable(facts)]


def _contents(
    run: Run, trials: PageTrials, block: Sequence[Result], pool: _TextPool
) -> dict[PlannedTrial, dict[str, Any]]:
    """The texts of a block's trials, as positions in the pool."""
    stored = {one.trial: StoredTrial(run, one, one.folder) for one in block if one.folder}
    given = {one.trial: list(trials.given(one.trial)) for one in block}
    contents: dict[PlannedTrial, dict[str, Any]] = {}
    for trial, texts in given.items():
        contents[trial] = {"given": [_given_entry(one, pool) for one in texts]}
    if any(one.text is None for texts in given.values() for one in texts):
        for trial, lines in _sent_only_here(stored).items():
            contents[trial]["sentOnlyHere"] = pool.add(lines)
    for trial, attempt in stored.items():
        contents[trial]["deeds"] = pool.add(attempt.deeds())
        contents[trial]["hidesCommands"] = attempt.hides_commands
        contents[trial]["sections"] = {key: pool.add(text) for key, text in attempt.sections().items()}
    return contents


def _given_entry(given: GivenText, pool: _TextPool) -> list[object]:
    position = None if given.text is None else pool.add(given.text.rstrip())
    return [printable(given.name), position, printable(given.note)]


def _sent_only_here(stored: Mapping[PlannedTrial, StoredTrial]) -> dict[PlannedTrial, str]:
    """The lines that only one trial sent to the model. They stand in for a text that the run lacks."""
    seen = {trial: one.transcript for trial, one in stored.items() if one.transcript}
    seen = {trial: transcript for trial, transcript in seen.items() if transcript.exchanges}
    if len(seen) < 2:
        return {}
    own_lines = zip(seen, sent_only_to_each(list(seen.values())), strict=True)
    return {trial: lines for trial, lines in own_lines if lines}
