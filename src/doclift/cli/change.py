"""What `run --against` and `run --config-from` do before the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from doclift.analysis.design import Analysis, Design
from doclift.cli.options import PaidOptions
from doclift.cli.output import show, show_json, tell
from doclift.cli.results import write_target
from doclift.gate.experiment import BEFORE, GateExperiment, open_gate_experiment
from doclift.records.spend import Spend
from doclift.report.data import json_report
from doclift.report.junit import junit_skipped
from doclift.runner.runs import listed


@contextmanager
def open_change(
    path: Path,
    against: str | None,
    config_from: str | None,
    junit: Path | None,
    paid: PaidOptions,
) -> Iterator[GateExperiment]:
    """The experiment that tests a change. Exits with status 0 if no instruction has changed."""
    with open_gate_experiment(path, against, config_from, paid.out, junit) as change:
        if change.left_out:
            names = listed(change.left_out)
            tell(f"Left out, as no instruction file points to them and no arm edits them: {names}.")
        if change.absent:
            tell(
                f"The new instructions name files that some tasks' bases lack: {listed(change.absent)}. "
                "Only instructions and pages are brought in, so such a task may fail for that alone."
            )
        if change.differing:
            tell(f"The arms differ in: {listed(change.differing)}.")
        if change.is_unchanged:
            _say_unchanged(change, junit, paid)
            raise typer.Exit
        yield change


def _say_unchanged(change: GateExperiment, junit: Path | None, paid: PaidOptions) -> None:
    said = f"The instructions are the same as at {change.against:.12}, so nothing was run."
    write_target(junit, lambda: junit_skipped(said))
    write_target(paid.markdown, lambda: f"{said}\n")
    if paid.as_json:
        show_json(json_report(Analysis(Design(BEFORE, ()), [], [], [], Spend(0))))
        tell(said)
    else:
        show(said)
