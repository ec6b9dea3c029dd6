"""A check that a model decides."""

from typing import Self

from pydantic import Field, model_validator

from doclift.errors import suggest
from doclift.spec.table import Table


class JudgeSpec(Table):
    by: str
    """The agent or judge that decides."""
    question: str
    labels: dict[str, str] = Field(min_length=2)
    """Each label, with its definition."""
    pass_: list[str] = Field(alias="pass", min_length=1)
    """The labels that pass."""

    @model_validator(mode="after")
    def _passes_are_labels(self) -> Self:
        if unknown := [label for label in self.pass_ if label not in self.labels]:
            raise ValueError(f'"{unknown[0]}" is not among the labels\n{suggest(unknown[0], self.labels)}')
        return self
