"""The trials of a search for rules, as the pages of `prune` and `review` show them."""

from collections.abc import Collection, Iterable, Iterator

from doclift.records.plan import PlannedTrial
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.records.search import SearchEvent, read_start
from doclift.records.stored import numbered, read_record
from doclift.report.html.marks import MarkRow, outcome_mark, rows_by_arm

_WITH = "search-with"
_WITHOUT = "search-without"
SEARCH_CONTROL = _WITHOUT
SEARCH_ARM_NAMES = {
    "search": "with some of the rules",
    _WITHOUT: "without the tested rule",
    _WITH: "with the tested rule",
}


class SearchTrials:
    """Knows which rules each trial of a run's searches had."""

    def __init__(self, run: Run, results: Iterable[Result]) -> None:
        self._results = [result for result in results if result.trial.arm in SEARCH_ARM_NAMES]
        self._searched: dict[str, set[str]] = {}  # the rules, by agent
        self._subsets = {}
        for agent in run.plan.experiment.agents:
            if start := read_start(run, agent):
                self._searched[agent] = set(start.rules)
            for path in numbered(run.path / "search" / agent, suffix=".json"):
                request = read_record(path, SearchEvent).request
                self._subsets[agent, request.id] = [frozenset(subset) for subset in request.subsets]

    def rules_of(self, trial: PlannedTrial) -> Collection[str] | None:
        """The names of the rules that a trial had. None if the run does not say."""
        subsets = self._subsets.get((trial.agent, trial.repeat))
        return subsets[-1 if trial.arm == _WITHOUT else 0] if subsets else None

    def left_out_of(self, trial: PlannedTrial) -> Collection[str]:
        """The names of the searched rules that a trial did not have."""
        kept = self.rules_of(trial)
        return () if kept is None else self._searched[trial.agent].difference(kept)

    def pairs_on(self, agent: str, rule: str) -> list[MarkRow]:
        """The trials that differ from their pair in nothing but one rule."""
        return rows_by_arm(map(outcome_mark, self._paired(agent, rule)), SEARCH_ARM_NAMES)

    def _paired(self, agent: str, rule: str) -> Iterator[Result]:
        for result in self._results:
            subsets = self._subsets.get((agent, result.trial.repeat))
            if result.trial.agent == agent and subsets and subsets[0] - subsets[-1] == {rule}:
                yield result


def stage_of(arm: str) -> str:
    """A search numbers its trials by itself, so they are no pair of any other."""
    return "search" if arm in SEARCH_ARM_NAMES else ""
