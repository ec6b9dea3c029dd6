"""What became of each candidate for a task, as text, Markdown, JSON and a page."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.report.base import blocked_words
from doclift.report.outline import OutlineReport, outline_page
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, paragraph, tally
from doclift.report.table import Table
from doclift.studies.lessons.draft.candidates import Drafting, DraftOutcome, read_drafting
from doclift.wording import count

_OUTCOMES = {
    "kept": "made into a task",
    "already-a-task": "already a task",
    "shown-by-code": "plain from the code alone",
    "untestable": "beyond any automatic test",
    "invalid": "dropped for a faulty task",
    "blocked": "without a usable reply",
    "pending": "not tried yet",
    "unneeded": "not needed",
}


def drafting_json(drafting: Drafting) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "run": str(drafting.run.path),
        **spend_json(drafting.spend),
        "experiment": _experiment(drafting),
        "counts": _counts(drafting),
        "candidates": [candidate.model_dump() for candidate in drafting.candidates],
    }


def _counts(drafting: Drafting) -> dict[str, int]:
    return {outcome: len(drafting.with_outcome(outcome)) for outcome in get_args(DraftOutcome)}


def _experiment(drafting: Drafting) -> str | None:
    plan = drafting.run.plan
    has_tasks = drafting.with_outcome("kept") or drafting.with_outcome("already-a-task")
    return str(Path(plan.source).with_name(f"{drafting.options.name}.toml")) if has_tasks else None


def _advice(drafting: Drafting) -> str:
    experiment = _experiment(drafting)
    if not experiment:
        return ""
    return f"A model wrote these tasks. Read their prompts and checks, then run {Path(experiment).name}."


@dataclass(frozen=True)
class DraftReport(OutlineReport):
    drafting: Drafting

    @property
    def is_complete(self) -> bool:
        return self.drafting.has_enough or not any(one.is_open for one in self.drafting.candidates)

    @property
    def blocked_words(self) -> str | None:
        blocked = 0 if self.drafting.has_enough else len(self.drafting.with_outcome("blocked"))
        return blocked_words(blocked, "question")

    def summary(self) -> Summary:
        drafting = self.drafting
        lessons = count(len(drafting.candidates), "rule" if drafting.options.file else "lesson")
        origin = drafting.options.file or "the team"
        tested = (
            f"A model ({drafting.options.agent}) was asked to write tasks from {lessons} of {origin}. "
            "An agent should pass such a task only if it does what the text says."
        )
        sure = "A model judged what can be tested, and it can be wrong."
        if drafting.with_outcome("kept"):
            sure += (
                " doclift ran each new task's checks on the model's own solutions. "
                "Whether the text helps an agent is not measured yet."
            )
        found = f"{lessons}: {tally(_counts(drafting), _OUTCOMES)}."
        advice = paragraph(None if self.is_complete else FINISH_THE_RUN, _advice(drafting))
        advice = advice or "There is no task to run. Read why below, or write a task by hand."
        return Summary("Tasks written by a model", tested, found, sure, advice)

    def local_words(self) -> Iterator[str]:
        if experiment := _experiment(self.drafting):
            yield f"To run it:\n  {shlex.join(['doclift', 'run', experiment])}"
            if file := self.drafting.options.file:
                command = shlex.join(["doclift", "prune", experiment, "--arm", "baseline", "--file", file])
                yield f"For a verdict on each rule:\n  {command}"

    def details(self) -> Iterator[str | Table]:
        rows = []
        for candidate in self.drafting.candidates:
            if candidate.outcome not in ("pending", "unneeded"):
                rows.append([candidate.name, _OUTCOMES[candidate.outcome], candidate.reason])
        yield Table("In the order tried", ["name", "result", "why"], rows)
        yield spend_sentences(self.drafting.spend)

    def json(self) -> dict[str, Any]:
        return drafting_json(self.drafting)

    def html(self) -> str:
        return outline_page(self.summary(), self.drafting.run, self.details())


def read_report(run: Run) -> DraftReport:
    return DraftReport(read_drafting(run))
