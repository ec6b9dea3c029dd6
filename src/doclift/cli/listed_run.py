"""How a run of any kind stands, in short."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from doclift.errors import InputError
from doclift.records.halt import read_halt
from doclift.records.run import Run
from doclift.records.run_folders import begun_at
from doclift.studies.kinds import read_report


@dataclass(frozen=True)
class ListedRun:
    folder: Path
    begun: datetime
    kind: str | None = None
    state: Literal["finished", "unfinished", "running", "damaged"] = "damaged"
    spend_usd: float | None = None
    found: str | None = None
    problem: str | None = None  # why it stopped, or cannot be read


def list_run(folder: Path) -> ListedRun:
    """Read a run without waiting for its lock. A damaged one is named as such, and raises nothing."""
    listed = ListedRun(folder, begun_at(folder))
    try:
        run = Run(folder)
        listed = replace(listed, kind=run.plan.kind)
        return _with_report(listed, run)
    except InputError as error:
        return _unreadable(listed, error.file, error.cause)
    except OSError as error:
        return _unreadable(listed, error.filename, str(error.strerror))


def _with_report(listed: ListedRun, run: Run) -> ListedRun:
    report = read_report(run)
    found = report.summary().found.partition("\n")[0]
    listed = replace(listed, spend_usd=report.json()["spend_usd"], found=found)
    if run.is_active():
        return replace(listed, state="running")
    if halt := read_halt(run):
        return replace(listed, state="unfinished", problem=f"{halt.message.strip().rstrip('.')}.")
    return replace(listed, state="finished" if report.is_complete else "unfinished")


def _unreadable(listed: ListedRun, file: object, cause: str) -> ListedRun:
    place = str(file or listed.folder).removeprefix(f"{listed.folder}/")
    return replace(listed, problem=f"{place}: {cause}.")
