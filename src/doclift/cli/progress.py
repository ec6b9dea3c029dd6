"""Showing how far a run has come: a bar at a terminal, and lines in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from doclift.report.numbers import dollars
from doclift.report.safe_text import printable
from doclift.runner.pool import Progress

LOG_SECONDS = 60  # between two estimates in a log


class _BarWithEstimate(Bar):
    left: str | None = None

    def get_renderables(self) -> Iterable[RenderableType]:
        yield from super().get_renderables()
        if self.left:
            yield self.left


class ProgressDisplay:
    """Prints a line for each event, and the time and the money that are left."""

    def __init__(self, console: Console, clock: Callable[[], float] = time.monotonic) -> None:
        self._console = console
        self._clock = clock
        self._noun = ""
        self._logged_at = clock()
        columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
        self._bar = _BarWithEstimate(
            *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
        )
        self._task_id = self._bar.add_task("", total=None, start=False)

    @contextmanager
    def showing(self, noun: str) -> Iterator[None]:
        """Held while the work goes on. `noun` is what the bar counts."""
        self._noun = noun
        self._logged_at = self._clock()
        self._bar.start_task(self._task_id)
        with self._bar:
            yield

    def update(self, progress: Progress) -> None:
        spent = "" if progress.spent_usd is None else f", {dollars(progress.spent_usd)} spent"
        self._bar.left = progress.left
        self._update_bar(progress, f"{self._noun}, {progress.running} running{spent}")
        if not progress.event:
            return
        self._print(f"[{progress.done}/{progress.total or '?'}{spent}] {progress.event}")
        is_due = self._clock() - self._logged_at >= LOG_SECONDS
        if progress.left and is_due and not self._console.is_interactive:
            self._logged_at = self._clock()
            self._print(progress.left)

    def _update_bar(self, progress: Progress, description: str) -> None:
        # `update` takes an unknown total for no change, and stops the clock once a step is complete.
        task = self._bar.tasks[0]
        task.total = progress.total
        task.completed = progress.done
        task.description = description

    def _print(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)
