"""A table as plain cells, which every format can draw."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def without_empty_columns(self) -> "Table":
        used = [position for position in range(len(self.header)) if any(row[position] for row in self.rows)]
        header, *rows = ([row[position] for position in used] for row in (self.header, *self.rows))
        return Table(self.title, header, rows)
