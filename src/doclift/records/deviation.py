"""Whatever changed after the plan was frozen. Every report shows these."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from doclift.records.model import Record


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Deviation(Record):
    kind: Literal["retry-blocked", "extend", "setting", "regrade", "override", "exclude"]
    summary: str
    reason: str | None = None
    at: str = Field(default_factory=now)
    trials: list[str] = []
    task: str | None = None  # excluded as a whole
    outcome: Literal["pass", "fail"] | None = None  # of an override
    blind: bool = False  # decided without seeing the arm
    diff: str | None = None  # of the checks, in a regrade
