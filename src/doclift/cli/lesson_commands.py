"""What `lessons census`, `lessons delivery` and `draft` share."""

from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import INCOMPLETE
from doclift.cli.output import show_all, show_json, tell
from doclift.cli.report import leave_page
from doclift.cli.spending import exit_if_halted
from doclift.report.kinds import kind_of
from doclift.report.numbers import count, dollars
from doclift.runner.bench import Bench
from doclift.runner.inquiry import Inquiry

LessonsPath = Annotated[
    Path | None,
    typer.Argument(
        metavar="LESSONS", help="A lessons file or a census's run. By default the newest census."
    ),
]
ExperimentOption = Annotated[
    Path, typer.Option(metavar="EXP", help="The experiment file, for its agents, sandbox and budget.")
]
Agent = Annotated[
    str | None, typer.Option(metavar="NAME", help="An agent or judge. By default the first agent.")
]


def announce(bench: Bench, work: str) -> None:
    spec = bench.spec
    budget = "no budget" if spec.budget_usd is None else f"a budget of {dollars(spec.budget_usd)}"
    tell(f"{work}, at up to {dollars(spec.max_cost_usd)} an attempt, with {budget}.")


def conclude(inquiry: Inquiry, found: object, unanswered: int, as_json: bool) -> None:
    kind = kind_of(inquiry.run)
    if as_json:
        show_json(kind.json(found))
    else:
        show_all(kind.text(found))
    leave_page(inquiry.run, found)
    exit_if_halted(inquiry.halt)
    if unanswered:
        tell(f"Incomplete: {count(unanswered, 'question')} blocked. The same command will resume it.")
        raise typer.Exit(INCOMPLETE)
