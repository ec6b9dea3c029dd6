"""Running a stage's steps as trials, on the record, so that a review resumes where it stood."""

import random
from collections import Counter, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from doclift.files import digest, write_atomically
from doclift.money import ROUNDING_USD
from doclift.records.model import Record
from doclift.records.plan import PlannedTrial
from doclift.records.results import Result, result_of
from doclift.records.run import Run
from doclift.records.stored import numbered, read_record
from doclift.records.study_results import add_result
from doclift.runner.budget import Budget
from doclift.runner.engine import Scheduler
from doclift.stats.review.stages import Stage
from doclift.stats.review.steps import ReviewStep, StepResult


class StoredStep(Record):
    step: ReviewStep
    repeat: int

    @property
    def task(self) -> str:
        return task_name(self.step)

    @property
    def trials(self) -> list[PlannedTrial]:
        return [PlannedTrial(self.task, arm, self.step.agent, self.repeat) for arm in self.step.arms]


def task_name(step: ReviewStep) -> str:
    return step.task or f"probe-{digest(*step.probes)[:8]}"


class StageFolder:
    """A stage's steps in the order in which they began, and whether it has ended."""

    def __init__(self, run: Run, name: str) -> None:
        self._path: Path = run.path / "review" / "stages" / name

    def steps(self) -> list[StoredStep]:
        return [read_record(path, StoredStep) for path in numbered(self._path, suffix=".json")]

    def add(self, step: StoredStep) -> None:
        add_result(self._path, step)

    @property
    def is_done(self) -> bool:
        """A stage that has ended never runs again, for the later ones stand on its results."""
        return (self._path / "done").exists()

    def mark_done(self) -> None:
        write_atomically(self._path / "done", "")


class StageScheduler:
    """A `Scheduler` for one stage. It hands out single trials, and only those that the budget covers."""

    acts_on_results = True
    total = None

    def __init__(
        self,
        stage: Stage,
        run: Run,
        budget: Budget,
        repeats: Counter[tuple[str, str]],
        on_begin: Callable[[StoredStep], None],
        on_results: Callable[[StoredStep, list[Result]], None],
    ) -> None:
        """`repeats` counts the steps of all stages, by agent and task."""
        self._stage = stage
        self._run = run
        self._budget = budget
        self._repeats = repeats
        self._on_begin = on_begin
        self._on_results = on_results
        self._folder = StageFolder(run, stage.name)
        self._stored = deque(self._folder.steps())
        self._begun: deque[StoredStep] = deque()
        self._waiting: deque[tuple[PlannedTrial, ReviewStep]] = deque()
        self._running: set[PlannedTrial] = set()

    def replay(self) -> None:
        """Give the stage the results of the steps that it took before the review was resumed."""
        while self._stored:
            self._begin(self._stored.popleft())
            self._waiting.clear()
            self._record_finished_steps()

    def next_block(self) -> Sequence[PlannedTrial] | None:
        while self._waiting or self._begin_next():
            trial, step = self._waiting[0]
            is_paid_for = self._run.history(trial).needs(self._run.plan.experiment.retries) != "attempt"
            if is_paid_for or self._can_start(step):
                self._waiting.popleft()
                self._running.add(trial)
                return [trial]
            if self._running:  # their reservations will come back
                return None
            self._waiting.popleft()
            self._record_finished_steps()
            if not self._stored:
                self._waiting.clear()
                self._record_finished_steps()
                return None
        return None

    def record(self, trial: PlannedTrial, passed: bool | None) -> None:
        self._running.discard(trial)
        self._record_finished_steps()

    def _begin_next(self) -> bool:
        if self._stored:
            self._begin(self._stored.popleft())
            return True
        budget = self._budget
        step = self._stage.next_step(budget.unspent_usd)
        if step is None or budget.attempts + budget.trials_under_way + len(step.arms) > budget.max_attempts:
            return False
        stored = StoredStep(step=step, repeat=self._repeats[step.agent, task_name(step)] + 1)
        self._folder.add(stored)
        self._begin(stored)
        return True

    def _begin(self, stored: StoredStep) -> None:
        self._repeats[stored.step.agent, stored.task] = stored.repeat
        self._stage.begin(stored.step)
        self._on_begin(stored)
        self._begun.append(stored)
        trials = stored.trials
        random.Random(trials[0].id).shuffle(trials)  # so that no arm always goes first
        self._waiting.extend((trial, stored.step) for trial in trials)

    def _can_start(self, step: ReviewStep) -> bool:
        """Whether a trial's cap is covered. With nothing under way, the last dollars may lower a probe's."""
        prices = self._stage.agents[step.agent].prices
        if not self._running:
            is_enough = self._budget.left_usd + ROUNDING_USD >= prices.least_cap(step)
            self._budget.each_usd = min(prices.cap, self._budget.left_usd) if is_enough else prices.cap
        elif self._budget.each_usd < prices.cap:
            return False
        return self._budget.covers(1)

    def _record_finished_steps(self) -> None:
        """In the order in which they began: which trial ends first may depend on its result."""
        unfinished = self._running.union(trial for trial, _ in self._waiting)
        while self._begun and unfinished.isdisjoint(self._begun[0].trials):
            stored = self._begun.popleft()
            outcome = self._run.plan.graded_outcome
            results = [result_of(self._run, trial, outcome) for trial in stored.trials]
            tried = [result for result in results if result.attempts]
            self._stage.record(stored.step, {result.trial.arm: self._told(result) for result in tried})
            self._on_results(stored, results)

    def _told(self, result: Result) -> StepResult:
        cost = result.spent.cost_usd
        if result.grade and (cost is None or result.spent.partial):
            cost = self._run.plan.experiment.max_cost_usd  # as the budget holds it
        passed = result.outcome == "pass" if result.counted else None
        return StepResult(result.rules, passed, cost if result.grade else None)


class WithinBudget:
    """A `Scheduler` that lets another go on only while some money is left over."""

    acts_on_results = True
    total = None

    def __init__(self, inner: Scheduler, budget: Budget, floor_usd: float) -> None:
        self._inner = inner
        self._budget = budget
        self._floor_usd = floor_usd

    def next_block(self) -> Sequence[PlannedTrial] | None:
        has_room = self._budget.left_usd >= self._floor_usd and self._budget.covers(2)
        return self._inner.next_block() if has_room else None

    def record(self, trial: PlannedTrial, passed: bool | None) -> None:
        self._inner.record(trial, passed)
