import gc
from pathlib import Path
from typing import Annotated

import typer

from doclift.analysis.analyse import analyse_run
from doclift.analysis.conditions import rule_on
from doclift.analysis.design import Analysis
from doclift.analysis.scorecard import analyse_scorecard
from doclift.analysis.since import since
from doclift.cli.app import new_app
from doclift.cli.gate import FailOn, Junit, conditions_of, exit_unless_passed
from doclift.cli.options import Markdown, run_by_name
from doclift.cli.output import JsonFlag, tell
from doclift.cli.results import check_targets, print_report, write_target
from doclift.errors import InputError
from doclift.records.run import Run
from doclift.records.run_folders import required_runs, short_path
from doclift.studies.compare.report import ComparisonReport
from doclift.studies.kinds import read_report

app = new_app()


@app.command()
def report(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="RUN|CSV",
            help="A run, or a table of results. Default: the newest run.",
            callback=run_by_name,
        ),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a web page.")] = None,
    markdown: Markdown = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a table of all trials.")] = None,
    control: Annotated[str | None, typer.Option(metavar="ARM", help="Compare with this arm.")] = None,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="CHECK", help="Compare by this check, or by cost, time, tokens or steps."),
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Count only tasks with this tag.")
    ] = None,
    old: Annotated[
        Path | None,
        typer.Option(
            "--since", metavar="RUN", help="Show what changed since that run.", callback=run_by_name
        ),
    ] = None,
    fail_on: FailOn = None,
    junit: Junit = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what a run found. With another control, outcome or tag, the result is only a hint."""
    gc.set_threshold(100_000)  # a large run's records all stay alive, so looking for garbage only costs time
    conditions = conditions_of(fail_on, junit)
    path = path or _newest_run()
    if not path.exists():
        raise InputError("there is no such run or file", "`doclift runs` lists the runs.", file=path)
    check_targets(path, html, markdown, csv, junit)
    if path.is_dir() and (run := Run(path)).plan.kind != "compare":
        found = read_report(run)
        unfit: dict[str, object] = {"csv": csv, "control": control, "outcome": outcome, "tag": tag}
        _refuse(path, f"a run of {run.plan.kind}", unfit | {"since": old, "fail-on": fail_on, "junit": junit})
        write_target(html, found.html)
        write_target(markdown, found.markdown)
        print_report(found, as_json)
        return
    if path.is_dir():
        analysis = analyse_run(Run(path), control=control, outcome=outcome, tag=tag)
    else:
        _refuse(path, "a scorecard", {"tag": tag, "since": old})
        analysis = analyse_scorecard(path, control, outcome)
    changes = since(_earlier(old, control, outcome, tag), analysis) if old else None
    made = ComparisonReport(analysis, path.resolve().name, list(rule_on(analysis, conditions)), changes)
    for target, render in (
        (html, made.html),
        (markdown, made.markdown),
        (csv, made.csv),
        (junit, made.junit),
    ):
        write_target(target, render)
    print_report(made, as_json)
    if conditions:
        exit_unless_passed(made)


def _newest_run() -> Path:
    path = short_path(required_runs()[0])
    tell(f"This is the newest run: {path}")
    return path


def _earlier(path: Path, control: str | None, outcome: str | None, tag: str | None) -> Analysis:
    if (run := Run(path)).plan.kind != "compare":
        raise InputError(f"is a run of {run.plan.kind}", "Name a run that compares arms.", file=path)
    return analyse_run(run, control=control, outcome=outcome, tag=tag)


def _refuse(path: Path, what: str, flags: dict[str, object]) -> None:
    if given := next((name for name, value in flags.items() if value), None):
        raise InputError(f"is {what}, which --{given} does not go with", f"Leave out --{given}.", file=path)
