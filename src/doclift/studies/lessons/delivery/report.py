"""A delivery test as text, Markdown, JSON and a page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.report.base import blocked_words
from doclift.report.numbers import chance_words
from doclift.report.outline import OutlineReport, outline_page
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, listed, paragraph
from doclift.report.table import Table
from doclift.studies.lessons.delivery.result import (
    LABELS,
    DeliveryLabel,
    DeliveryResult,
    SourceContrast,
    Tally,
    read_delivery,
)
from doclift.wording import count

_GROUPS = {
    "development": "In no instruction file",
    "held-out": "Kept aside for a last test",
    "control": "Already in an instruction file",
}
_LABEL_WORDS: dict[DeliveryLabel, str] = {
    "conveyed": "states it",
    "pointer": "points to it",
    "neither": "misses it",
    "blocked": "no usable reply",
    "pending": "not judged yet",
}


def delivery_json(delivery: DeliveryResult) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "run": str(delivery.run.path),
        **spend_json(delivery.spend),
        "labelled_by": delivery.judge,
        "groups": [tally.model_dump() for tally in delivery.tallies()],
        "cases": [case.model_dump() for case in delivery.cases],
    }


def delivery_page(delivery: DeliveryResult) -> str:
    rows = []
    for case in delivery.cases:
        for source, judged in case.sources.items():
            rows.append([case.name, _GROUPS[case.group], source, _LABEL_WORDS[judged.label], judged.reason])
    cases = Table("Lesson by lesson", ["lesson", "group", "source", "result", "the model's reason"], rows)
    return outline_page(_summary(delivery), delivery.run, [*_details(delivery), cases])


def _summary(delivery: DeliveryResult) -> Summary:
    cases = [case for case in delivery.cases if not case.excluded]
    lessons = count(len(cases), "lesson") if delivery.cases else "each lesson"
    tested = (
        f"For {lessons} of the team, doclift took the text that each source would give an agent on a task "
        "that needs the lesson. A source is a way in which text reaches an agent, such as its instruction "
        f"files or a search. A model ({delivery.judge}) then judged whether that text states the lesson."
    )
    stated: Counter[str] = Counter()
    judged: Counter[str] = Counter()
    for case in cases:
        for source, one in case.sources.items():
            stated[source] += one.label == "conveyed"
            judged[source] += one.label in LABELS
    scores = [f'in {stated[name]} of {judged[name]} by "{name}"' for name in judged if judged[name]]
    found = f"The lesson was stated {listed(scores)}." if scores else "No result yet."
    if left_out := len(delivery.cases) - len(cases):
        found += f" Left out: {count(left_out, 'lesson')}."
    sure = "This is a model's opinion. It says what reaches an agent, and not what the agent then does."
    return Summary("Do the team's lessons reach the agent?", tested, found, sure, _advice(delivery))


def _advice(delivery: DeliveryResult) -> str:
    if not delivery.cases or delivery.unlabelled:
        return FINISH_THE_RUN
    missed = 0
    for case in delivery.cases:
        missed += not case.excluded and all(one.label != "conveyed" for one in case.sources.values())
    write = ""
    if missed:
        write = f"No source states {count(missed, 'lesson')}: think of adding a rule for each."
    return paragraph(
        write, "`doclift draft` writes tasks that show whether a lesson changes the agent's work."
    )


def _details(delivery: DeliveryResult) -> Iterator[str | Table]:
    for tally in delivery.tallies():
        yield from _group(tally)
    excluded = [[case.name, case.excluded] for case in delivery.cases if case.excluded]
    yield Table("Left out", ["lesson", "why"], excluded)
    blocked = [[name, one.reason] for name, one in delivery.unlabelled if one.label == "blocked"]
    yield Table("Without a usable reply", ["lesson", "why"], blocked)
    yield spend_sentences(delivery.spend)


def _group(tally: Tally) -> Iterator[str | Table]:
    labels = []
    for label in _LABEL_WORDS:
        if label == "conveyed" or any(source.counts[label] for source in tally.sources):
            labels.append(label)
    rows = []
    for source in tally.sources:
        tokens = "" if source.median_tokens is None else f"{source.median_tokens:,}"
        rows.append([source.source, *(str(source.counts[label]) for label in labels), tokens])
    header = ["source", *(_LABEL_WORDS[label] for label in labels), "usual size in tokens"]
    yield Table(f"{_GROUPS[tally.group]}: {count(tally.cases, 'lesson')}", header, rows)
    yield from map(_contrast_words, tally.comparisons)
    rules = next((source.counts for source in tally.sources if source.source == "rules"), None)
    if tally.group == "control" and rules and (missed := rules["pointer"] + rules["neither"]):
        yield (
            f"The instruction files did not state {missed} of these: the file does not load for those paths, "
            "or a model has judged wrongly."
        )


def _contrast_words(contrast: SourceContrast) -> str:
    """How two sources differ. Empty if they stated the same lessons."""
    if not contrast.only_first and not contrast.only_second:
        return ""
    said = (
        f'Stated by "{contrast.first}" and not by "{contrast.second}": {contrast.only_first}. '
        f"The other way round: {contrast.only_second}."
    )
    if contrast.p is None:
        return f"{said} Some are not judged yet, so it is too early to compare them."
    return f"{said} {chance_words(contrast.p)}"


@dataclass(frozen=True)
class DeliveryReport(OutlineReport):
    delivery: DeliveryResult

    @property
    def is_complete(self) -> bool:
        return bool(self.delivery.cases) and not self.delivery.unlabelled

    @property
    def blocked_words(self) -> str | None:
        return blocked_words(len(self.delivery.unlabelled), "question")

    def summary(self) -> Summary:
        return _summary(self.delivery)

    def details(self) -> Iterator[str | Table]:
        return _details(self.delivery)

    def json(self) -> dict[str, Any]:
        return delivery_json(self.delivery)

    def html(self) -> str:
        return delivery_page(self.delivery)


def read_report(run: Run) -> DeliveryReport:
    return DeliveryReport(read_delivery(run))
