"""The rewritten prompts as text, Markdown, JSON and a page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.records.spend import Spend, read_spend
from doclift.report.base import blocked_words
from doclift.report.outline import OutlineReport, outline_page
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, paragraph, tally
from doclift.report.table import Table
from doclift.studies.rewrite.result import Rewrite, RewriteOptions, read_rewrite
from doclift.wording import count

_OUTCOMES = {
    "rewritten": "rewritten",
    "kept-draft": "left unchanged",
    "already-rewritten": "rewritten earlier",
    "blocked": "without a usable reply",
    "pending": "not tried yet",
}


@dataclass(frozen=True)
class RewriteReport(OutlineReport):
    run: Run
    rewrites: list[Rewrite]
    spend: Spend

    @property
    def is_complete(self) -> bool:
        return not any(rewrite.is_open for rewrite in self.rewrites)

    @property
    def blocked_words(self) -> str | None:
        return blocked_words(sum(rewrite.outcome == "blocked" for rewrite in self.rewrites), "question")

    def json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "run": str(self.run.path),
            **spend_json(self.spend),
            "prompts": [rewrite.model_dump() for rewrite in self.rewrites],
        }

    def html(self) -> str:
        parts = list(self.details())
        rows = [[one.task, one.draft or "", one.prompt] for one in self.rewrites if one.prompt]
        if rows:
            parts.append(Table("Before and after", ["task", "draft", "rewritten"], rows))
        return outline_page(self.summary(), self.run, parts)

    def summary(self) -> Summary:
        agent = self.run.plan.options_as(RewriteOptions).agent
        prompts = count(len(self.rewrites), "prompt")
        counts = Counter[str](rewrite.outcome for rewrite in self.rewrites)
        tested = (
            f"A model ({agent}) was asked to rewrite {prompts} of tasks that were made from commits. "
            "A prompt is the request that an agent gets. It should read as a person would write it."
        )
        sure = (
            "doclift refuses a new prompt that gives away names or lines of the solution. "
            "It cannot tell whether a prompt is clear and complete."
        )
        advice = [] if self.is_complete else [FINISH_THE_RUN]
        if counts["rewritten"]:
            advice.append("A model wrote these prompts: read each task.toml. Then run `doclift validate`.")
        what_to_do = paragraph(*advice) or "No prompt was changed. Read each task.toml before a run."
        return Summary(
            "Rewritten prompts", tested, f"{prompts}: {tally(counts, _OUTCOMES)}.", sure, what_to_do
        )

    def details(self) -> Iterator[str | Table]:
        rows = [[rewrite.task, _OUTCOMES[rewrite.outcome], rewrite.reason] for rewrite in self.rewrites]
        yield Table("Prompts", ["task", "result", "note"], rows)
        yield spend_sentences(self.spend)


def read_report(run: Run) -> RewriteReport:
    rewrites = [read_rewrite(run, task) for task in run.plan.options_as(RewriteOptions).tasks]
    return RewriteReport(run, rewrites, read_spend(run))
