"""A run while it is being worked on: its budget, its stop rules and its job pool."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from doclift.grading.judge import NoReply
from doclift.records.halt import Halt
from doclift.records.run import Run
from doclift.runner.ask import Asker
from doclift.runner.budget import Budget
from doclift.runner.engine import Engine, Scheduler
from doclift.runner.pace import TotalKind
from doclift.runner.pool import JobPool, Progress
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.stops import Stopped, StopRules
from doclift.runner.trials import Executor, SessionMaker, TrialRunner
from doclift.spec.rules import scored_checks
from doclift.spec.task import CheckSpec

AnyItem = TypeVar("AnyItem")
ItemResult = TypeVar("ItemResult")


@dataclass(frozen=True)
class RunOptions:
    """How a study is carried out. None of it shapes a result."""

    out: Path | None = None  # the run folder; by default the newest unfinished one, or a new one
    jobs: int = 2
    wait: bool = False  # sleep until a usage limit resets
    execute: Executor | None = None  # by default attempts run on this machine


@dataclass
class Replies(Generic[ItemResult]):
    """What came of each item, by name. A name in neither was not reached before a stop."""

    answered: dict[str, ItemResult] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # why there was no reply that fits

    def unanswered(self, names: Iterable[str]) -> dict[str, str]:
        """Why each of these has no reply: its problem, or "pending"."""
        return {name: self.failed.get(name, "pending") for name in names if name not in self.answered}


class ActiveRun:
    """All that a study needs to spend money. The caller holds the run's lock."""

    def __init__(
        self,
        prepared: PreparedExperiment,
        run: Run,
        options: RunOptions,
        on_progress: Callable[[Progress], None],
        *,
        follows_plan: bool = True,
    ) -> None:
        """Without `follows_plan`, agents need not have the plan's versions and models, as in a correction."""
        self.prepared = prepared
        self.run = run
        self.budget = Budget.of(prepared.spec, run)
        self.rules = StopRules(prepared.host.cancelled, wait_for_reset=options.wait, say=prepared.say)
        self.ask = Asker(prepared, run, self.budget, self.rules, follows_plan=follows_plan)
        self._execute = options.execute
        self._pool = JobPool(options.jobs, self.rules, self.budget, on_progress)

    @property
    def halt(self) -> Halt | None:
        """Why nothing more will be started."""
        return self.rules.halt

    def raise_if_halted(self) -> None:
        """Leave a long piece of work at once, with `Stopped`, if nothing more will be started."""
        if self.halt:
            raise Stopped(self.halt)

    def run_trials(
        self,
        scheduler: Scheduler,
        session_for: SessionMaker | None = None,
        rules: Sequence[CheckSpec] | None = None,
    ) -> None:
        """Run what a scheduler asks for. `session_for` is for arms that are not the experiment's.

        Each trial is scored on `rules`: by default those of rules.toml, as it was when the run began.
        """
        if rules is None:
            rules = scored_checks(self.run.rules(), with_judges=self.prepared.spec.judge_rules)
        runner = TrialRunner(
            self.prepared, self.run, self.budget, self.ask, self._execute, session_for, rules
        )
        outcome = self.run.plan.graded_outcome
        self._pool.drain(Engine(scheduler, runner, self.budget, self.rules, self.prepared.spec, outcome))

    def each(
        self,
        items: Mapping[str, AnyItem],
        work: Callable[[AnyItem], ItemResult],
        news: Callable[[ItemResult], str] = lambda _: "done",
    ) -> Replies[ItemResult]:
        """Call `work`, which uses `self.ask`, on every item. `news` words a reply for the progress line."""
        queue = _ItemQueue(items, work, news)
        self._pool.drain(queue)
        answered = queue.replies.answered
        return Replies({name: answered[name] for name in items if name in answered}, queue.replies.failed)


class _ItemQueue(Generic[AnyItem, ItemResult]):
    """A `JobQueue` with one job for each item."""

    total_kind: TotalKind = "exact"

    def __init__(
        self,
        items: Mapping[str, AnyItem],
        work: Callable[[AnyItem], ItemResult],
        news: Callable[[ItemResult], str],
    ) -> None:
        self.total = len(items)
        self.replies = Replies[ItemResult]()
        self._waiting = deque(items.items())
        self._work = work
        self._news = news

    @property
    def done(self) -> int:
        return len(self.replies.answered) + len(self.replies.failed)

    def next_job(self, is_idle: bool) -> Callable[[], tuple[str, ItemResult | NoReply]] | None:
        return partial(self._try, *self._waiting.popleft()) if self._waiting else None

    def _try(self, name: str, item: AnyItem) -> tuple[str, ItemResult | NoReply]:
        try:
            return name, self._work(item)
        except NoReply as problem:
            return name, problem

    def finish(self, result: tuple[str, ItemResult | NoReply]) -> str:
        name, reply = result
        if isinstance(reply, NoReply):
            self.replies.failed[name] = str(reply)
            return f"{name}: blocked: {reply}"
        self.replies.answered[name] = reply
        return f"{name}: {self._news(reply)}"
