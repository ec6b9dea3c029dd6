"""A census as text, Markdown, JSON and a page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.report.base import blocked_words
from doclift.report.numbers import percent
from doclift.report.outline import OutlineReport, outline_page
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, listed, paragraph
from doclift.report.table import Table
from doclift.studies.lessons.census.result import SAMPLE, Census, read_census
from doclift.studies.lessons.file import LESSONS
from doclift.wording import count

_QUESTIONS = {
    "in_rules": "Is the lesson in an instruction file?",
    "written": "Where is it written?",
    "in_code": "Does nearby code show it?",
}
_PLACES = {
    "rules-file": "instruction file",
    "decision-record": "decision record",
    "spec": "spec",
    "outside": "outside document",
    "commit": "fix commit",
}


def census_json(census: Census) -> dict[str, Any]:
    found = census.found
    return {
        "format": FORMAT,
        "run": str(census.run.path),
        **spend_json(census.spend),
        "labelled_by": census.agent,
        "documents": census.documents,
        "total": len(found.lessons),
        "counts": census.counts(),
        "lessons": [lesson.model_dump() for lesson in found.lessons],
        "dropped": [mention.model_dump(include={"lesson", "source", "problem"}) for mention in found.dropped],
        "sample": found.sample,
        "unanswered": found.unanswered,
    }


def documents_text(documents: Mapping[str, int]) -> str:
    return f"Documents: {', '.join(count(number, _PLACES[place]) for place, number in documents.items())}."


def census_page(census: Census) -> str:
    rows = [[x.lesson, ", ".join(x.cited), x.in_rules, x.in_code] for x in census.found.lessons]
    lessons = Table("Lessons", ["lesson", "source", "in an instruction file", "code shows it"], rows)
    return outline_page(_summary(census), census.run, [*_details(census), lessons])


def _summary(census: Census) -> Summary:
    found = census.found
    documents = listed(count(number, _PLACES[place]) for place, number in census.documents.items())
    tested = (
        f"A model ({census.agent}) was asked to find the lessons in {documents}. "
        "A lesson is something that the team has learnt, and that an agent needs to know."
    )
    total = len(found.lessons)
    so_far = " so far" if found.unanswered else ""
    finding = f"No lesson{so_far}."
    sure = "This is a model's opinion, and it can miss lessons."
    advice = []
    if found.unanswered:
        sure += " Documents are read kind by kind, so the shares will move as the rest is read."
        advice.append(FINISH_THE_RUN)
    if total:
        finding = (
            f"{count(total, 'lesson')}{so_far}, {census.counts()['in_rules']['no']} in no instruction file."
        )
        sure += " doclift checked its quotes, but not its judgement."
        advice.append(f"Check the random sample of {len(found.sample)} in {SAMPLE}.")
        advice.append(
            "Then `doclift lessons delivery` shows which lessons reach an agent, and `doclift draft` "
            f"turns them into tasks. Both read {LESSONS}."
        )
    what_to_do = paragraph(*advice) or "Nothing, unless the team's lessons are written somewhere else."
    return Summary("Which lessons has the team written down?", tested, finding, sure, what_to_do)


def _details(census: Census) -> Iterator[str | Table]:
    found = census.found
    total = len(found.lessons)
    for key, numbers in census.counts().items():
        rows = []
        for label, number in numbers.items():
            if number:
                rows.append([_PLACES.get(label, label), str(number), percent(number / total)])
        yield Table(_QUESTIONS[key], ["answer", "lessons", "share"], rows)
    dropped = [[mention.lesson, mention.problem or ""] for mention in found.dropped]
    yield Table("Dropped, because the model's quote was not found", ["lesson", "why"], dropped)
    blocked = [[name, why] for name, why in found.unanswered.items() if why != "pending"]
    yield Table("Without a usable reply", ["question", "why"], blocked)
    if pending := len(found.unanswered) - len(blocked):
        yield f"Not asked yet: {count(pending, 'question')}."
    if merged := sum(map(len, found.mentions.values())) - total:
        yield f"{count(merged, 'duplicate')} merged."
    yield spend_sentences(census.spend)


@dataclass(frozen=True)
class CensusReport(OutlineReport):
    census: Census

    @property
    def is_complete(self) -> bool:
        return not self.census.found.unanswered

    @property
    def blocked_words(self) -> str | None:
        return blocked_words(len(self.census.found.unanswered), "question")

    def summary(self) -> Summary:
        return _summary(self.census)

    def local_words(self) -> Iterator[str]:
        if self.census.found.lessons:
            yield f"Both files are in {self.census.run.path}"

    def details(self) -> Iterator[str | Table]:
        return _details(self.census)

    def json(self) -> dict[str, Any]:
        return census_json(self.census)

    def html(self) -> str:
        return census_page(self.census)


def read_report(run: Run) -> CensusReport:
    return CensusReport(read_census(run))
