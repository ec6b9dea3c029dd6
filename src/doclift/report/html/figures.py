"""The large figures of a comparison."""

from collections.abc import Iterator
from typing import NamedTuple

from doclift.analysis.arms import ArmSummary
from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.measures import changed_measures, more_or_less
from doclift.report.numbers import dollars

_LABELS = {"tokens": "Tokens in a trial", "steps": "Requests in a trial"}


class Figure(NamedTuple):
    label: str
    value: str
    note: str


def figures(comparison: ArmComparison, analysis: Analysis) -> Iterator[Figure]:
    """The passes, the measures that changed or were asked for, and what a pass costs."""
    sides = {side.arm: side for side in analysis.arms if side.agent == comparison.agent}
    arm = sides[comparison.arm]
    control = sides[comparison.control]
    other = f'under "{comparison.control}"'
    label = "Trials passed, of those with a result" if comparison.lift.bounds else "Trials passed"
    yield Figure(label, _score(arm), f"{_score(control)} {other}")
    changed = changed_measures(comparison)
    for name, ratio in comparison.ratios.items():
        if ratio and (name == "cost" or name in changed or not ratio.secondary):
            change = more_or_less(ratio.value)
            note = f"{'as' if change == 'the same' else 'than'} {other}"
            if ratio.verdict == "inconclusive" and change != "the same":
                note += ", which could be chance"
            yield Figure(_LABELS.get(name, f"{name.capitalize()} of a trial"), change, note)
    if arm.spend_usd and arm.cost_per_success is not None:
        yield Figure("Spent for each pass", _per_pass(arm), f"{_per_pass(control)} {other}")


def _score(side: ArmSummary) -> str:
    return f"{side.passes:,} of {side.counted:,}"


def _per_pass(side: ArmSummary) -> str:
    if side.cost_per_success is None:
        return "not known" if side.passes else "no pass"
    return dollars(side.cost_per_success)
