from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import (
    AgentName,
    ExperimentOption,
    LessonsPath,
    PaidOptions,
    with_paid_options,
)
from doclift.cli.output import FINDINGS, tell
from doclift.cli.spending import carry_out, conclude
from doclift.errors import InputError
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.lessons.draft.candidates import rules_as_lessons
from doclift.studies.lessons.draft.study import DraftStudy, drafted_experiment
from doclift.studies.lessons.file import load_lessons

app = new_app()


@app.command()
@with_paid_options
def draft(
    path: LessonsPath = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Use this instruction file's rules instead of lessons."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="Stop at N valid tasks.")] = 10,
    name: Annotated[
        str,
        typer.Option("--name", metavar="NAME", help="Name the new experiment."),
    ] = "drafted",
    experiment: ExperimentOption = DEFAULT_EXPERIMENT,
    agent: AgentName = None,
    *,
    paid: PaidOptions,
) -> None:
    """Write tasks from lessons or rules. Exits with 1 if no task is valid."""
    if path and file:
        raise InputError("LESSONS and --file cannot be combined", "Use one of them.")
    loaded = load_experiment(experiment, need_tasks=False)
    lessons = rules_as_lessons(loaded, file) if file else load_lessons(path, loaded)
    target = drafted_experiment(loaded, name)
    private = [*(repo.root for repo in lessons.repos.values()), target.host_path(target.spec.tasks)]
    with prepare(loaded, tell, [*private, *paid.private]) as prepared:
        study = DraftStudy(prepared, target, lessons, agent, count, file)
        result = carry_out(study, paid)
    conclude(result, paid)
    drafting = result.report.drafting
    if not (drafting.with_outcome("kept") or drafting.with_outcome("already-a-task")):
        raise typer.Exit(FINDINGS)
