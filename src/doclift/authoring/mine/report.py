"""What `mine` made and rejected, as text and JSON."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from doclift.analysis.comparison import ENOUGH_TASKS
from doclift.authoring.mine.candidates import Rejection
from doclift.authoring.mine.mining import DEEPEN, Mined
from doclift.authoring.mine.proving import NO_RUNNER
from doclift.authoring.mine.setups import NO_CHECKOUT, SETUP_FAILS
from doclift.authoring.mine.writing import MinedTask
from doclift.report.tables import Table
from doclift.report.terminal import draw, line

_COMMITS_NAMED = 3
_STOPS = {
    "interrupted": "Interrupted. The tasks so far are kept, and the same command adds more.",
    "setup": "Stopped, since setup keeps failing in the same way. Fix `setup` in the experiment.",
    "tests": "Stopped, since no commit's tests could run. Fix `setup` in the experiment, or give --test.",
}


def mining_json(mined: Mined) -> dict[str, Any]:
    return {
        "tasks": [_task_json(task) for task in mined.tasks],
        "rejected": [_rejection_json(rejection) for rejection in mined.rejected],
        "stopped": mined.stopped,
    }


def _task_json(task: MinedTask) -> dict[str, Any]:
    return {
        "name": task.name,
        "commit": task.commit.id,
        "kind": task.kind,
        "holdout": task.holdout,
        "fail_to_pass": [test for test in task.fail_to_pass if test],
    }


def _rejection_json(rejection: Rejection) -> dict[str, Any]:
    return {
        "commit": rejection.commit.id,
        "subject": rejection.commit.subject,
        "reason": rejection.reason,
        "detail": rejection.detail or None,
    }


def mining_text(mined: Mined) -> Iterator[RenderableType]:
    by_reason: dict[str, list[Rejection]] = defaultdict(list)
    for rejection in mined.rejected:
        by_reason[rejection.reason].append(rejection)
    if by_reason:
        rows = [[str(len(alike)), reason, _first_ids(alike)] for reason, alike in by_reason.items()]
        yield draw(
            Table("Rejected", ["commits", "because", "which"], sorted(rows, key=lambda row: -int(row[0])))
        )
    for first in (alike[0] for alike in by_reason.values() if alike[0].detail):
        yield line(f"\n{first.commit.id[:7]}: {first.reason}", "bold")
        yield line("| " + first.detail.replace("\n", "\n| "), "dim")
    if mined.tasks:
        header = ["task", "kind", "must start to pass", "must keep passing", "held out"]
        yield draw(Table(f"Written to {os.path.relpath(mined.folder)}", header, list(map(_row, mined.tasks))))
    yield f"\n{mining_advice(mined)}"


def mining_advice(mined: Mined) -> str:
    """What was found, and what to do next."""
    sentences = []
    if not mined.tasks:
        sentences.append("No task was found.")
    elif len(mined.tasks) < mined.wanted:
        sentences.append(f"Found {len(mined.tasks)} of the {mined.wanted} tasks wanted.")
    no_checkouts = [rejection for rejection in mined.rejected if rejection.reason == NO_CHECKOUT]
    if no_checkouts and not mined.tasks and mined.stopped != "interrupted":
        mend = no_checkouts[0].detail.rpartition("\n")[2]
        return f"No task was found, since commits cannot be checked out. {mend}"
    if mined.stopped:
        sentences.append(_STOPS[mined.stopped])
    if mined.tasks:
        if mined.runnable < ENOUGH_TASKS:
            sentences.append(
                f"A run needs {ENOUGH_TASKS} to say anything of other tasks, and has {mined.runnable}."
            )
        sentences.append("The prompts are drafts: read each task.toml. Then run `doclift validate`.")
    elif not mined.stopped:
        sentences.append(_how_to_find_one(mined))
    if mined.shallow and len(mined.tasks) < mined.wanted:
        sentences.append(f"This is a shallow clone. {DEEPEN}")
    return " ".join(sentences)


def _how_to_find_one(mined: Mined) -> str:
    if any(rejection.broken or rejection.reason in (SETUP_FAILS, NO_RUNNER) for rejection in mined.rejected):
        return "If tests could not run, fix `setup` in the experiment or give --test."
    return (
        "One needs a commit whose tests fail before it and pass with it: "
        "name one with --commit, or write a task yourself."
    )


def _first_ids(rejections: list[Rejection]) -> str:
    named = [rejection.commit.id[:7] for rejection in rejections[:_COMMITS_NAMED]]
    if len(rejections) > _COMMITS_NAMED:
        named.append("...")
    return " ".join(named)


def _row(task: MinedTask) -> list[str]:
    kept = sum(len(suite.keep_passing) for suite in task.suites)
    return [task.name, task.kind, str(len(task.fail_to_pass)), str(kept), "yes" if task.holdout else ""]
