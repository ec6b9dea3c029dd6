from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import ExperimentPath
from doclift.cli.output import FINDINGS, JsonFlag, show, show_json, tell
from doclift.doctor import examine
from doclift.doctor.report import count_errors, doctor_json, doctor_text
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment

app = new_app()


@app.command()
def doctor(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    live: Annotated[
        bool,
        typer.Option("--live", help="Also send one tiny paid request for each agent."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # --live is consent enough
    as_json: JsonFlag = False,
) -> None:
    """Check the sandbox, the keys and the agents. Exits with 1 on an error."""
    findings = examine(load_experiment(path, need_tasks=False), tell, live=live)
    if as_json:
        show_json(doctor_json(findings))
    else:
        show(doctor_text(findings))
    if count_errors(findings):
        raise typer.Exit(FINDINGS)
