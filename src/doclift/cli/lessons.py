from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.options import (
    AgentName,
    ExperimentOption,
    JudgeName,
    LessonsPath,
    PaidOptions,
    with_paid_options,
)
from doclift.cli.output import tell
from doclift.cli.spending import carry_out, conclude
from doclift.git import Repo, open_repo
from doclift.git.repo import is_url
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, LoadedExperiment, load_experiment
from doclift.studies.lessons.census.study import CensusStudy
from doclift.studies.lessons.delivery.study import DeliveryStudy
from doclift.studies.lessons.file import load_lessons, own_repo

app = new_app(
    help="Find the lessons that your team wrote down, and see if agents get them.", no_args_is_help=True
)


@app.command()
@with_paid_options
def census(
    repos: Annotated[
        list[str] | None,
        typer.Argument(metavar="REPO", help="Folders or git URLs. Default: the experiment's repository."),
    ] = None,
    docs: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Also read this folder."),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Also read these files. !GLOB leaves files out."),
    ] = None,
    days: Annotated[int, typer.Option(min=0, metavar="N", help="Read N days of bug fixes.")] = 120,
    sample: Annotated[int, typer.Option(min=1, metavar="N", help="Pick N lessons for you to check.")] = 20,
    experiment: ExperimentOption = DEFAULT_EXPERIMENT,
    agent: AgentName = None,
    *,
    paid: PaidOptions,
) -> None:
    """List the lessons that your team wrote down. Count those that agents would see."""
    loaded = load_experiment(experiment, need_tasks=False)
    opened = dict(_named(loaded, where) for where in repos or [str(own_repo(loaded).root)])
    private = [repo.root for repo in opened.values()] + paid.private
    with prepare(loaded, tell, private) as prepared:
        study = CensusStudy(
            prepared, opened, agent, days=days, include=include or (), outside=docs or (), sample_size=sample
        )
        result = carry_out(study, paid)
    conclude(result, paid)


def _named(experiment: LoadedExperiment, where: str) -> tuple[str | None, Repo]:
    """A repository, and what a lessons file calls it."""
    repo = open_repo(where)
    if repo == experiment.repo:
        return None, repo
    return (where if is_url(where) else str(repo.root)), repo


@app.command()
@with_paid_options
def delivery(
    path: LessonsPath = None,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Test only this source: rules, context or your own."),
    ] = None,
    experiment: ExperimentOption = DEFAULT_EXPERIMENT,
    judge: JudgeName = None,
    *,
    paid: PaidOptions,
) -> None:
    """Test whether each lesson reaches agents. A judge reads the text that they get."""
    loaded = load_experiment(experiment, need_tasks=False)
    lessons = load_lessons(path, loaded)
    with prepare(loaded, tell, paid.private) as prepared:
        study = DeliveryStudy(prepared, lessons, source or (), judge)
        with study.open_sources():
            result = carry_out(study, paid)
    conclude(result, paid)
