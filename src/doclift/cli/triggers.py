from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import INCOMPLETE, new_app
from doclift.cli.options import (
    AgentName,
    ExperimentPath,
    PaidOptions,
    RetryBlocked,
    with_paid_options,
)
from doclift.cli.output import FINDINGS, tell
from doclift.cli.spending import carry_out, conclude
from doclift.errors import InputError
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.spec.triggers import TRIGGERS_FILE
from doclift.studies.triggers.conditions import parse_trigger_conditions
from doclift.studies.triggers.findings import TriggerFindings
from doclift.studies.triggers.planning import STEPS, TriggerOptions
from doclift.studies.triggers.study import TriggerStudy
from doclift.studies.triggers.words import ruling_sentence

app = new_app()


@app.command()
@with_paid_options
def triggers(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    skill: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Test only this skill.")] = None,
    cases: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The test requests, as JSON or TOML. Default: triggers.toml, which a model fills.",
        ),
    ] = None,
    draft_only: Annotated[
        bool, typer.Option("--draft-only", help="Only write the test requests, for you to read.")
    ] = False,
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Also test new descriptions, and write a patch.")
    ] = False,
    steps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"End a trial after N model calls. Default: {STEPS}"),
    ] = None,
    agent: AgentName = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Exit with 1 on missed:0.2 or misused:0.1."),
    ] = None,
    retry_blocked: RetryBlocked = False,
    *,
    paid: PaidOptions,
) -> None:
    """Test whether each skill is used at the right time. Exits with 1 if agents see no skill."""
    conditions = parse_trigger_conditions(fail_on or [])
    if draft_only and (cases or rewrite or conditions):
        raise InputError("--draft-only runs no trial", "Leave out --cases, --rewrite and --fail-on.")
    options = TriggerOptions(skill or (), cases, steps, agent, rewrite, draft_only, retry_blocked)
    private = [place for place in (paid.out, cases) if place]
    experiment = load_experiment(path, need_tasks=False)
    with prepare(experiment, tell, [*private, experiment.path.with_name(TRIGGERS_FILE)]) as prepared:
        study = TriggerStudy(prepared, options, paid.out, conditions)
        result = carry_out(study, paid)
    conclude(result, paid)
    findings = result.report.findings
    _exit_unless_passed(findings)
    if not findings.measurement.survey.usable:
        raise typer.Exit(FINDINGS)
    if draft_only:
        tell(f"Read {study.requests_file}, edit it, and leave out --draft-only to run the trials.")


def _exit_unless_passed(findings: TriggerFindings) -> None:
    for status, code in (("failed", FINDINGS), ("undecided", INCOMPLETE)):
        if rulings := [ruling for ruling in findings.rulings if ruling.status == status]:
            for ruling in rulings:
                tell(ruling_sentence(ruling))
            raise typer.Exit(code)
