from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.output import JsonFlag, show_all, show_json, tell
from doclift.cli.trial_list import trial_list_json, trial_list_text
from doclift.errors import InputError
from doclift.records.results import find_result, read_results
from doclift.records.run import Run
from doclift.records.run_folders import is_run, named_run, required_runs, short_path
from doclift.report.trial import trial_document, trial_text

app = new_app()


@app.command()
def show(
    first: Annotated[
        str | None,
        typer.Argument(metavar="RUN", help="A run's name or folder. Default: the newest with trials."),
    ] = None,
    second: Annotated[
        str | None, typer.Argument(metavar="TRIAL", help="A trial's name, or a part of it.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten the steps.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what the agent did in one trial. Without TRIAL, list the trials."""
    if first is not None and (second is not None or _means_a_run(first)):
        run = Run(named_run(Path(first)))
        trial = second
    else:
        run = _newest_with_trials()
        trial = first
    if trial is None:
        _list_trials(run, as_json)
        return
    result = find_result(run, trial)
    if as_json:
        show_json(trial_document(run, result))
    else:
        show_all(trial_text(run, result, full=full))


def _means_a_run(word: str) -> bool:
    """Whether a lone argument is a run. A task may have the name of a folder, but has no "/" in it."""
    return "/" in word or is_run(named_run(Path(word)))


def _newest_with_trials() -> Run:
    folders = required_runs()
    for folder in folders:
        if (folder / "trials").is_dir():
            which = "the newest run" if folder == folders[0] else "the newest run that has trials"
            tell(f"This is {which}: {short_path(folder)}")
            return Run(short_path(folder))
    fix = "`doclift report` shows the newest run. `doclift review` and `doclift run` make trials."
    raise InputError("no run has a trial yet", fix, file=short_path(folders[0].parent))


def _list_trials(run: Run, as_json: bool) -> None:
    results = read_results(run, live=run.is_active())
    if as_json:
        show_json(trial_list_json(run, results))
    else:
        show_all(trial_list_text(run, results))
