from pathlib import Path
from typing import Annotated

import typer

from doclift.analysis.analyse import analyse_run
from doclift.cli.app import new_app
from doclift.cli.options import DEFAULT_JOBS, Jobs, OwnExperiment, RunPath, Wait, Yes
from doclift.cli.output import JsonFlag, show, show_all, show_json, tell
from doclift.cli.spending import confirm, correcting, exit_if_halted, exit_to_resume
from doclift.corrections.agreement import JudgedItem, ask_second_judge, blind_sheet, items_of, read_labels
from doclift.corrections.regrade.today import todays_experiment
from doclift.doctor.preflight import preflight_questions
from doclift.errors import InputError
from doclift.files import write_atomically
from doclift.records.halt import Halt
from doclift.records.judged import add_opinions
from doclift.records.run import Run
from doclift.report.judges import agreement_tables, judge_json
from doclift.report.terminal import draw
from doclift.runner.active_run import RunOptions
from doclift.runner.planning import check_price
from doclift.runner.prepared import prepare
from doclift.wording import count

app = new_app()


@app.command()
def agreement(
    path: RunPath,
    judge: Annotated[str | None, typer.Option(metavar="NAME", help="Ask this second judge.")] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the answers for a person to label.")
    ] = None,
    read: Annotated[Path | None, typer.Option(metavar="CSV", help="Read that person's labels.")] = None,
    rater: Annotated[str, typer.Option(metavar="NAME", help="Who gave the labels.")] = "person",
    experiment: OwnExperiment = None,
    jobs: Jobs = DEFAULT_JOBS,
    yes: Yes = False,
    wait: Wait = False,
    as_json: JsonFlag = False,
) -> None:
    """Compare a run's judges with a second judge or a person. No result changes."""
    if sum(option is not None for option in (judge, write, read)) > 1:
        raise InputError("--judge, --write and --read cannot be combined", "Use one at a time.")
    run = Run(path)
    items = items_of(run)
    halt = None
    missing = 0
    if write:
        _write_sheet(write, items, as_json)
        return
    with run.locked():
        if read:
            add_opinions(run, read_labels(read, items, rater))
        elif judge:
            halt, missing = _ask(run, items, judge, experiment, RunOptions(jobs=jobs, wait=wait), yes)
    _print(run, as_json)
    exit_if_halted(halt)
    if missing:
        exit_to_resume(f"{judge} gave no label for {count(missing, 'answer')}")


def _write_sheet(path: Path, items: dict[str, JudgedItem], as_json: bool) -> None:
    if path.exists():
        raise InputError("is there already, and may hold labels", "Name a new file.", file=path)
    write_atomically(path, blind_sheet(items))
    if as_json:
        show_json({"sheet": str(path), "answers": len(items)})
    else:
        show(f"Wrote {count(len(items), 'answer')} to {path}. Fill in `label`, and pass the file to --read.")


def _ask(
    run: Run,
    items: dict[str, JudgedItem],
    judge: str,
    experiment: Path | None,
    options: RunOptions,
    yes: bool,
) -> tuple[Halt | None, int]:
    if not (others := {id: item for id, item in items.items() if item.judge.by != judge}):
        raise InputError(
            f'"{judge}" gave these labels itself', "Declare another under [judges], and name that."
        )
    with prepare(todays_experiment(run, experiment), tell, [run.path]) as prepared:
        check_price(prepared, prepared.agent(judge))
        tell(f"{judge} will label {count(len(others), 'answer')}, within the run's budget.")
        preflight_questions(prepared, [judge])
        confirm(yes)
        with correcting(prepared, run, options, "answers") as active:
            given = ask_second_judge(active, others, judge)
    add_opinions(run, given)
    missing = len(others.keys() - {label.item for label in given.labels})
    return (active.halt if missing else None), missing


def _print(run: Run, as_json: bool) -> None:
    analysis = analyse_run(run)
    if as_json:
        show_json({"agreement": judge_json(analysis)["agreement"]})
    elif tables := agreement_tables(analysis):
        show_all(map(draw, tables))
    else:
        show("There is no second opinion yet. Get one with --judge NAME, or with --write CSV and --read CSV.")
