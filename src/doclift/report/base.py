"""What every study's report offers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from rich.console import RenderableType

from doclift.files import write_atomically
from doclift.records.run import Run
from doclift.report.summary import Summary
from doclift.wording import count

PAGE = "report.html"
WILL_RESUME = "The same command will resume it."


class StudyReport(Protocol):
    """What a run found, read from its folder alone."""

    @property
    def is_complete(self) -> bool:
        """Whether nothing is blocked or pending."""

    @property
    def blocked_words(self) -> str | None:
        """What is blocked and how to go on, if anything is."""

    def summary(self) -> Summary:
        """What was tested, what was found, how sure that is and what to do. Every format starts with it."""

    def text(self) -> Iterable[RenderableType]: ...

    def markdown(self) -> str:
        """It fits in a pull-request comment."""

    def json(self) -> dict[str, Any]: ...

    def html(self) -> str: ...


def blocked_words(number: int, noun: str) -> str | None:
    """Say that so many questions are blocked, which the same command will ask again."""
    return f"{count(number, noun)} blocked, for want of a usable reply. {WILL_RESUME}" if number else None


def write_page(run: Run, report: StudyReport) -> Path:
    write_atomically(run.path / PAGE, report.html())
    return run.path / PAGE
