"""The one job pool: it runs a queue's jobs on threads, until the queue is empty or the stop rules say so."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from doclift.records.disk_reserve import is_disk_full
from doclift.records.halt import Halt
from doclift.runner.budget import Budget
from doclift.runner.pace import RunPace, TotalKind, left_words, limit_words
from doclift.runner.stops import Stopped, StopRules

JobResult = TypeVar("JobResult")


@dataclass(frozen=True)
class Progress:
    """How far a run has come."""

    done: int
    total: int | None  # about, where results decide what runs next
    running: int
    spent_usd: float | None
    event: str | None = None  # what has just happened
    left: str | None = None  # the time and the money that are left, in words, once some jobs have ended


class JobQueue(Protocol[JobResult]):
    """A source of jobs. Its methods are called on one thread, and only the jobs on others."""

    @property
    def done(self) -> int: ...

    @property
    def total(self) -> int | None: ...

    @property
    def total_kind(self) -> TotalKind: ...

    def next_job(self, is_idle: bool) -> Callable[[], JobResult] | None:
        """The job to start now, if there is one. `is_idle`: no job is running."""

    def finish(self, result: JobResult) -> str | None:
        """Take what a job returned, and word it for the progress line."""


class _Start(NamedTuple):
    """How things stood when a job began."""

    at: float
    settled: int


class JobPool:
    def __init__(
        self, size: int, rules: StopRules, budget: Budget, on_progress: Callable[[Progress], None]
    ) -> None:
        self._size = size
        self._rules = rules
        self._budget = budget
        self._on_progress = on_progress
        self._whole_pace = RunPace(budget)  # of all queues

    def drain(self, queue: JobQueue[JobResult]) -> None:
        """Run jobs until there are no more. After a stop, those that are being paid for may finish."""
        running: dict[Future[JobResult], _Start] = {}
        pace = RunPace(self._budget)
        left = self._left(queue, pace)

        def tell(event: str | None = None) -> None:
            spent = self._budget.spent_usd
            self._on_progress(Progress(queue.done, queue.total, len(running), spent, event, left))

        with ThreadPoolExecutor(self._size, "job") as threads:
            try:
                while True:
                    is_sleeping = self._rules.is_sleeping
                    while len(running) < self._size and not (self._rules.halt or is_sleeping):
                        job = queue.next_job(is_idle=not running)
                        if job is None:
                            break
                        start = _Start(time.monotonic(), self._budget.settled)
                        running[threads.submit(job)] = start
                    tell()
                    if not (running or is_sleeping):
                        return
                    if not running:
                        time.sleep(0.2)
                    for future in self._wait(running, pace):
                        del running[future]
                        event = self._collect(queue, future)
                        left = self._left(queue, pace)
                        tell(event)
            except BaseException:
                self._rules.abort()
                raise

    def _wait(self, running: dict[Future[JobResult], _Start], pace: RunPace) -> set[Future[JobResult]]:
        """Wait a moment for jobs to end, and measure those that do."""
        before = time.monotonic()
        ended = wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done
        now = time.monotonic()
        # A stored answer comes at once, and says nothing of the jobs to come.
        paid = [running[future] for future in ended if self._budget.settled > running[future].settled]
        for measure in (pace, self._whole_pace):
            measure.pass_time(now - before, len(running))
            for start in paid:
                measure.count_job(now - start.at)
        return ended

    def _left(self, queue: JobQueue[JobResult], pace: RunPace) -> str | None:
        if self._rules.halt:
            return None
        total = queue.total
        if total is None:
            rate = self._whole_pace.rate()
            return limit_words(rate, self._budget) if rate else None
        rate = pace.rate()
        jobs = total - queue.done
        return left_words(jobs, queue.total_kind, rate, self._budget) if rate and jobs > 0 else None

    def _collect(self, queue: JobQueue[JobResult], future: Future[JobResult]) -> str | None:
        try:
            return queue.finish(future.result())
        except Stopped as stopped:
            self._rules.stop(stopped.halt)
        except OSError as error:
            if not is_disk_full(error):
                raise
            place = error.filename or "the run"
            self._rules.stop(
                Halt(kind="paused", message=f"The disk that holds {place} is full. Free some space")
            )
        return None
