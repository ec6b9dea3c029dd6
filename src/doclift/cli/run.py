from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import new_app
from doclift.cli.cluster import Ray, executor
from doclift.cli.gate import FailOn, Junit, conditions_of, exit_unless_passed
from doclift.cli.options import (
    ExperimentPath,
    Holdout,
    PaidOptions,
    RetryBlocked,
    run_by_name,
    with_paid_options,
)
from doclift.cli.output import tell
from doclift.cli.results import check_targets, write_target
from doclift.cli.spending import carry_out, exit_if_blocked, exit_if_halted, print_result
from doclift.errors import InputError
from doclift.records.run import Run
from doclift.report.numbers import dollars
from doclift.runner.forecast import forecast
from doclift.runner.planning import plan_comparison
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.compare.study import CompareStudy
from doclift.wording import count

app = new_app()


@app.command()
@with_paid_options
def run(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    holdout: Holdout = False,
    pilot: Annotated[bool, typer.Option("--pilot", help="Run only a few trials, to learn the cost.")] = False,
    extend: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Add new tasks, arms or repeats to this run.", callback=run_by_name),
    ] = None,
    retry_blocked: RetryBlocked = False,
    ray: Ray = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Compare your instructions with those at git revision REV."),
    ] = None,
    config_from: Annotated[
        str | None,
        typer.Option(metavar="REV", help="For pull requests: take the experiment and its tasks from REV."),
    ] = None,
    fail_on: FailOn = None,
    junit: Junit = None,
    *,
    paid: PaidOptions,
) -> None:
    """Run or resume an experiment, and say whether the instructions help."""
    if extend and paid.out:
        raise InputError("--extend names the run folder already", "Leave out --out.")
    check_targets(path, junit, paid.markdown)
    conditions = conditions_of(fail_on, junit)
    into = replace(paid, out=extend or paid.out)
    with ExitStack() as stack:
        if against is None and config_from is None:
            prepared = stack.enter_context(prepare(load_experiment(path), tell, into.private))
            pending = plan_comparison(prepared, holdout=holdout)
        else:
            from doclift.cli.change import open_change

            change = stack.enter_context(open_change(path, against, config_from, junit, into))
            prepared = stack.enter_context(prepare(change.experiment, tell, [*change.private, *into.private]))
            pending = change.amend(plan_comparison(prepared, holdout=holdout))
        study = CompareStudy(
            prepared,
            pending,
            extend=extend,
            pilot=pilot,
            retry_blocked=retry_blocked,
            conditions=conditions,
            out=paid.out,
        )
        execute = stack.enter_context(executor(ray, prepared))
        result = carry_out(study, into, execute)
    print_result(result, paid.as_json, paid.markdown)
    write_target(junit, result.report.junit)
    exit_if_halted(result.halt)
    if pilot:
        _tell_cost_of_the_rest(result.run)
    exit_if_blocked(result.report)
    if conditions:
        exit_unless_passed(result.report)


def _tell_cost_of_the_rest(run: Run) -> None:
    rest = forecast(run.plan, run)
    tell(
        f"The pilot is done. The other {count(rest.left, 'trial')} will likely cost: "
        f"{dollars(rest.likely_usd)}. Leave out --pilot to run them."
    )
