"""Sentences and tables as the sections of a page."""

from doclift.records.run import Run
from doclift.report.html.page import render
from doclift.report.summary import Summary
from doclift.report.table import Outline, Table, filled


def details_page(summary: Summary, run: Run, details: Outline) -> str:
    """A page that has nothing but a summary, sentences and tables."""
    return render("outline.html", summary, run, details=detail_sections(details))


def detail_sections(details: Outline) -> list[tuple[Table | None, list[str]]]:
    """Each table with the sentences that follow it. Sentences before the first have no table."""
    sections: list[tuple[Table | None, list[str]]] = []
    for part in filled(details):
        if isinstance(part, Table):
            sections.append((part, []))
        elif sections:
            sections[-1][1].append(part)
        else:
            sections.append((None, [part]))
    return sections
