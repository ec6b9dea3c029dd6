"""Building blocks for the terminal, which never read their text as markup."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from doclift.report.safe_text import printable
from doclift.report.summary import Summary
from doclift.report.table import Table

_LONGEST_WORD = 12  # longer ones are paths and names, which may be folded
_PROSE_COLUMN = 22
_GAP = 3


def line(text: str, style: str = "") -> Text:
    """Text that is shown as it is, in a style."""
    return Text(printable(text), style)


def copyable(text: str) -> Text:
    """Text with a path or a command. It gets no line breaks, which would spoil a copy."""
    return Text(printable(text), no_wrap=True)


def summary_text(summary: Summary, found_style: str = "") -> Iterator[RenderableType]:
    """The title, and each part under its heading."""
    yield line(summary.title, "bold underline")
    for heading, text in summary.parts.items():
        yield line(f"\n{heading}", "bold")
        mark = "- " if "\n" in text else ""
        for paragraph in text.split("\n"):
            yield line(mark + paragraph, found_style if text is summary.found else "")


def draw(table: Table) -> RenderableType:
    """A table under its title, after a blank line. Columns that are empty throughout are left out."""
    return Group(Text(), line(table.title, "bold"), _Fitted(table.without_empty_columns()))


@dataclass(frozen=True)
class _Fitted:
    """A grid, or a list of rows where the terminal is so narrow that a grid would be hard to read."""

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if _least_width(self.table) <= options.max_width and not _is_cramped(self.table, options.max_width):
            yield _grid(self.table)
        else:
            yield from _listed(self.table)


def _is_cramped(table: Table, width: int) -> bool:
    """Whether a grid would squeeze whole sentences into a column of a few words."""
    has_sentences = any(len(cell) > width for row in table.rows for cell in row)
    return has_sentences and width < _PROSE_COLUMN * len(table.header)


def _least_width(table: Table) -> int:
    """The grid narrows its widest columns first, so each may stay as wide as the longest word of any."""
    columns = list(zip(table.header, *table.rows, strict=True))
    words = " ".join(map(" ".join, columns)).split()
    longest = min(max(map(len, words), default=0), _LONGEST_WORD)
    width = _GAP * (len(columns) - 1)
    for column in columns:
        width += min(max(map(len, column)), longest)
    return width


def _grid(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in table.header:
        drawn.add_column(line(heading), overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(line, row))
    return drawn


def _listed(table: Table) -> Iterator[RenderableType]:
    for row in table.rows:
        for position, (heading, cell) in enumerate(zip(table.header, row, strict=True)):
            if cell:
                label = f"{heading}: " if heading else ""
                labelled = Text.assemble(line(label, "dim"), line(cell))
                yield Padding.indent(labelled, 2 if position else 0)
