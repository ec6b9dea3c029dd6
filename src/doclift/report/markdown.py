"""A report as a pull-request comment."""

from collections.abc import Iterator, Sequence

from doclift.report.safe_text import markdown_sentences, markdown_text
from doclift.report.summary import Summary
from doclift.report.table import Outline, Table, filled
from doclift.wording import count, one_line

COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters; a workflow may add a line
_CELL = 500
_OPEN_ROWS = 20  # a longer table of an outline is folded
_CUT = "_The rest does not fit in a comment. The HTML report has it all._"


def outline_markdown(summary: Summary, details: Outline) -> str:
    """Write a summary and its details as a comment."""
    shown: list[str | Table] = list(summary_blocks(summary))
    folded = []
    for part in filled(details):
        if isinstance(part, str):
            shown.append(markdown_sentences(part))
        elif len(part.rows) <= _OPEN_ROWS:
            shown.append(part)
        else:
            folded.append(part)
    return comment(shown, folded)


def summary_blocks(summary: Summary, title: str | None = None) -> Iterator[str]:
    """The title and the four parts, as blocks of Markdown."""
    yield f"### doclift: {markdown_text(title or summary.title)}"
    for heading, text in summary.parts.items():
        first, *rest = map(markdown_sentences, text.split("\n"))
        yield f"**{heading}.** {first}"
        yield from rest


def comment(shown: Sequence[str | Table], folded: Sequence[Table]) -> str:
    """Join blocks of Markdown, open tables and folded ones. Long tables lose rows until it fits a comment."""
    for rows in (1000, 200, 50, 10, 3):
        blocks = []
        for part in filled(shown):
            if isinstance(part, Table):
                blocks.append(f"**{markdown_text(part.title)}**\n\n{_table(part, rows)}")
            else:
                blocks.append(part)
        blocks += [_folded(table, rows) for table in folded if table.rows]
        if sum(map(_size, blocks)) <= COMMENT_BYTES:
            return "\n\n".join(blocks) + "\n"
    return "\n\n".join(_as_many_as_fit(blocks)) + "\n"


def _size(block: str) -> int:
    return len(block.encode()) + 2


def _as_many_as_fit(blocks: list[str]) -> Iterator[str]:
    room = COMMENT_BYTES - _size(_CUT)
    for block in blocks:
        room -= _size(block)
        if room < 0:
            break
        yield block
    yield _CUT


def _folded(table: Table, most: int) -> str:
    # Markdown is not parsed inside <summary>, so the title, which may hold an arm's name, is HTML there.
    title = markdown_text(table.title).replace("\\<", "&lt;").replace("\\&", "&amp;").replace("\\", "")
    return f"<details><summary>{title}</summary>\n\n{_table(table, most)}\n\n</details>"


def _table(table: Table, most: int) -> str:
    table = table.without_empty_columns()
    lines = [_row(table.header), "|" + "---|" * len(table.header), *map(_row, table.rows[:most])]
    if len(table.rows) > most:
        lines += ["", f"_And {count(len(table.rows) - most, 'more row')}, in the HTML report._"]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(markdown_text(one_line(cell, _CELL)) for cell in cells)} |"
