"""A report made of a summary, sentences and tables: for the terminal, as Markdown and as a page."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import RenderableType

from doclift.records.run import Run
from doclift.records.run_folders import short_path
from doclift.report.markdown import outline_markdown
from doclift.report.summary import Summary
from doclift.report.table import Outline as Outline
from doclift.report.table import Table, filled
from doclift.report.terminal import copyable, draw, line, summary_text


class OutlineReport(ABC):
    """A report that gets its text and its Markdown from its summary and its details."""

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def details(self) -> Outline:
        """What follows the summary."""

    def local_words(self) -> Iterable[str]:
        """Paths and commands for this machine. Only the terminal has them, as the rest is sent to others."""
        return ()

    def text(self) -> Iterator[RenderableType]:
        yield from summary_text(self.summary())
        yield from map(copyable, self.local_words())
        yield from details_text(self.details())

    def markdown(self) -> str:
        return outline_markdown(self.summary(), self.details())


def apply_words(patch: Path) -> str:
    """How to apply a patch. The command has its own line, and the short path where that works."""
    path = patch.absolute()
    if Path(".git").exists():
        path = short_path(path)
    return f"To apply it, from the repository's root:\n  git apply {shlex.quote(str(path))}"


def details_text(details: Outline) -> Iterator[RenderableType]:
    """Sentences and tables for the terminal, after a blank line."""
    follows_a_sentence = False
    for part in filled(details):
        if isinstance(part, Table):
            yield draw(part)
        else:
            yield part if follows_a_sentence else f"\n{part}"
        follows_a_sentence = isinstance(part, str)


def outline_text(outline: Outline) -> Iterable[RenderableType]:
    """An outline that has no summary. Its first sentence is the headline."""
    headline, *details = outline
    return [line(str(headline), "bold"), *details_text(details)]


def outline_page(summary: Summary, run: Run, details: Outline) -> str:
    from doclift.report.html.details import details_page

    return details_page(summary, run, details)
