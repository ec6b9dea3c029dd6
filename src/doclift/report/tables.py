"""The tables of a report as plain cells, the same in every format."""

from collections.abc import Callable, Iterator

from doclift.analysis.design import Analysis
from doclift.report import words
from doclift.report.headline import WHOLE_RANGE, points_range
from doclift.report.hooks import hook_names
from doclift.report.judges import judge_tables
from doclift.report.measures import (
    NO_TIME,
    NOTABLE,
    change_range,
    gap_words,
    more_or_less,
    without_empty_ratios,
)
from doclift.report.numbers import NOT_KNOWN, dollars, percent
from doclift.report.rules import rules_table
from doclift.report.table import Table as Table
from doclift.stats.lift import Cell
from doclift.stats.ratios import Ratio


def tables(analysis: Analysis) -> Iterator[Table]:
    """The report's tables in reading order, without the empty ones."""
    made = [
        *by_task(analysis),
        by_tag(analysis),
        by_check(analysis),
        rules_table(analysis),
        cost(analysis),
        ratios(analysis),
        side_effects(analysis),
        *judge_tables(analysis),
        funnel(analysis),
        hooks(analysis),
        endings(analysis),
        deviations(analysis),
    ]
    return (table.without_empty_columns() for table in made if table.rows)


def _name(analysis: Analysis, agent: str, arm: str) -> str:
    return f"{agent}: {arm}" if analysis.has_several_agents else arm


def _cell(cell: Cell) -> str:
    scores = []
    if graded := cell.passes + cell.fails:
        scores.append(f"{cell.passes} of {graded}")
    if cell.missing:
        scores.append(f"{cell.missing} missing")
    return ", ".join(scores)


def _or_else(value: float | None, spell: Callable[[float], str], instead: str) -> str:
    return instead if value is None else spell(value)


def by_task(analysis: Analysis) -> Iterator[Table]:
    for comparison in analysis.comparisons:
        rows = []
        for pair in comparison.tasks:
            rows.append([pair.task, _cell(pair.control), _cell(pair.arm), words.task_words(pair)])
        title = "Trials passed, task by task"
        if len(analysis.comparisons) > 1:
            title += f" ({_name(analysis, comparison.agent, comparison.arm)})"
        yield Table(title, ["task", comparison.control, comparison.arm, "note"], rows)


def by_tag(analysis: Analysis) -> Table:
    """The change in each group of tasks. A tag that every task has would only repeat the verdict."""
    rows = []
    for comparison in analysis.comparisons:
        name = _name(analysis, comparison.agent, comparison.arm)
        for tag, lift in comparison.by_tag.items():
            interval = lift.interval or lift.bounds
            is_on_all = all(tag in analysis.design.tags.get(pair.task, ()) for pair in comparison.tasks)
            if interval and interval != WHOLE_RANGE and not is_on_all:
                rows.append([name, tag, points_range(interval)])
    return Table("Groups of tasks, by tag (only a hint)", ["condition", "tag", "the pass rate may be"], rows)


def by_check(analysis: Analysis) -> Table:
    """Each check's passes in each arm. It is empty for a single check, which would repeat the pass rates."""
    header = ["check"]
    checks: set[str] = set()
    for arm in analysis.arms:
        header.append(_name(analysis, arm.agent, arm.arm))
        checks.update(arm.checks)
    if len(checks) < 2:
        return Table("Trials passed, check by check", header, [])
    rows = []
    for check in sorted(checks):
        row = [check]
        for arm in analysis.arms:
            passes, trials = arm.checks.get(check, (0, 0))
            row.append(f"{passes} of {trials}" if trials else "")
        rows.append(row)
    return Table("Trials passed, check by check", header, rows)


def cost(analysis: Analysis) -> Table:
    """What each arm used. An amount that no arm has is left empty."""
    has_cost = any(arm.spend_usd for arm in analysis.arms)
    has_tokens = any(arm.mean_tokens for arm in analysis.arms)
    has_time = any((arm.mean_seconds or 0) >= NO_TIME for arm in analysis.arms)
    rows = []
    for arm in analysis.arms:
        if not arm.counted and not arm.spend_usd:
            continue
        row = [_name(analysis, arm.agent, arm.arm), f"{arm.passes} of {arm.counted}"]
        row.append(_or_else(arm.spend_usd, dollars, NOT_KNOWN) if has_cost else "")
        per_pass = _or_else(arm.cost_per_success, dollars, NOT_KNOWN if arm.passes else "no pass")
        row.append(per_pass if has_cost else "")
        row.append(_or_else(arm.mean_tokens, "{:,.0f}".format, NOT_KNOWN) if has_tokens else "")
        row.append(_or_else(arm.mean_seconds, "{:,.1f}".format, NOT_KNOWN) if has_time else "")
        rows.append(row)
    header = ["condition", "passed", "spend", "spend a pass", "tokens a trial", "seconds a trial"]
    return Table("Cost", header, rows if has_cost or has_tokens or has_time else [])


def ratios(analysis: Analysis) -> Table:
    """The planned measure, and the others in which the arms differ notably."""
    rows = []
    for comparison in without_empty_ratios(analysis).comparisons:
        if comparison.pending_pairs:
            continue
        name = _name(analysis, comparison.agent, comparison.arm)
        for measure, ratio in comparison.ratios.items():
            if ratio is None or (ratio.secondary and abs(ratio.value - 1) < NOTABLE):
                continue
            elsewhere = ""
            if ratio.interval and ratio.verdict != "inconclusive":
                elsewhere = change_range(ratio.interval)
            rows.append([name, measure, more_or_less(ratio.value), _how_sure(ratio), elsewhere])
    header = ["condition", "measure", "seen", "how sure", "on similar tasks"]
    return Table(f'What a typical trial used, against "{analysis.design.control}"', header, rows)


def _how_sure(ratio: Ratio) -> str:
    gaps = gap_words(ratio)
    if ratio.withheld:
        return f"no verdict: {gaps or 'trials are left to run'}"
    if ratio.these_interval is None:
        return "too few trials to say"
    lead = {"inconclusive": "could be chance", "same": "about the same"}.get(ratio.verdict, "very likely")
    allowing = f", allowing for {gaps}" if gaps else ""
    return f"{lead}: {change_range(ratio.these_interval).removeprefix('anywhere from ')}{allowing}"


def side_effects(analysis: Analysis) -> Table:
    rows = []
    for arm in analysis.arms:
        if arm.regressions is None and arm.adherence is None:
            continue
        regressions = "" if arm.regressions is None else f"{arm.regressions} of {arm.counted}"
        checks = [f"{name} {passes} of {trials}" for name, (passes, trials) in arm.adherence_checks.items()]
        adherence = _or_else(arm.adherence, percent, "")
        rows.append([_name(analysis, arm.agent, arm.arm), regressions, adherence, ", ".join(checks)])
    header = ["condition", "trials that broke what worked", "instructions followed", "check by check"]
    return Table("Beside passing the task", header, rows)


def funnel(analysis: Analysis) -> Table:
    rows = []
    for arm in analysis.arms:
        counts = arm.funnel
        if not counts or not counts.available:
            continue
        at_start = str(counts.at_start)
        if counts.cut:
            at_start += f" ({counts.cut} only in part)"
        rows.append(
            [
                _name(analysis, arm.agent, arm.arm),
                f"{counts.available} of {counts.trials}",
                at_start,
                str(counts.delivered - counts.at_start),
                _or_else(counts.followed, str, ""),
                str(counts.passed),
            ]
        )
    header = [
        "condition",
        "had the text",
        "sent at the start",
        "opened later",
        "then followed",
        "then passed",
    ]
    return Table("Did the text reach the model? (in trials)", header, rows)


def hooks(analysis: Analysis) -> Table:
    """Each arm's hooks. It is empty where no arm has any."""
    rows = []
    if any(arm.hooks for arm in analysis.arms):
        for arm in analysis.arms:
            names = NOT_KNOWN if arm.hooks is None else hook_names(arm.hooks)
            rows.append([_name(analysis, arm.agent, arm.arm), names or "none"])
    return Table("Hooks (commands that run by themselves as the agent works)", ["condition", "hooks"], rows)


def endings(analysis: Analysis) -> Table:
    rows = [
        [_name(analysis, arm.agent, arm.arm), words.reason_words(arm)] for arm in analysis.arms if arm.reasons
    ]
    return Table("Trials that did not simply finish", ["condition", "what happened"], rows)


def deviations(analysis: Analysis) -> Table:
    rows = []
    for deviation in analysis.deviations:
        minute = deviation.at[:16].replace("T", " ")
        rows.append([minute, deviation.kind, deviation.summary, deviation.reason or ""])
    return Table("Changes made after the run was planned", ["when (UTC)", "kind", "what", "reason"], rows)
