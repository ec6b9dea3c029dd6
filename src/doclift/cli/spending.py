"""What every command that spends money does: ask first, show progress, print the result and exit."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import RenderableType

from doclift.cli.app import INCOMPLETE, INTERRUPTED
from doclift.cli.options import PaidOptions
from doclift.cli.output import err, show_all, tell
from doclift.cli.progress import ProgressDisplay
from doclift.cli.results import check_targets, print_report, tell_page, write_target
from doclift.errors import InputError
from doclift.records.halt import Halt
from doclift.records.run import Run
from doclift.report.base import WILL_RESUME, StudyReport
from doclift.runner.active_run import ActiveRun, RunOptions
from doclift.runner.pool import Progress
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.stops import StopRules
from doclift.runner.study import AnyReport, Observer, Study, StudyResult, run_study
from doclift.runner.trials import Executor


class Terminal(Observer):
    """Asks before money is spent, shows progress, and lets signals stop the work."""

    def __init__(self, yes: bool) -> None:
        self._yes = yes
        self._display = ProgressDisplay(err)

    def show(self, words: Iterable[RenderableType]) -> None:
        show_all(words, err)

    def confirm(self) -> None:
        confirm(self._yes)

    def progress(self, progress: Progress) -> None:
        self._display.update(progress)

    @contextmanager
    def watching(self, rules: StopRules, noun: str) -> Iterator[None]:
        with self._display.showing(noun), _stopped_by_signals(rules):
            yield


def carry_out(
    study: Study[AnyReport], paid: PaidOptions, execute: Executor | None = None
) -> StudyResult[AnyReport]:
    """Run a study as its command's options say."""
    check_targets(study.prepared.experiment.path, paid.markdown)
    return run_study(study, RunOptions(paid.out, paid.jobs, paid.wait, execute), Terminal(paid.yes))


def require_a_way_to_ask(yes: bool, deed: str = "spend money") -> None:
    if not yes and not (sys.stdin.isatty() and err.is_terminal):
        raise InputError(f"this would {deed}, and there is no terminal to ask", "Pass --yes to go ahead.")


def confirm(yes: bool, deed: str = "spend money") -> None:
    require_a_way_to_ask(yes, deed)
    if not yes and not typer.confirm("Go ahead?", err=True):
        tell("Nothing was run.")
        raise typer.Exit(INTERRUPTED)


@contextmanager
def correcting(prepared: PreparedExperiment, run: Run, options: RunOptions, noun: str) -> Iterator[ActiveRun]:
    """Open an ended run for a correction's paid work. The caller holds its lock, and has asked the user."""
    terminal = Terminal(yes=True)
    active = ActiveRun(prepared, run, options, terminal.progress, follows_plan=False)
    with terminal.watching(active.rules, noun):
        yield active


@contextmanager
def _stopped_by_signals(rules: StopRules) -> Iterator[None]:
    """The first Ctrl-C lets paid attempts finish. Any other signal ends them."""
    was_pressed = False

    def handle(number: int, _: object) -> None:
        nonlocal was_pressed
        if number == signal.SIGINT and not was_pressed and _tell_keyboard_user():
            was_pressed = True
            rules.finish_up()
        else:
            rules.abort()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _tell_keyboard_user() -> bool:
    """Answer a Ctrl-C on the terminal, wherever the output goes. False if no keyboard can have sent it."""
    # Not through the console: its lock may be held by the code that the signal interrupts.
    notice = b"\nLetting the running attempts finish. Ctrl-C again ends them now.\n"
    with suppress(OSError):
        if err.is_terminal:
            return bool(os.write(2, notice))
        with open("/dev/tty", "wb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp() and bool(terminal.write(notice))
    return False


def print_result(result: StudyResult[StudyReport], as_json: bool, markdown: Path | None = None) -> None:
    tell("")
    print_report(result.report, as_json)
    tell_page(result.run)
    write_target(markdown, result.report.markdown)


def conclude(result: StudyResult[StudyReport], paid: PaidOptions) -> None:
    """Print a study's report, and exit unless the run is complete."""
    print_result(result, paid.as_json, paid.markdown)
    exit_if_halted(result.halt)
    exit_if_blocked(result.report)


def exit_if_halted(halt: Halt | None) -> None:
    if halt:
        tell(f"{halt.message.strip().rstrip('.')}. {WILL_RESUME}")
        raise typer.Exit(INTERRUPTED if halt.kind == "interrupted" else INCOMPLETE)


def exit_if_blocked(report: StudyReport) -> None:
    if report.blocked_words:
        tell(f"Incomplete: {report.blocked_words}")
        raise typer.Exit(INCOMPLETE)


def exit_to_resume(what_is_missing: str) -> NoReturn:
    tell(f"Incomplete: {what_is_missing}. {WILL_RESUME}")
    raise typer.Exit(INCOMPLETE)
