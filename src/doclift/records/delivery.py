"""Which text reached the model."""

from typing import Literal

from doclift.records.model import Record


class Delivery(Record):
    path: str
    when: Literal["start", "later"]  # start: in the first request of the main thread
    whole: bool
    rules: list[int]  # the first line of each rule that arrived in full


class Leak(Record):
    path: str  # where the removed line stood
    line: int
    text: str
    found_at: int | None = None  # the line of the searched text; not given for a transcript
