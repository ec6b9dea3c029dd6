from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from doclift.authoring.evals.importing import EvalImport, import_evals
from doclift.cli.app import new_app
from doclift.cli.options import ExperimentOption, JudgeName
from doclift.cli.output import FINDINGS, JsonFlag, show_all, show_json
from doclift.records.plan import FORMAT
from doclift.spec.load import DEFAULT_EXPERIMENT, load_experiment
from doclift.wording import count

app = new_app()


@app.command("import")
def import_(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="EVALS",
            help="An evals.json, a case of `claude plugin eval`, or a folder of them.",
            show_default=False,
        ),
    ],
    experiment: ExperimentOption = DEFAULT_EXPERIMENT,
    judge: JudgeName = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn evals into tasks. Exits with 1 if no task is written."""
    done = import_evals(load_experiment(experiment, need_tasks=False), path, judge)
    if as_json:
        show_json(_document(done))
    else:
        show_all(_sentences(done))
    if not done.written:
        raise typer.Exit(FINDINGS)


def _document(done: EvalImport) -> dict[str, Any]:
    evals = []
    for case in done.cases:
        task = None if case.left_out else str(done.folder / case.name)
        about = {"name": case.name, "source": str(case.source), "task": task}
        evals.append(about | {"left_out": case.left_out, "not_carried": case.not_carried})
    return {"format": FORMAT, "evals": evals, "notes": done.notes}


def _sentences(done: EvalImport) -> Iterator[str]:
    for case in done.cases:
        if case.left_out:
            yield f"Left out {case.name}: {case.left_out}."
        else:
            yield f"Wrote {case.name}, with {count(len(case.checks), 'check')}."
        yield from (f"  Not carried over: {what}." for what in case.not_carried)
    yield from done.notes
    yield f"Wrote {count(len(done.written), 'task')} of {count(len(done.cases), 'eval')} to {done.folder}."
