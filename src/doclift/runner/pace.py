"""The time and the money that a run still needs, from the jobs that it has finished."""

import math
from dataclasses import dataclass
from typing import Literal

from doclift.report.numbers import dollars
from doclift.runner.budget import Budget

# How far a queue's total can be trusted. Early stopping makes it a limit, and a search only guesses it.
TotalKind = Literal["exact", "limit", "guess"]
LEAST_JOBS = 3  # fewer say too little for an estimate


@dataclass(frozen=True)
class Rate:
    """What one more job adds to the run."""

    seconds: float  # by the clock, so less when jobs run side by side
    usd: float | None


class RunPace:
    """Measures jobs. Time in which none runs, as while waiting for a usage limit, does not count."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._spent_before = budget.spent_usd or 0
        self._unpriced_before = budget.unpriced
        self._jobs = 0
        self._finished_seconds = 0.0
        self._all_seconds = 0.0  # of running jobs too
        self._clock_seconds = 0.0

    def pass_time(self, seconds: float, running: int) -> None:
        if running:
            self._clock_seconds += seconds
            self._all_seconds += seconds * running

    def count_job(self, seconds: float) -> None:
        self._jobs += 1
        self._finished_seconds += seconds

    def rate(self) -> Rate | None:
        """`None` until enough jobs have finished."""
        if self._jobs < LEAST_JOBS or not self._clock_seconds:
            return None
        side_by_side = self._all_seconds / self._clock_seconds
        seconds = self._finished_seconds / self._jobs / side_by_side
        spent = self._budget.spent_usd
        if spent is None or self._budget.unpriced > self._unpriced_before:
            return Rate(seconds, None)
        return Rate(seconds, (spent - self._spent_before) / self._jobs)


def left_words(jobs: int, kind: TotalKind, rate: Rate, budget: Budget) -> str | None:
    """Say what so many more jobs need."""
    cost = jobs * (rate.usd or 0)
    unspent = max(budget.unspent_usd, 0)
    amounts = duration(jobs * rate.seconds)
    if cost:
        amounts += f" and {dollars(cost)}"
    if kind == "guess":
        if cost > unspent:
            return limit_words(rate, budget)
        limit = f", but at most {dollars(unspent)}" if cost and math.isfinite(unspent) else ""
        return f"Left: perhaps {amounts}{limit}."
    most = "at most " if kind == "limit" else ""
    words = f"Left: about {amounts}, for {most}{jobs:,} more."
    if cost > unspent:
        words += f" The budget has only {dollars(unspent)}."
    return words


def limit_words(rate: Rate, budget: Budget) -> str | None:
    """Say the most that work of unknown length can take. `None` if nothing limits it."""
    unspent = max(budget.unspent_usd, 0)
    by_money = unspent / rate.usd if rate.usd else math.inf
    by_attempts = max(budget.max_attempts - budget.attempts, 0)
    jobs = min(by_money, by_attempts)
    if math.isinf(jobs):
        return f"Left: at most {dollars(unspent)}." if math.isfinite(unspent) and rate.usd is None else None
    most = dollars(unspent) if by_money <= by_attempts else f"{by_attempts:,.0f} more"
    return f"Left: at most {most}, which lasts about {duration(jobs * rate.seconds)} at this pace."


def duration(seconds: float) -> str:
    """A length of time, no finer than an estimate deserves."""
    if seconds < 55:
        return f"{max(round(seconds / 5), 1) * 5} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    if seconds < 10 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 3600:,.0f} h"
