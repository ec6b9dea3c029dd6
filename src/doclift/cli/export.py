from pathlib import Path
from typing import Annotated

import typer

from doclift.authoring.export.atif import export_trajectories
from doclift.authoring.export.harbor import export_tasks
from doclift.cli.app import new_app
from doclift.cli.options import Holdout, run_by_name
from doclift.cli.output import FINDINGS, JsonFlag, show, show_json, tell
from doclift.errors import InputError
from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.wording import count

app = new_app()


@app.command()
def export(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="EXP|RUN",
            help="An experiment for --harbor, or a run for --atif.",
            show_default=False,
            callback=run_by_name,
        ),
    ] = DEFAULT_EXPERIMENT,
    harbor: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write a Harbor task for each arm and task.")
    ] = None,
    atif: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write an ATIF transcript for each trial.")
    ] = None,
    holdout: Holdout = False,
    as_json: JsonFlag = False,
) -> None:
    """Write files for other tools. Exits with 1 if there is nothing to write."""
    if harbor and not atif:
        if (path / "plan.json").exists():
            raise InputError("is a run folder", "Give --harbor the experiment file.", file=path)
        with prepare(load_experiment(path), tell) as prepared:
            exported = export_tasks(prepared, harbor, holdout=holdout)
    elif atif and not harbor:
        exported = export_trajectories(Run(path), atif)
    else:
        raise InputError("export writes one format", "Pass either --harbor FOLDER or --atif FOLDER.")
    if as_json:
        left_out = [{"name": name, "reason": reason} for name, reason in exported.left_out.items()]
        show_json({"format": FORMAT, "written": list(map(str, exported.written)), "left_out": left_out})
    else:
        for name, reason in exported.left_out.items():
            show(f"Left out {name}: {reason}.")
        noun = "Harbor task" if harbor else "ATIF file"
        show(f"Wrote {count(len(exported.written), noun)} to {harbor or atif}.")
    if not exported.written:
        raise typer.Exit(FINDINGS)
