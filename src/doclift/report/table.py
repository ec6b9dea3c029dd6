"""A table as plain cells, which every format can draw."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def without_empty_columns(self) -> "Table":
        used = []
        for position in range(len(self.header)):
            if any(row[position] for row in self.rows):
                used.append(position)

        def narrowed(row: list[str]) -> list[str]:
            return [row[position] for position in used]

        return Table(self.title, narrowed(self.header), [narrowed(row) for row in self.rows])


Outline = Iterable[str | Table]
"""Sentences and tables in reading order."""


def filled(outline: Outline) -> list[str | Table]:
    """An outline without its empty sentences, tables and columns."""
    parts: list[str | Table] = []
    for part in outline:
        if isinstance(part, Table) and part.rows:
            parts.append(part.without_empty_columns())
        elif isinstance(part, str) and part:
            parts.append(part)
    return parts
