"""What a search returns."""

from typing import TypedDict


class Result(TypedDict):
    path: str
    title: str
    status: str | None
    passage: str
