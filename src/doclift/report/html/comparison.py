"""The page of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report import headline, tables, words
from doclift.report.html.charts import Forest, forest, scatter
from doclift.report.html.figures import Figure, figures
from doclift.report.html.given import ArmTexts
from doclift.report.html.grids import grids
from doclift.report.html.page import render
from doclift.report.html.trials import PageTrials, trial_data
from doclift.report.measures import without_empty_ratios
from doclift.report.summary import Summary
from doclift.report.table import Table


@dataclass(frozen=True)
class ComparisonView:
    title: str
    verdict: str  # on the pass rate
    figures: list[Figure]
    forest: Forest
    remarks: list[str]


def comparison_page(analysis: Analysis, summary: Summary, name: str, leading: Sequence[Table] = ()) -> str:
    """Write a comparison as one HTML page. `leading` tables stand right under the summary."""
    analysis = without_empty_ratios(analysis)
    views = [_view(comparison, analysis) for comparison in analysis.comparisons]
    in_the_grid = {table.title for table in tables.by_task(analysis)}
    for_the_curious = (tables.by_tag, tables.ratios, tables.funnel, tables.hooks)
    return render(
        "comparison.html",
        summary,
        analysis.run,
        name=name,
        tone=headline.tone(analysis),
        warnings=words.warnings(analysis),
        leading=leading,
        comparisons=views,
        grids=grids(analysis),
        tags=analysis.design.tags,
        outcomes={result.outcome for result in analysis.results},
        tables=[table for table in tables.tables(analysis) if table.title not in in_the_grid],
        folded={make(analysis).title for make in for_the_curious},
        titles={"cost": tables.cost(analysis).title, "funnel": tables.funnel(analysis).title},
        scatter=scatter(analysis),
        sides=analysis.arms,
        deviations=analysis.deviations,
        accounting=f"{words.accounting(analysis)} {words.spend_words(analysis)}",
        trials=trial_data(comparison_trials(analysis)),
    )


def comparison_trials(analysis: Analysis) -> PageTrials:
    controls = [analysis.design.control]
    if analysis.run is None:
        return PageTrials(None, analysis.results, controls)
    return PageTrials(analysis.run, analysis.results, controls, ArmTexts(analysis.run).of)


def _view(comparison: ArmComparison, analysis: Analysis) -> ComparisonView:
    title = f'"{comparison.arm}" compared with "{comparison.control}"'
    if analysis.has_several_agents:
        title += f", for {comparison.agent}"
    return ComparisonView(
        title,
        comparison.verdict,
        list(figures(comparison, analysis)),
        forest(comparison, analysis),
        words.remarks(comparison, analysis),
    )
