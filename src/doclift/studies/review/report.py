"""A review as text, JSON, a page and a pull-request comment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from doclift.files import write_atomically
from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.records.spend import read_spend
from doclift.report.data import comparison_json
from doclift.report.markdown import comment, summary_blocks
from doclift.report.outline import OutlineReport, apply_words
from doclift.report.safe_text import markdown_sentences
from doclift.report.spend import spend_json
from doclift.report.summary import Summary
from doclift.report.table import Table
from doclift.stats.review.steps import PROPOSED, WITH
from doclift.studies.review import words
from doclift.studies.review.result import COMMENT_NAME, PATCH_NAME, analyse, read_result, store_result
from doclift.studies.review.summary_words import review_summary
from doclift.studies.review.words import Review
from doclift.wording import count

if TYPE_CHECKING:
    from doclift.studies.review.state import ReviewState

_TO_DO = ("fix", "cut", "rewrite", "move", "enforce")
_UNKNOWN_SHOWN = 10  # in the terminal


@dataclass(frozen=True)
class ReviewReport(OutlineReport):
    review: Review
    blocked_words = None  # a review goes on without a trial that is blocked

    @property
    def is_complete(self) -> bool:
        return self.review.result.is_final

    def summary(self) -> Summary:
        return review_summary(self.review)

    def local_words(self) -> Iterator[str]:
        if self.review.result.patch and self.is_complete:
            yield apply_words(self.review.run.path / PATCH_NAME)

    def details(self) -> Iterator[str | Table]:
        review = self.review
        yield words.action_table(review, "To do", _TO_DO)
        yield words.action_table(review, "To keep", ["keep"])
        unknown = words.action_table(review, "Too little evidence", ["unknown"])
        if len(unknown.rows) > _UNKNOWN_SHOWN:
            title = f"{unknown.title}: some of {review.counts.get('unknown', 0)}; the page has them all"
            unknown = Table(title, unknown.header, unknown.rows[:_UNKNOWN_SHOWN])
        yield unknown
        yield from words.other_tables(review)
        yield from words.remarks(review)
        yield words.spend_words(review)

    def json(self) -> dict[str, Any]:
        review = self.review
        result = review.result
        comparisons = []
        for analysis in review.analyses:
            comparisons += [comparison_json(comparison, analysis) for comparison in analysis.comparisons]
        spend = spend_json(review.spend)
        if review.spend.usd is None and not any(
            (review.run.path / one).exists() for one in ("trials", "questions")
        ):
            spend["spend_usd"] = 0.0  # nothing ran
        return {
            "format": FORMAT,
            "run": str(review.run.path),
            "complete": result.is_final,
            "headline": words.headline(review),
            **spend,
            "patch": PATCH_NAME if result.patch else None,
            "patch_tested": bool(result.patch) and result.is_patch_tested,
            "saving": result.saving.model_dump(),
            "comparisons": comparisons,
            **result.model_dump(mode="json", include={"rules", "skills", "lint", "notes", "conversations"}),
        }

    def html(self) -> str:
        from doclift.studies.review.page import review_page

        return review_page(self.review, self.summary(), words.action_table(self.review, "To do", _TO_DO))

    def markdown(self) -> str:
        review = self.review
        blocks = list(summary_blocks(self.summary()))
        blocks += map(markdown_sentences, [*words.remarks(review), words.spend_words(review)])
        to_do = words.action_table(review, "To do", _TO_DO, with_quotes=True)
        folded = []
        for action, title in (("keep", "to keep"), ("unknown", "with too little evidence")):
            rules = count(review.counts.get(action, 0), "rule")
            folded.append(words.action_table(review, f"{rules} {title}", [action], with_quotes=True))
        return comment([*blocks, to_do], [*folded, *words.other_tables(review)])


def read_report(run: Run) -> ReviewReport:
    result = read_result(run)
    analyses = [
        analyse(run, arm, result.compared[arm]) for arm in (WITH, PROPOSED) if result.compared.get(arm)
    ]
    usages = [history.spent for history in run.histories("trials")]
    return ReviewReport(Review(run, result, analyses, read_spend(run, usages), len(usages)))


def leave_files(run: Run, state: "ReviewState") -> None:
    """End a review: write its patch, its last result and its comment."""
    if patch := state.patch():
        write_atomically(run.path / PATCH_NAME, patch)
    else:
        (run.path / PATCH_NAME).unlink(missing_ok=True)
    store_result(run, state.result(is_final=True))
    write_atomically(run.path / COMMENT_NAME, read_report(run).markdown())
