"""One comparison in every format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from doclift.analysis.analyse import analyse_run
from doclift.analysis.conditions import Condition, Ruling, rule_on
from doclift.analysis.design import Analysis
from doclift.analysis.since import Since
from doclift.records.run import Run
from doclift.report.comparison_summary import comparison_summary
from doclift.report.data import json_report
from doclift.report.html.comparison import comparison_page
from doclift.report.junit import gate_json, gate_table, junit_report
from doclift.report.scorecard import scorecard_report
from doclift.report.since import since_json, since_tables
from doclift.report.summary import Summary
from doclift.report.table import Table
from doclift.report.terminal import draw
from doclift.report.text import markdown_report, text_report
from doclift.wording import count


@dataclass(frozen=True)
class ComparisonReport:
    analysis: Analysis
    name: str  # of the run folder or the scorecard
    rulings: Sequence[Ruling] = ()
    since: Since | None = None

    @property
    def is_complete(self) -> bool:
        return self.analysis.complete

    @property
    def blocked_words(self) -> str | None:
        blocked = [result for result in self.analysis.results if result.outcome == "blocked"]
        if not blocked:
            return None
        if all(result.reason == "check-blocked" for result in blocked):
            advice = "The same command will try their checks again; `doclift show` says what stopped them."
        else:
            advice = "The same command will not resume them: fix the cause, then add --retry-blocked."
        return f"{count(len(blocked), 'trial')} blocked (not measured). {advice}"

    @property
    def _asked_for(self) -> list[Table]:
        gate = [gate_table(self.rulings)] if self.rulings else []
        return gate + (since_tables(self.since) if self.since else [])

    def summary(self) -> Summary:
        return comparison_summary(self.analysis, self.rulings)

    def text(self) -> Iterator[RenderableType]:
        yield from text_report(self.analysis, self.rulings)
        yield from map(draw, self._asked_for)

    def json(self) -> dict[str, Any]:
        gate = {"gate": gate_json(self.rulings)} if self.rulings else {}
        return json_report(self.analysis) | gate | ({"since": since_json(self.since)} if self.since else {})

    def html(self) -> str:
        return comparison_page(self.analysis, self.summary(), self.name, self._asked_for)

    def markdown(self) -> str:
        return markdown_report(self.analysis, self._asked_for, self.rulings)

    def csv(self) -> str:
        return scorecard_report(self.analysis)

    def junit(self) -> str:
        return junit_report(self.analysis, self.rulings)


def read_report(run: Run, conditions: Sequence[Condition] = ()) -> ComparisonReport:
    analysis = analyse_run(run)
    return ComparisonReport(analysis, run.path.resolve().name, list(rule_on(analysis, conditions)))
