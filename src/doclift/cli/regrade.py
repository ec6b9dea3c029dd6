import typer

from doclift.authoring.validate import Validation
from doclift.authoring.validate.report import validation_json, validation_text
from doclift.cli.app import new_app
from doclift.cli.options import DEFAULT_JOBS, Jobs, OwnExperiment, Reason, RunPath, Wait, Yes
from doclift.cli.output import FINDINGS, JsonFlag, out, show_json, tell
from doclift.cli.results import print_corrected
from doclift.cli.spending import confirm, correcting, exit_if_halted, exit_to_resume
from doclift.corrections.override import open_for_correction
from doclift.corrections.regrade.regrading import Regrading, trials_with_work
from doclift.corrections.regrade.today import todays_experiment, with_todays_checks
from doclift.doctor.preflight import preflight_questions
from doclift.errors import InputError
from doclift.records.halt import Halt
from doclift.records.run import Run
from doclift.runner.active_run import RunOptions
from doclift.runner.prepared import prepare
from doclift.wording import count

app = new_app()


@app.command()
def regrade(
    path: RunPath,
    reason: Reason,
    experiment: OwnExperiment = None,
    jobs: Jobs = DEFAULT_JOBS,
    yes: Yes = False,
    wait: Wait = False,
    as_json: JsonFlag = False,
) -> None:
    """Grade a run again, with today's checks. No task runs again."""
    with open_for_correction(path, reason) as run:
        if not (trials := trials_with_work(run)):
            raise InputError("has no work to grade", "Finish it with `doclift run`.", file=path)
        repaired = with_todays_checks(
            run, todays_experiment(run, experiment), {trial.task for trial in trials}
        )
        with prepare(repaired, tell, [path]) as prepared:
            regrading = Regrading(prepared, run, trials)
            halt = _carry_out(regrading, run, reason, RunOptions(jobs=jobs, wait=wait), yes, as_json)
    if regrading.number:
        print_corrected(run, as_json)
    exit_if_halted(halt)
    if left := regrading.left():
        exit_to_resume(f"a check could not decide in {count(len(left), 'trial')}")


def _carry_out(
    regrading: Regrading, run: Run, reason: str, options: RunOptions, yes: bool, as_json: bool
) -> Halt | None:
    if not (left := regrading.left()):
        tell("These checks have graded every trial already.")
        return None
    if regrading.judges:
        tell(f"Judges will see {count(len(left), 'trial')}. A question that the run has paid for is free.")
        preflight_questions(regrading.prepared, sorted(regrading.judges))
        confirm(yes)
    with correcting(regrading.prepared, run, options, "graded") as active:
        if not regrading.number:
            validations = regrading.validate(active)
            if active.halt:
                return active.halt
            _exit_if_invalid(validations, as_json)
            regrading.record(reason)
        regrading.grade(active)
    return active.halt if regrading.left() else None


def _exit_if_invalid(validations: list[Validation], as_json: bool) -> None:
    if all(validation.valid for validation in validations):
        return
    if as_json:
        show_json(validation_json(validations))
    else:
        out.print(validation_text(validations), soft_wrap=True)
    tell("Nothing was graded again. Fix the checks, or exclude the task with `doclift override`.")
    raise typer.Exit(FINDINGS)
