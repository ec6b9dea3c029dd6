"""A comparison's report for the terminal and as Markdown."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from doclift.analysis.conditions import Ruling
from doclift.analysis.design import Analysis
from doclift.report import words
from doclift.report.advice import EXTEND
from doclift.report.comparison_summary import comparison_summary, gate_status
from doclift.report.headline import tone
from doclift.report.markdown import comment, summary_blocks
from doclift.report.measures import without_empty_ratios
from doclift.report.safe_text import markdown_sentences, printable
from doclift.report.table import Table
from doclift.report.tables import tables
from doclift.report.terminal import draw, line, summary_text

_STYLES = {"helps": "green", "harms": "red", "withheld": "yellow"}


def text_report(analysis: Analysis, rulings: Sequence[Ruling] = ()) -> Iterator[RenderableType]:
    analysis = without_empty_ratios(analysis)
    style = _STYLES.get(tone(analysis), "")
    summary = comparison_summary(analysis, rulings)
    yield from summary_text(summary, style)
    if analysis.run and EXTEND in summary.advice:
        yield line(f"This run's folder is {analysis.run.path}")
    if warnings := words.warnings(analysis):
        yield line("\nWarnings", "bold")
        for warning in warnings:
            yield line(warning, "yellow")
    yield from map(draw, tables(analysis))
    for deviation in analysis.deviations:
        if deviation.diff:
            yield printable(f"\n{deviation.diff}")
    yield ""
    yield from _closing(analysis)


def markdown_report(analysis: Analysis, leading: Sequence[Table] = (), rulings: Sequence[Ruling] = ()) -> str:
    """Write a report that fits in a comment. `leading` tables stand open, and the others are folded."""
    summary = comparison_summary(analysis, rulings)
    gate = gate_status(rulings)
    blocks = list(summary_blocks(summary, f"{summary.title} (gate {gate})" if gate else None))
    if warnings := words.warnings(analysis):
        blocks.append("> [!WARNING]\n" + "\n>\n".join(f"> {markdown_sentences(one)}" for one in warnings))
    blocks += map(markdown_sentences, _closing(analysis))
    return comment([*blocks, *leading], list(tables(analysis)))


def _closing(analysis: Analysis) -> Iterator[str]:
    for comparison in analysis.comparisons:
        name = ""
        if len(analysis.comparisons) > 1:
            name = f"{words.for_which(comparison, analysis)}: "
        for remark in words.remarks(comparison, analysis):
            yield name + remark
    yield f"{words.accounting(analysis)} {words.spend_words(analysis)}"
