import sys
from typing import Annotated, Literal

import typer

from doclift.cli.app import new_app
from doclift.cli.options import Reason, RunPath
from doclift.cli.output import JsonFlag, err, show, tell
from doclift.cli.results import print_corrected
from doclift.corrections.override import (
    blind_failures,
    blind_view,
    excluding,
    excluding_trial,
    open_for_correction,
    overriding,
)
from doclift.errors import InputError
from doclift.records.results import find_result
from doclift.records.run import Run
from doclift.report.terminal import line

_ASK = "[k]eep as a failure, [p]ass, e[x]clude or [q]uit"
_CHOICES = {"k": "keep", "p": "pass", "x": "exclude", "q": "quit"}

app = new_app()


@app.command()
def override(
    path: RunPath,
    reason: Reason,
    name: Annotated[
        str | None,
        typer.Argument(metavar="TRIAL|TASK", help="A trial, or a task to leave out."),
    ] = None,
    outcome: Annotated[
        Literal["pass", "fail"] | None, typer.Option(metavar="pass|fail", help="The trial's right result.")
    ] = None,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave out the trial or task.")] = False,
    blind: Annotated[
        bool, typer.Option("--blind", help="Go through the failures without seeing their arms.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Correct a trial's result, or leave it out. The first result stays on record."""
    if sum((outcome is not None, exclude, blind)) != 1 or blind == (name is not None):
        fix = "Give one of: TRIAL --outcome pass|fail, TRIAL --exclude, TASK --exclude, or --blind alone."
        raise InputError("it is not clear what to correct", fix)
    with open_for_correction(path, reason) as run:
        if name is None:
            _walk(run, reason)
        else:
            run.add_deviation(
                overriding(find_result(run, name), outcome, reason)
                if outcome
                else excluding(run, name, reason)
            )
    print_corrected(run, as_json)


def _walk(run: Run, reason: str) -> None:
    """Each ruling is stored at once, so stopping loses none."""
    if not (sys.stdin.isatty() and err.is_terminal):
        raise InputError(
            "--blind asks about each failure, and there is no terminal", "Run it in one, or name a trial."
        )
    if not (failures := blind_failures(run)):
        tell("There is no failure to go through.")
    for number, result in enumerate(failures, 1):
        err.rule(f"Failure {number} of {len(failures)}")
        for title, text in blind_view(run, result).items():
            show(line(title, "bold"), err)
            tell((text or "(empty)") + "\n")
        if (choice := _choose()) == "quit":
            return
        if choice != "keep":
            why = typer.prompt("Reason", default=reason, err=True).strip() or reason
            run.add_deviation(
                overriding(result, "pass", why, blind=True)
                if choice == "pass"
                else excluding_trial(result, why, blind=True)
            )


def _choose() -> str:
    while True:
        typed = typer.prompt(_ASK, default="k", err=True).strip().lower()
        if (choice := _CHOICES.get(typed, typed)) in _CHOICES.values():
            return choice
