from typing import Annotated, Literal

import typer

from doclift.cli.app import new_app
from doclift.cli.cluster import Ray, executor
from doclift.cli.options import (
    ExperimentPath,
    PaidOptions,
    Pins,
    RetryBlocked,
    with_paid_options,
)
from doclift.cli.output import tell
from doclift.cli.spending import carry_out, conclude
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.prune.study import PruneStudy
from doclift.studies.prune.survey import PruneOptions

app = new_app()


@app.command()
@with_paid_options
def prune(
    file: Annotated[
        str, typer.Option(metavar="PATH", help="The instruction file, from the repository's root.")
    ],
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    arm: Annotated[
        str | None,
        typer.Option(
            "--arm", metavar="ARM", help="The arm with that file. Default: the first besides the control."
        ),
    ] = None,
    by: Annotated[
        Literal["rule", "section"],
        typer.Option(metavar="rule|section", help="Test each rule, or each section."),
    ] = "rule",
    pin: Pins = None,
    retry_blocked: RetryBlocked = False,
    ray: Ray = None,
    *,
    paid: PaidOptions,
) -> None:
    """Find the rules that help or harm. Write a patch that removes the harmful ones."""
    with prepare(load_experiment(path), tell, paid.private) as prepared:
        study = PruneStudy(prepared, PruneOptions(file, arm, by, pin or ()), retry_blocked=retry_blocked)
        with executor(ray, prepared) as execute:
            result = carry_out(study, paid, execute)
    conclude(result, paid)
