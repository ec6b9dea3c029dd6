"""The page of a review: the user's own files, with an action beside each rule."""

from pathlib import PurePath

from doclift.report.html.details import detail_sections
from doclift.report.html.file import BreachLine, RuleNote, annotated_files
from doclift.report.html.marks import rows_by_task
from doclift.report.html.page import render
from doclift.report.html.patch import stored_patch
from doclift.report.html.trials import trial_data
from doclift.report.summary import Summary
from doclift.report.table import Table
from doclift.studies.review import words
from doclift.studies.review.page_trials import ARM_NAMES, ReviewTrials
from doclift.studies.review.result import PATCH_NAME, QuotedBreach, ReviewedRule
from doclift.studies.review.words import Review
from doclift.wording import count

_SHORT_FILE = 15  # rules, which a reader takes in without a list of what to do


def review_page(review: Review, summary: Summary, to_do: Table) -> str:
    trials = ReviewTrials(review)
    notes = [_note(row, review, trials) for row in review.result.rules]
    return render(
        "review.html",
        summary,
        review.run,
        is_final=review.result.is_final,
        to_do=to_do,
        is_short=len(review.rules) <= _SHORT_FILE,
        places={row.place for row in review.rules},
        files=annotated_files(review.result.texts, notes),
        meanings={action: (action, meaning) for action, meaning in words.ACTIONS.items()},
        details=detail_sections(words.other_tables(review)),
        patch=stored_patch(review.run, PATCH_NAME) if review.result.patch else None,
        by_task=rows_by_task(trials.results, ARM_NAMES),
        outcomes={result.outcome for result in trials.results},
        closing=[*words.remarks(review), words.spend_words(review)],
        trials=trial_data(trials.for_page()),
    )


def _note(row: ReviewedRule, review: Review, trials: ReviewTrials) -> RuleNote:
    facts = []
    if row.agent and review.has_several_agents:
        facts.append(row.agent)
    if row.basis:
        facts.append(words.SHORT_BASES[row.basis])
    if row.in_patch:
        facts.append("in the patch")
    facts.append(count(row.tokens, "token"))
    return RuleNote(
        row.file,
        row.lines,
        verdict=row.action,
        label=row.action,
        facts=facts,
        evidence=row.evidence,
        is_open=row.action != "unknown",
        new_text=row.new_text,
        breaches=[_breach(quote) for quote in row.quotes],
        trials=trials.evidence(row),
    )


def _breach(quote: QuotedBreach) -> BreachLine:
    if quote.arm is None:  # the folder of a log is its owner's business
        return BreachLine(quote.text, f"{words.SOURCES[None]}: {PurePath(quote.where).name}", None)
    return BreachLine(quote.text, f"in a trial {ARM_NAMES[quote.arm]}", quote.where)
