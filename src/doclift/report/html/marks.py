"""The small squares that open trials, in labelled rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from doclift.records.plan import PlannedTrial
from doclift.records.results import Result
from doclift.report.safe_text import printable
from doclift.report.words import OUTCOMES

_RULE_WORDS = {"pass": "followed the rule", "fail": "broke the rule"}


class Mark(NamedTuple):
    trial: PlannedTrial
    look: str  # an outcome
    words: str


@dataclass(frozen=True)
class MarkRow:
    label: str
    marks: list[Mark]

    @property
    def passes(self) -> int:
        return sum(mark.look == "pass" for mark in self.marks)

    @property
    def counted(self) -> int:
        return sum(mark.look in ("pass", "fail") for mark in self.marks)


def outcome_mark(result: Result) -> Mark:
    return Mark(result.trial, result.outcome, OUTCOMES[result.outcome])


def rule_mark(trial: PlannedTrial, *, was_followed: bool) -> Mark:
    look = "pass" if was_followed else "fail"
    return Mark(trial, look, _RULE_WORDS[look])


def rows_by_arm(marks: Iterable[Mark], arm_names: Mapping[str, str]) -> list[MarkRow]:
    """A row for each arm that has marks, in the order of the names."""
    by_arm: dict[str, list[Mark]] = defaultdict(list, {arm: [] for arm in arm_names})
    for mark in sorted(marks):
        by_arm[mark.trial.arm].append(mark)
    return [MarkRow(arm_names.get(arm, arm), own) for arm, own in by_arm.items() if own]


def rows_by_task(
    results: Iterable[Result], arm_names: Mapping[str, str]
) -> dict[str, list[tuple[str, list[MarkRow]]]]:
    """Each task's trials, under a heading for each agent."""
    marks: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for result in results:
        marks[result.trial.task, result.trial.agent].append(outcome_mark(result))
    has_several_agents = len({agent for _, agent in marks}) > 1
    by_task = defaultdict(list)
    for task, agent in sorted(marks):
        heading = f"{task} ({agent})" if has_several_agents else task
        by_task[task].append((heading, rows_by_arm(marks[task, agent], arm_names)))
    return by_task


def trial_address(trial_id: str) -> str:
    return f"#trial={quote(printable(trial_id), safe='')}"
