"""Money is reserved before it is spent, so that the budget holds however many jobs run."""

import math
import threading
from dataclasses import dataclass, field

from doclift import wording
from doclift.money import ROUNDING_USD
from doclift.records.attempt import Attempt
from doclift.records.endings import NextAction
from doclift.records.run import Run
from doclift.spec.experiment import ExperimentSpec


@dataclass
class Budget:
    """What a run may still spend. Safe to share between threads."""

    limit_usd: float
    each_usd: float  # the most that one attempt may cost
    max_attempts: float
    spent_usd: float | None = None
    held_usd: float = 0  # beyond the spend, for attempts that may have cost more than is known
    unpriced: int = 0  # those attempts: each is held at `each_usd`
    attempts: int = 0  # of trials; questions are not held to `max_attempts`
    settled: int = 0  # attempts of trials and of questions, since this command began
    trials_under_way: int = 0
    questions_under_way: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, spec: ExperimentSpec, run: Run) -> "Budget":
        """Today's limits, less what the run has spent."""
        budget = cls(
            limit_usd=math.inf if spec.budget_usd is None else spec.budget_usd,
            each_usd=spec.max_cost_usd,
            max_attempts=math.inf if spec.max_attempts is None else spec.max_attempts,
        )
        for group in ("trials", "questions"):
            for history in run.histories(group):
                for attempt in history.attempts:
                    budget._count(attempt, is_trial=group == "trials")
        return budget

    @property
    def left_usd(self) -> float:
        reserved = (self.trials_under_way + self.questions_under_way) * self.each_usd
        return self.unspent_usd - reserved

    @property
    def unspent_usd(self) -> float:
        """What is left, with what is reserved for the attempts under way."""
        return self.limit_usd - (self.spent_usd or 0) - self.held_usd

    def covers(self, count: int) -> bool:
        """Whether so many more attempts of trials could start now."""
        has_money = count * self.each_usd <= self.left_usd + ROUNDING_USD
        return has_money and self.attempts + self.trials_under_way + count <= self.max_attempts

    @property
    def is_overdrawn(self) -> bool:
        """Whether attempts that passed their cap have taken money that was reserved for others."""
        return self.left_usd < -ROUNDING_USD

    def reserve(self, count: int, *, is_trial: bool = True) -> bool:
        """Set money aside for `count` attempts, or for none if it does not cover them all."""
        if count == 0:
            return True
        with self._lock:
            if count * self.each_usd > self.left_usd + ROUNDING_USD:
                return False
            if not is_trial:
                self.questions_under_way += count
                return True
            if self.attempts + self.trials_under_way + count > self.max_attempts:
                return False
            self.trials_under_way += count
            return True

    def settle(self, attempt: Attempt | None, *, is_trial: bool = True) -> None:
        """End one reservation, and count the attempt that used it, if one did."""
        with self._lock:
            if is_trial:
                self.trials_under_way -= 1
            else:
                self.questions_under_way -= 1
            if attempt:
                self.settled += 1
                self._count(attempt, is_trial=is_trial)

    def _count(self, attempt: Attempt, *, is_trial: bool) -> None:
        if is_trial:
            self.attempts += 1
        cost = attempt.usage.cost_usd
        if cost is not None:
            self.spent_usd = (self.spent_usd or 0) + cost
        ran_without_a_cost = cost is None and attempt.next_action is NextAction.GRADE
        if attempt.usage.partial or ran_without_a_cost:
            self.unpriced += 1
            self.held_usd += max(self.each_usd - (cost or 0), 0)

    def shortfall(self, count: int, *, is_trial: bool = True) -> str:
        """Say why `count` more attempts cannot start, and what to do."""
        if is_trial and self.attempts + count > self.max_attempts:
            used = f"{self.attempts} of max_attempts = {self.max_attempts:.0f} are used"
            return f"{used}, and the next step needs {count}. Raise max_attempts"
        left = f"${max(self.left_usd, 0):.2f} of the ${self.limit_usd:.2f} budget is left"
        if self.unpriced:
            attempts = wording.count(self.unpriced, "attempt")
            left += f" ({attempts} did not report a full cost, and each is held at max_cost_usd)"
        return f"{left}, and the next step must reserve {count} x ${self.each_usd:.2f}. Raise budget_usd"
