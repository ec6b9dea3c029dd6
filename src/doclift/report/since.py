"""Two runs side by side."""

from dataclasses import asdict
from typing import Any

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.since import RunChange, Since
from doclift.report.headline import VERDICTS, points_range
from doclift.report.table import Table

_BY_DIGEST = ("instructions", "input")


def since_tables(since: Since) -> list[Table]:
    name = since.old.run.path.resolve().name if since.old.run else ""
    changes = [[change.what, change.name, _how(change)] for change in since.changes]
    lifts = []
    for old, new in since.comparisons:
        if either := new or old:
            lifts.append([either.agent, f"{either.arm} against {either.control}", _lift(old), _lift(new)])
    return [
        Table(f"Changed since {name}", ["what", "of", "change"], changes or [["nothing", "", ""]]),
        Table(
            "The pass rate then and now (each run stands alone)", ["agent", "condition", "then", "now"], lifts
        ),
    ]


def since_json(since: Since) -> dict[str, Any]:
    comparisons = []
    for old, new in since.comparisons:
        if either := new or old:
            names = {"agent": either.agent, "control": either.control, "arm": either.arm}
            comparisons.append({**names, "old": _lift_json(old), "new": _lift_json(new)})
    return {
        "run": str(since.old.run.path) if since.old.run else None,
        "changes": [asdict(change) for change in since.changes],
        "comparisons": comparisons,
    }


def _lift_json(comparison: ArmComparison | None) -> dict[str, Any] | None:
    return asdict(comparison.lift) if comparison else None


def _how(change: RunChange) -> str:
    if change.old is None:
        return "added"
    if change.new is None:
        return "removed"
    if change.what in _BY_DIGEST:
        return "changed"
    return f"{change.old} to {change.new}"


def _lift(comparison: ArmComparison | None) -> str:
    if comparison is None:
        return "not compared"
    lift = comparison.lift
    verdict = VERDICTS[lift.verdict]
    return f"{verdict}: {points_range(lift.interval)}" if lift.interval else verdict
