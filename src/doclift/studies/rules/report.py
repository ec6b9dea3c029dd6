"""What `rules --write` wrote, as text, Markdown, JSON and a page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doclift.authoring.rules.writer import WrittenRule
from doclift.records.model import Record
from doclift.records.plan import FORMAT
from doclift.records.run import Run
from doclift.records.spend import Spend, read_spend
from doclift.records.study_results import last_result
from doclift.report.base import blocked_words
from doclift.report.outline import OutlineReport, outline_page
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, paragraph
from doclift.report.table import Table
from doclift.studies.rules.listing import RuleRow, orphan_words, rules_outline, summary
from doclift.wording import count

_OUTCOMES = {
    "checked": "with a check",
    "no-check": "that only describe, or that only a reader could check",
    "refused": "whose check was refused",
    "blocked": "without a usable reply",
    "pending": "not asked about yet",
}


class RulesOptions(Record):
    agent: str


class RulesResult(Record):
    path: str | None = None  # of rules.toml; None until the run has begun its work
    rules: list[RuleRow] = []
    written: list[WrittenRule] = []
    orphans: list[str] = []


def read_result(run: Run) -> RulesResult:
    return last_result(run.path / "rules", RulesResult) or RulesResult()


@dataclass(frozen=True)
class RulesReport(OutlineReport):
    run: Run
    result: RulesResult
    spend: Spend

    @property
    def _outcomes(self) -> Counter[str]:
        return Counter(rule.outcome for rule in self.result.written)

    @property
    def is_complete(self) -> bool:
        return self.result.path is not None and not (self._outcomes["blocked"] or self._outcomes["pending"])

    @property
    def blocked_words(self) -> str | None:
        return blocked_words(self._outcomes["blocked"], "rule")

    def json(self) -> dict[str, Any]:
        found = self.result.model_dump(mode="json", exclude={"path"})
        return {"format": FORMAT, "run": str(self.run.path), **spend_json(self.spend), **found}

    def html(self) -> str:
        _, *tables = rules_outline(self.result.rules, [])
        return outline_page(self.summary(), self.run, [*self.details(), *tables])

    def summary(self) -> Summary:
        result = self.result
        agent = self.run.plan.options_as(RulesOptions).agent
        tested = (
            f"A model ({agent}) was asked to write a check for each rule in the instruction files. "
            "A rule is one instruction, such as a list item. Its check tells whether an agent followed it."
        )
        sure = (
            "doclift refuses a check that does not work, but a check that works can still miss the point "
            "of its rule. No rule's worth is measured yet."
        )
        advice = [] if self.is_complete else [FINISH_THE_RUN]
        if any(rule.name for rule in result.written):
            advice.append("Read what the model wrote in rules.toml, and commit it.")
        advice.append("`doclift review` uses the checks to show which rules are needed.")
        return Summary("Checks for the rules", tested, self._found(), sure, paragraph(*advice))

    def _found(self) -> str:
        result = self.result
        if result.path is None:
            return "No result yet."
        if not result.written:
            return summary(result.rules)
        outcomes = self._outcomes
        parts = [f"{outcomes[name]} {words}" for name, words in _OUTCOMES.items() if outcomes[name]]
        taken_up = f"This run took up {count(len(result.written), 'rule')}: {'; '.join(parts)}."
        return paragraph(summary(result.rules), taken_up)

    def local_words(self) -> Iterator[str]:
        if any(rule.name for rule in self.result.written):
            yield f"The file is {self.result.path}"

    def details(self) -> Iterator[str | Table]:
        result = self.result
        rows = []
        for rule in result.written:
            rows += [[f"{rule.file}:{rule.lines[0]}", rule.name or "", problem] for problem in rule.problems]
        yield Table("Refused, and left out of the file", ["rule", "name", "why"], rows)
        if result.orphans:
            yield orphan_words(result.orphans)
        if result.written:
            yield spend_sentences(self.spend)


def read_report(run: Run) -> RulesReport:
    return RulesReport(run, read_result(run), read_spend(run))
