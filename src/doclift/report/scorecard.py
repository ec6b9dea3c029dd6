"""A comparison as a scorecard, from which `report` gives the same verdict (docs/other-tools.md)."""

from operator import itemgetter

from doclift.analysis.design import Analysis, Design
from doclift.analysis.measures import CAPS
from doclift.analysis.scorecard.rows import COLUMNS
from doclift.records.attempt import Attempt
from doclift.records.results import Result
from doclift.sheets import sheet_text

Cells = dict[str, str | float | None]

_WHEN_NEEDED = (
    *("missing", "alpha", "margin", "look_alpha", "stopped"),
    *("planned_measure", "hit_cap", "tokens_partial", "warm_start_usd"),
)


def scorecard_report(analysis: Analysis) -> str:
    """Write a row of CSV for each trial. Excluded and unneeded trials are in no verdict, and get none."""
    rows = []
    for result in sorted(analysis.results, key=lambda result: result.trial):
        if result.outcome not in ("excluded", "unneeded"):
            rows.append(_measures(result, analysis) | _settings(result, analysis.design))
    columns = list(COLUMNS)
    for name in _WHEN_NEEDED:
        if any(row[name] for row in rows):
            columns.append(name)
    return sheet_text(columns, map(itemgetter(*columns), rows))


def _measures(result: Result, analysis: Analysis) -> Cells:
    attempt = result.attempt or Attempt(ending="")
    usage = attempt.own_usage
    cells: Cells = {
        **result.trial._asdict(),
        "cost_usd": usage.cost_usd,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "model": attempt.model,
        "seconds": attempt.seconds,
        "steps": attempt.steps,
        "regressions": None if result.regressed is None else int(result.regressed),
        "adherence": result.adherence,
        "hit_cap": int(attempt.ending in CAPS and attempt.ending != "timed-out"),
        "tokens_partial": int(usage.lacks_tokens),
        "warm_start_usd": attempt.warm_start_usd,
    }
    if analysis.plan:  # a row with another model than the planned one would be read as another agent's
        cells["model"] = analysis.plan.experiment.agents[result.trial.agent].model
    if result.counted:
        passed = int(result.outcome == "pass")
        timed_out = int(result.reason == "timed-out")
        cells.update(passed=passed, timed_out=timed_out, missing=None)
    else:
        missing = "pending" if result.resumable else result.outcome
        cells.update(passed=None, timed_out=None, missing=missing)
    return cells


def _settings(result: Result, design: Design) -> Cells:
    """What else the verdict rests on, where that is not the default."""
    cells: Cells = {"alpha": None, "margin": None, "look_alpha": design.last_look_alpha, "stopped": None}
    cells["planned_measure"] = design.measure
    if design.alpha != Design.alpha:
        cells["alpha"] = design.alpha
    if design.margin != Design.margin:
        cells["margin"] = design.margin
    if stop := design.stop_of(result.trial.agent, result.trial.arm):
        cells["look_alpha"] = stop.alpha
        cells["stopped"] = "futile" if stop.futile else "verdict"
    return cells
