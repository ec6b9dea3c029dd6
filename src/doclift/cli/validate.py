from typing import Annotated

import typer

from doclift.authoring.validate import validate_tasks
from doclift.authoring.validate.report import validation_json, validation_text
from doclift.cli.app import new_app
from doclift.cli.options import DEFAULT_JOBS, ExperimentPath
from doclift.cli.output import FINDINGS, JsonFlag, show, show_json, tell
from doclift.errors import InputError, suggest
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.wording import count

app = new_app()


@app.command()
def validate(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    task: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Check only this task.")] = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=512, metavar="N", help="Run N sandboxes at a time.")
    ] = DEFAULT_JOBS,
    as_json: JsonFlag = False,
) -> None:
    """Check that each task passes with its solution, and fails without. Exits with 1 if not."""
    experiment = load_experiment(path)
    for name in task or ():
        if name not in experiment.tasks:
            raise InputError(f'there is no task "{name}"', suggest(name, experiment.tasks), key="--task")
    chosen = [experiment.tasks[name] for name in dict.fromkeys(task or experiment.tasks)]
    with prepare(experiment, tell) as prepared:
        tell(f"Checking {count(len(chosen), 'task')}. Each runs its checks several times in every arm.")
        validations = validate_tasks(prepared, chosen, jobs)
    if as_json:
        show_json(validation_json(validations))
    else:
        show(validation_text(validations))
    if not all(validation.valid for validation in validations):
        raise typer.Exit(FINDINGS)
