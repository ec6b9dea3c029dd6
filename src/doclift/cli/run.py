from pathlib import Path
from typing import Annotated

import typer

from doclift.cli.app import INCOMPLETE, new_app
from doclift.cli.options import DEFAULT_JOBS, ExperimentPath, Holdout, Jobs, Out, Wait, Yes
from doclift.cli.output import JsonFlag, err, show_all, tell
from doclift.cli.report import print_analysis
from doclift.cli.spending import confirm, drive, exit_if_halted
from doclift.errors import InputError
from doclift.report.numbers import count, dollars
from doclift.report.plan import plan_text
from doclift.runner.bench import open_bench
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.analysis import Analysis, analyse_run
from doclift.studies.forecast import forecast
from doclift.studies.sitting import Sitting

app = new_app()


@app.command()
def run(
    path: ExperimentPath = DEFAULT_EXPERIMENT,
    out: Out = None,
    jobs: Jobs = DEFAULT_JOBS,
    yes: Yes = False,
    holdout: Holdout = False,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Run only the first few blocks, to learn the cost.")
    ] = False,
    extend: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Add the new tasks, arms or repeats to this run.")
    ] = None,
    retry_blocked: Annotated[
        bool, typer.Option("--retry-blocked", help="Try blocked trials again, on the record.")
    ] = False,
    wait: Wait = False,
    as_json: JsonFlag = False,
) -> None:
    """Run an experiment, or resume it, and give the verdict."""
    if extend and out:
        raise InputError("--extend names the run folder already", "Leave out --out.")
    with open_bench(load_experiment(path), tell, [folder for folder in (out, extend) if folder]) as bench:
        sitting = Sitting(
            bench,
            out=extend or out,
            extend=bool(extend),
            holdout=holdout,
            pilot=pilot,
            retry_blocked=retry_blocked,
        )
        show_all(plan_text(sitting.plan, forecast(sitting.plan, sitting.earlier)), err)
        if sitting.spends:
            sitting.preflight()
            confirm(yes)
        with sitting.open() as (trials, scheduler):
            tell(f"{'Resuming' if sitting.earlier else 'Running in'} {trials.run.path}")
            halt = drive(trials, scheduler, jobs, wait=wait)
    analysis = analyse_run(trials.run)
    tell("")
    print_analysis(analysis, as_json)
    exit_if_halted(halt)
    if pilot:
        rest = forecast(trials.run.plan, trials.run)
        tell(
            f"The pilot is done. The other {count(rest.left, 'trial')} will likely cost: "
            f"{dollars(rest.likely_usd)}. Leave out --pilot to run them."
        )
    _exit_if_blocked(analysis)


def _exit_if_blocked(analysis: Analysis) -> None:
    blocked = [result for result in analysis.results if result.outcome == "blocked"]
    if not blocked:
        return
    if all(result.reason == "check-blocked" for result in blocked):
        advice = "The same command will try their checks again; `doclift show` says what stopped them."
    else:
        advice = "The same command will not resume them: mend the cause, then add --retry-blocked."
    tell(f"Incomplete: {count(len(blocked), 'trial')} blocked. {advice}")
    raise typer.Exit(INCOMPLETE)
