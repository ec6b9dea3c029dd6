"""What `run` and `report` share when they are a gate."""

from pathlib import Path
from typing import Annotated

import typer

from doclift.analysis.conditions import Condition, parse_conditions
from doclift.cli.app import INCOMPLETE
from doclift.cli.output import FINDINGS, tell
from doclift.report.junit import ruling_words
from doclift.studies.compare.report import ComparisonReport

FailOn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION",
        help="Exit with 1 on harms, task-harmed, worse-than:0.1 or cost:1.2.",
    ),
]
Junit = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a JUnit report. Without --fail-on, it fails on harms."),
]


def conditions_of(fail_on: list[str] | None, junit: Path | None) -> list[Condition]:
    return parse_conditions(fail_on or []) or ([Condition("harms")] if junit or fail_on else [])


def exit_unless_passed(report: ComparisonReport) -> None:
    """Incomplete is never green."""
    if not report.analysis.complete:
        tell("Incomplete: trials are missing, so the gate cannot pass. `doclift run` resumes a run.")
        raise typer.Exit(INCOMPLETE)
    for status, code in (("failed", FINDINGS), ("undecided", INCOMPLETE)):
        if ruling := next((ruling for ruling in report.rulings if ruling.status == status), None):
            said = f"{ruling.condition} for {ruling.comparison.agent}: {ruling_words(ruling)}"
            undecided = f"The gate is undecided on {said}. The same command will not change that."
            tell(f"The gate failed on {said}." if status == "failed" else undecided)
            raise typer.Exit(code)
    if not report.rulings:
        tell("The gate is undecided, as nothing was compared. The same command will not change that.")
        raise typer.Exit(INCOMPLETE)
