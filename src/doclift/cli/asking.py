"""What the commands that put questions to an agent share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doclift.cli.output import tell
from doclift.cli.spending import confirm, interruptible, progress_display
from doclift.records.run import Run
from doclift.runner.bench import Bench
from doclift.runner.inquiry import Inquiry, has_open_questions
from doclift.runner.planning import Draft
from doclift.runner.runs import create_run, find_run, note_new_settings


@contextmanager
def open_inquiry(
    bench: Bench, draft: Draft, out: Path | None, *, jobs: int, yes: bool, noun: str = "questions"
) -> Iterator[Inquiry]:
    """Make or resume the run of a draft. Afterwards, show the result and `exit_if_halted(inquiry.halt)`."""
    earlier = find_run(draft.plan, out, has_open_questions)
    confirm(yes)
    run = earlier or create_run(draft, out)
    with run.locked():
        note_new_settings(run, draft.plan)
        tell(f"{'Resuming' if earlier else 'Running in'} {run.path}")
        with inquiry_in(bench, run, jobs, noun) as inquiry:
            yield inquiry
        inquiry.close()


@contextmanager
def inquiry_in(bench: Bench, run: Run, jobs: int, noun: str) -> Iterator[Inquiry]:
    """For a run whose lock the caller holds."""
    with progress_display(noun) as on_progress:
        inquiry = Inquiry(bench, run, jobs, on_progress)
        with interruptible(inquiry.finish_up, inquiry.abort):
            yield inquiry
