"""What a whole run was billed, and how sure that is."""

from collections.abc import Iterable
from dataclasses import dataclass

from doclift.money import ROUNDING_USD
from doclift.records.run import Run
from doclift.records.usage import Usage, known_sum


@dataclass(frozen=True)
class Spend:
    usd: float | None = None
    estimated_usd: float | None = None  # the part of it that is an estimate
    partial: bool = False  # more may have been billed
    budget_usd: float | None = None

    @classmethod
    def of(cls, usages: Iterable[Usage], budget_usd: float | None = None) -> "Spend":
        usages = list(usages)
        return cls(
            usd=known_sum(usage.cost_usd for usage in usages),
            estimated_usd=known_sum(usage.estimated_usd for usage in usages),
            partial=any(usage.partial for usage in usages),
            budget_usd=budget_usd,
        )

    @property
    def excess_usd(self) -> float:
        """By how much it passed the budget."""
        if self.usd is None or self.budget_usd is None or self.usd <= self.budget_usd + ROUNDING_USD:
            return 0
        return self.usd - self.budget_usd


def question_usages(run: Run) -> list[Usage]:
    """The usage of each question that was put to a judge or another agent."""
    return [history.spent for history in run.histories("questions")]


def read_spend(run: Run, trial_usages: Iterable[Usage] = ()) -> Spend:
    """The spend on a run's questions and on its trials, whose usage the caller has read."""
    return Spend.of([*trial_usages, *question_usages(run)], run.budget_usd)
