"""Building blocks for the terminal, which never read their text as markup."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from doclift.report.safe_text import printable
from doclift.report.tables import Table


def line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def draw(table: Table) -> RenderableType:
    """With a blank line before it. Columns that are empty throughout are left out."""
    table = table.without_empty_columns()
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in table.header:
        drawn.add_column(line(heading), overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(line, row))
    return Group(Text(), line(table.title, "bold"), drawn)
