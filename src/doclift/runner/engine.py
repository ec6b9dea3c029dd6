"""Turning what a scheduler asks for into jobs: money for whole blocks, retries, and waiting for judges."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from doclift.records.attempt import Attempt
from doclift.records.endings import NextAction, ending_of
from doclift.records.halt import Halt
from doclift.records.history import History
from doclift.records.plan import PlannedTrial
from doclift.records.transcript import PASSING_FAULTS
from doclift.runner.budget import Budget
from doclift.runner.pace import TotalKind
from doclift.runner.stops import StopRules
from doclift.spec.experiment import ExperimentSpec


class Scheduler(Protocol):
    """Says which trials to run next. Fixed comparisons, early stopping and pruning differ only in this."""

    @property
    def total(self) -> int | None:
        """How many trials there are likely to be in all."""

    @property
    def acts_on_results(self) -> bool:
        """Whether a result, once recorded, cannot be replaced. An outage then pauses the run instead."""

    def next_block(self) -> Sequence[PlannedTrial] | None:
        """Trials to pay for together. `None`: nothing until more results come, or nothing more."""

    def record(self, trial: PlannedTrial, passed: bool | None) -> None:
        """Take a trial's final result, also one from before the run was resumed. `None`: it is blocked."""


class FixedScheduler:
    """A `Scheduler` of blocks that are known beforehand."""

    acts_on_results = False

    def __init__(self, blocks: Iterable[Sequence[PlannedTrial]]) -> None:
        self._blocks = deque(blocks)
        self.total = sum(map(len, self._blocks))

    def next_block(self) -> Sequence[PlannedTrial] | None:
        return self._blocks.popleft() if self._blocks else None

    def record(self, trial: PlannedTrial, passed: bool | None) -> None:
        pass


class TrialState(NamedTuple):
    """Where a trial stands after a job."""

    trial: PlannedTrial
    history: History
    judge_halt: Halt | None = None  # why a judge could not be asked


class TrialStepper(Protocol):
    """Takes one trial a step further."""

    def history(self, trial: PlannedTrial) -> History: ...

    def attempt(self, trial: PlannedTrial) -> TrialState:
        """Run the agent and the checks. It settles one reservation of the budget."""

    def grade(self, trial: PlannedTrial) -> TrialState:
        """Run the checks that have not decided yet."""


class _Step(NamedTuple):
    trial: PlannedTrial
    is_paid: bool  # its agent must run, and not only its checks


class Engine:
    """A `JobQueue` of the trials that a scheduler asks for."""

    def __init__(
        self,
        scheduler: Scheduler,
        runner: TrialStepper,
        budget: Budget,
        rules: StopRules,
        spec: ExperimentSpec,
        outcome: str = "pass",
    ) -> None:
        self._outcome = outcome  # what makes a trial pass
        self.done = 0
        self._scheduler = scheduler
        self._runner = runner
        self._budget = budget
        self._rules = rules
        self._spec = spec
        self._unfunded: deque[list[_Step]] = deque()
        self._funded: deque[_Step] = deque()
        self._unjudged: list[PlannedTrial] = []  # other trials held the money that their judges needed
        self._judged_late: set[PlannedTrial] = set()

    @property
    def total(self) -> int | None:
        return self._scheduler.total

    @property
    def total_kind(self) -> TotalKind:
        if self._scheduler.acts_on_results:
            return "guess"
        return "limit" if self._spec.stop_early else "exact"

    def next_job(self, is_idle: bool) -> Callable[[], TrialState] | None:
        if self._budget.is_overdrawn:
            self._take_back_funds()
        if not self._funded and not self._unjudged:
            self._fund_next_block(is_idle)
        elif not self._funded and is_idle:
            self._judge_late()
        if not self._funded:
            return None
        step = self._funded.popleft()
        return partial(self._runner.attempt if step.is_paid else self._runner.grade, step.trial)

    def _take_back_funds(self) -> None:
        paid = [step for step in self._funded if step.is_paid]
        for step in paid:
            self._funded.remove(step)
            self._budget.settle(None)
        if paid:
            self._unfunded.appendleft(paid)

    def _fund_next_block(self, is_idle: bool) -> None:
        while not self._unfunded and (block := self._scheduler.next_block()) is not None:
            if steps := self._open_steps(block):
                self._unfunded.append(steps)
        if not self._unfunded:
            return
        attempts = sum(step.is_paid for step in self._unfunded[0])
        if self._budget.reserve(attempts):
            self._funded.extend(self._unfunded.popleft())
        elif is_idle:  # so no money will come back
            self._rules.stop(Halt(kind="budget", message=self._budget.shortfall(attempts)))

    def _open_steps(self, block: Sequence[PlannedTrial]) -> list[_Step]:
        """What a block's trials still need. Those that need nothing are recorded."""
        steps = []
        for trial in block:
            history = self._runner.history(trial)
            if need := history.needs(self._spec.retries):
                steps.append(_Step(trial, is_paid=need == "attempt"))
            elif self._must_wait_out(history):
                history.folders[-1].reopen()
                steps.append(_Step(trial, is_paid=True))
            else:
                self._record(trial, history)
        return steps

    def _judge_late(self) -> None:
        """Ask the judges again now that nothing is reserved. If money still lacks, the budget is spent."""
        self._judged_late = set(self._unjudged)
        self._funded.extend(_Step(trial, is_paid=False) for trial in self._unjudged)
        self._unjudged = []

    def finish(self, result: TrialState) -> str | None:
        trial, history, judge_halt = result
        last = history.last
        assert last
        if history.needs(self._spec.retries) == "attempt":
            self._try_again(trial, last)
        elif self._rules.cancelled.is_set():
            pass  # its checks may have been cut short, and are run again on resume
        elif judge_halt:
            self._await_judge(trial, judge_halt)
        elif self._must_wait_out(history):
            history.folders[-1].reopen()
            message = f"Paused at {trial.id}: {last.cause}. Wait until the provider is back"
            self._rules.stop(Halt(kind="paused", message=message))
        else:
            self._record(trial, history)
            self._rules.count_last_attempt(last, "trials")
        return f"{trial.id}: {_news(history, self._outcome)}"

    def _try_again(self, trial: PlannedTrial, last: Attempt) -> None:
        self._unfunded.appendleft([_Step(trial, is_paid=True)])
        if last.next_action is NextAction.PAUSE and (halt := self._rules.pause_for(last, trial.id)):
            self._rules.stop(halt)

    def _await_judge(self, trial: PlannedTrial, halt: Halt) -> None:
        if halt.kind == "budget" and trial not in self._judged_late:
            self._unjudged.append(trial)
        elif halt.kind == "paused":
            self._rules.stop(Halt(kind="paused", message=f"A judge could not answer. {halt.message}"))
        else:
            self._rules.stop(halt)

    def _must_wait_out(self, history: History) -> bool:
        """Whether an outage took a trial whose result the scheduler cannot do without."""
        if not self._scheduler.acts_on_results or history.last is None:
            return False
        if history.last.ending == "infrastructure":  # an agent's own word, which may hold for this task alone
            return not any(folder.reopened for folder in history.folders)
        return history.last.ending in PASSING_FAULTS

    def _record(self, trial: PlannedTrial, history: History) -> None:
        self.done += 1
        self._scheduler.record(trial, history.grade.passed(self._outcome) if history.grade else None)


def _news(history: History, outcome: str) -> str:
    last = history.last
    assert last
    if last.next_action is not NextAction.GRADE:
        return f"blocked: {last.cause}"
    passed = history.grade.passed(outcome) if history.grade else None
    result = {True: "pass", False: "fail", None: "not graded yet"}[passed]
    return result if last.ending == "finished" else f"{result} ({ending_of(last.ending).words})"
