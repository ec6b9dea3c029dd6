from doclift.cli.app import new_app
from doclift.cli.options import ExperimentPath, Holdout
from doclift.cli.output import JsonFlag, show_all, show_json, tell
from doclift.runner.prepared import prepare
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.studies.compare.plan_report import foretell, plan_json, plan_text

app = new_app()


@app.command()
def plan(
    path: ExperimentPath = DEFAULT_EXPERIMENT, holdout: Holdout = False, as_json: JsonFlag = False
) -> None:
    """Show the trials, their likely cost, and the smallest difference that they can find."""
    with prepare(load_experiment(path), tell) as prepared:
        planned, expected = foretell(prepared, holdout=holdout)
    if as_json:
        show_json(plan_json(planned, expected))
    else:
        show_all(plan_text(planned, expected))
