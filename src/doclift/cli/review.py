import math
from pathlib import Path
from typing import Annotated

import typer

from doclift.authoring.init.start import find_or_start
from doclift.authoring.mine import mining
from doclift.authoring.mine.report import mining_advice
from doclift.cli.app import new_app
from doclift.cli.options import (
    AgentName,
    AnyFolder,
    Logs,
    PaidOptions,
    Pins,
    with_paid_options,
)
from doclift.cli.output import tell
from doclift.cli.results import check_targets
from doclift.cli.spending import carry_out, exit_if_halted, print_result, require_a_way_to_ask
from doclift.errors import InputError
from doclift.instructions.checkout import open_checkout
from doclift.observe import ObserveOptions
from doclift.runner.planning import check_price
from doclift.runner.prepared import prepare
from doclift.runner.study import StudyResult
from doclift.spec.load import DEFAULT_EXPERIMENT, LoadedExperiment, load_experiment
from doclift.spec.proved import PROVED
from doclift.spec.rules import DEFAULT_RULES, load_rules
from doclift.studies.review.applying import apply_review
from doclift.studies.review.experiment import for_review
from doclift.studies.review.free import review_for_free
from doclift.studies.review.report import ReviewReport, read_report
from doclift.studies.review.result import ReviewOptions
from doclift.studies.review.study import ReviewStudy
from doclift.studies.review.survey import Survey
from doclift.wording import some

app = new_app()


@app.command()
@with_paid_options
def review(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="EXP", help="An experiment or a repository. Default: this repository."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="Spend at most this. Default: the experiment's budget."),
    ] = None,
    free: Annotated[
        bool, typer.Option("--free", help="Ask no model. Use lint, your logs and earlier reviews.")
    ] = False,
    lean: Annotated[bool, typer.Option("--lean", help="Also cut text that a model judged needless.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Make the edits in your files.")] = False,
    pin: Pins = None,
    logs: Logs = None,
    any_folder: AnyFolder = False,
    agent: AgentName = None,
    *,
    paid: PaidOptions,
) -> None:
    """Say which rules to keep, cut or rewrite, and why. Write the edits as a patch."""
    if budget is not None and not math.isfinite(budget):
        raise InputError("is no amount", "Give a number of dollars, such as 50.", key="--budget")
    options = ReviewOptions(free=free, lean=lean, pin="\n".join(sorted(pin or ())))
    logs_options = ObserveOptions(logs or (), any_folder)
    file = _experiment_file(path)
    check_targets(file, paid.markdown)
    experiment = load_experiment(file, need_tasks=False) if file.exists() else None
    survey = _survey(file, experiment, pin or [], logs_options)
    if free:
        run = review_for_free(survey, file, experiment.spec if experiment else None, options, paid.out)
        result = StudyResult(run, read_report(run), None)
    else:
        if experiment is None:
            file = find_or_start(str(survey.checkout.tree.root), tell)
            experiment = load_experiment(file, need_tasks=False)
            survey = _survey(file, experiment, pin or [], logs_options)
        if not experiment.tasks and _has_no_history(experiment, survey, paid.out):
            require_a_way_to_ask(paid.yes)
            experiment = _with_mined_tasks(experiment, budget, paid.jobs)
        result = _with_trials(for_review(experiment, budget), survey, options, agent, paid)
    print_result(result, paid.as_json, paid.markdown)
    exit_if_halted(result.halt)
    if apply:
        root = survey.checkout.tree.root
        edited = apply_review(result.run, root, experiment.rules_path if experiment else root / DEFAULT_RULES)
        tell(f"Edited {some(edited)}." if edited else "There was nothing to edit.")


def _experiment_file(path: Path | None) -> Path:
    """The experiment that is meant. In a repository it need not exist yet."""
    if path and not path.is_dir():
        if not path.exists() and path != DEFAULT_EXPERIMENT:
            raise InputError("there is no such experiment or folder", "Check the path.", file=path)
        return path
    folder = path or Path()
    for candidate in (folder / DEFAULT_EXPERIMENT, folder / DEFAULT_EXPERIMENT.name):
        if candidate.exists() and (path or candidate == DEFAULT_EXPERIMENT):
            return candidate
    return open_checkout(str(folder)).tree.root / DEFAULT_EXPERIMENT


def _survey(file: Path, experiment: LoadedExperiment | None, pins: list[str], logs: ObserveOptions) -> Survey:
    if experiment:
        checkout = open_checkout(str(experiment.own_repo().root))
        return Survey(checkout, experiment.spec.agents, experiment.rules, pins, logs)
    checkout = open_checkout(str(file.parent.parent))
    return Survey(checkout, {}, load_rules(checkout.tree.root / DEFAULT_RULES), pins, logs)


def _has_no_history(experiment: LoadedExperiment, survey: Survey, out: Path | None) -> bool:
    """Whether no review has run here. One that found no task to mine does not wait for that again."""
    if (survey.checkout.tree.root / PROVED).exists() or (out and (out / "plan.json").exists()):
        return False
    return not any(experiment.host_path("runs").glob("*/inputs/experiment.toml"))


def _with_mined_tasks(experiment: LoadedExperiment, budget: float | None, jobs: int) -> LoadedExperiment:
    with prepare(for_review(experiment, budget), tell) as prepared:
        for name in prepared.spec.agents:  # a missing program, key or price is refused before the long wait
            check_price(prepared, prepared.agent(name))
        tell("Looking for tasks in the history. This is free, and may take some minutes.")
        try:
            mined = mining.mine(prepared, count=mining.DEFAULT_COUNT, jobs=jobs)
        except InputError as error:
            tell(f"No task could be mined: {error}\nThe review goes on with probes.")
            return experiment
    if mined.stopped == "interrupted":
        raise KeyboardInterrupt
    if not mined.tasks:
        tell(f"{mining_advice(mined)}\nThe review goes on with probes.")
    return load_experiment(experiment.path, need_tasks=False)


def _with_trials(
    experiment: LoadedExperiment,
    survey: Survey,
    options: ReviewOptions,
    agent: str | None,
    paid: PaidOptions,
) -> StudyResult[ReviewReport]:
    with prepare(experiment, tell, paid.private) as prepared:
        study = ReviewStudy(prepared, survey, options, agent or next(iter(experiment.spec.agents)))
        return carry_out(study, paid)
