"""What to do next. More trials are advised only where they can settle something at a sane price."""

import math
from collections import Counter
from statistics import fmean

from doclift.analysis.comparison import ArmComparison, SuspectTask
from doclift.analysis.design import Analysis
from doclift.report.measures import NOUNS, changed_measures, likeliest_measure
from doclift.report.numbers import dollars
from doclift.stats.power import Needed, likely_rates, needed_for_half_width, needed_for_lift
from doclift.stats.ratio_power import USUAL_DEVIATION, needed_for_ratio
from doclift.stats.ratios import Ratio
from doclift.wording import count

# As much again as the comparison has taken is always sane, and so is what its budget allows.
SANE_USD = 100
SANE_TRIALS = 1000
SANE_UNPRICED_TRIALS = 200

EXTEND = "doclift run --extend RUN"

_SUSPECTS_NAMED = 3
_TASKS_TO_ADD = {
    "saturated-all-pass": "harder tasks",
    "saturated-all-fail": "easier tasks, after `doclift validate`",
}


def open_suspects(comparison: ArmComparison) -> list[SuspectTask]:
    """The tasks that moved in too few trials to prove it, where that could change a decision."""
    if comparison.pending_pairs or "not-delivered" in comparison.flags:
        return []
    if comparison.verdict not in ("helps", "harms"):
        return comparison.suspects
    same_way = "helped" if comparison.verdict == "helps" else "harmed"
    return [suspect for suspect in comparison.suspects if suspect.direction != same_way]


def suspect_advice(comparison: ArmComparison) -> str:
    """How to settle the first few tasks that may have moved, and a measure that may have."""
    said = []
    for suspect in open_suspects(comparison)[:_SUSPECTS_NAMED]:
        if suspect.repeats:
            price = _price(2 * suspect.repeats, suspect.cost_usd)
            said.append(
                f"To be sure of {suspect.task}, run it alone with {suspect.repeats} repeats ({price})."
            )
    if measure := likeliest_measure(comparison):
        said.append(f'To be sure of {NOUNS[measure]}, make a new run with `outcome = "{measure}"`.')
    return " ".join(said)


def what_next(comparison: ArmComparison, analysis: Analysis) -> str | None:
    """Advice on how to get a verdict, if one is lacking and that is the next thing to do."""
    if comparison.lift.lift is None:
        return None
    if "not-delivered" in comparison.flags:
        return "`doclift inventory` shows which files the agent loads; point to this text from one of them."
    if analysis.is_adaptive:
        return None
    measure = analysis.design.measure
    ratio = comparison.ratios[measure] if measure else None
    if measure and ratio and ratio.verdict == "inconclusive":
        return _for_measure(measure, ratio, comparison, analysis)
    if comparison.verdict != "inconclusive" or comparison.harmed_tasks:
        return None
    return _for_passes(comparison, analysis)


def _for_measure(measure: str, ratio: Ratio, comparison: ArmComparison, analysis: Analysis) -> str:
    if ratio.withheld and ratio.capped >= ratio.unknown:
        return "Raise the limit that cut trials short, and run again. More trials would not help."
    if ratio.withheld:
        return f"Find out why trials report no exact {measure}. More trials would not help."
    margin = analysis.design.margin
    tasks, repeats = _size(comparison)
    change = abs(math.log(ratio.value))
    goal = f"be sure of a change in {measure} of this size"
    if change < math.log1p(margin) / 2:
        goal = f"show that {NOUNS[measure]} changes by at most {margin * 100:.3g}%"
        change = math.log1p(margin) - change
    deviation = USUAL_DEVIATION if ratio.deviation is None else ratio.deviation
    needed = needed_for_ratio(math.exp(change), tasks, repeats, comparison.alpha, deviation)
    return _larger_plan(goal, needed, comparison, analysis)


def _for_passes(comparison: ArmComparison, analysis: Analysis) -> str | None:
    assert comparison.lift.interval and comparison.lift.lift is not None
    margin = analysis.design.margin
    is_bounded = max(map(abs, comparison.lift.interval)) <= margin
    saturated: Counter[str] = Counter()
    for pair in comparison.tasks:
        saturated.update(flag for flag in pair.flags if flag in _TASKS_TO_ADD)
    to_add = _TASKS_TO_ADD[max(_TASKS_TO_ADD, key=saturated.__getitem__)]
    ever_passed = any(pair.arm.passes or pair.control.passes for pair in comparison.tasks)
    is_saving = ever_passed and any(
        ratio.verdict == "lower" for ratio in changed_measures(comparison).values()
    )
    # Beside a verdict on a measure, the question is no longer a gain in passes, but a bound on the loss.
    needs_only_bound = is_saving or (ever_passed and analysis.design.measure is not None)
    if is_bounded and needs_only_bound:
        return None
    if saturated.total() == len(comparison.tasks) and not needs_only_bound:
        return (
            f"Every task ended the same under both conditions, so more repeats would not help. Add {to_add}."
        )
    if is_bounded:
        tasks = to_add if saturated else "more tasks"
        return f"Too few tasks both pass and fail, so more repeats would not help. Add {tasks}."
    lift = comparison.lift.lift
    tasks_now, repeats = _size(comparison)
    rates = likely_rates(pair.control for pair in comparison.tasks)
    if abs(lift) > margin / 2:
        goal = "be sure of a gap in passes of this size"
        # Likely rates are never 0 or 1, so they leave less room than a clean sweep took.
        lowest = -0.99 * fmean(rates)
        highest = 0.99 * (1 - fmean(rates))
        needed = needed_for_lift(min(max(lift, lowest), highest), tasks_now, repeats, comparison.alpha, rates)
    else:
        goal = f"show that the pass rate changes by at most {margin * 100:.3g} percentage points"
        rates += likely_rates(pair.arm for pair in comparison.tasks)
        needed = needed_for_half_width(margin - abs(lift), tasks_now, repeats, comparison.alpha, rates)
    return _larger_plan(goal, needed, comparison, analysis)


def _size(comparison: ArmComparison) -> tuple[int, int]:
    """The comparison's tasks and repeats."""
    return len(comparison.tasks), max(pair.arm.planned for pair in comparison.tasks)


def _larger_plan(goal: str, needed: Needed, comparison: ArmComparison, analysis: Analysis) -> str:
    tasks, repeats = _size(comparison)
    ways = {}  # the trials that each adds
    if needed.tasks:
        more = max(needed.tasks, tasks + 1)
        ways[f"{more} tasks at {count(repeats, 'repeat')}"] = 2 * (more - tasks) * repeats
    if needed.repeats:
        more = max(needed.repeats, repeats + 1)
        ways[f"{more} repeats of these tasks"] = 2 * tasks * (more - repeats)
    each_usd = _trial_usd(comparison, analysis)
    most = max(2 * tasks * repeats, _sane_trials(each_usd, analysis))
    sane = {way: trials for way, trials in ways.items() if trials <= most}
    if not sane:
        size = "far more trials"
        if ways:
            fewest = min(ways.values())
            size = f"{_price(fewest, each_usd and each_usd * fewest, 'more ')}"
        return (
            f"To {goal} would take {size}, which is hardly worth it.{_cheaper_question(comparison, analysis)}"
        )
    trials = max(sane.values())
    price = _price(trials, each_usd and each_usd * trials, "more ")
    advice = f"To {goal}, plan on {', or '.join(sane)} ({'up to ' * (len(set(sane.values())) > 1)}{price})."
    if analysis.run:
        advice += f" Add them, then `{EXTEND}` with this run's folder pays only for the new trials."
    return advice


def _cheaper_question(comparison: ArmComparison, analysis: Analysis) -> str:
    if changed_measures(comparison) or analysis.design.measure or analysis.design.outcome != "pass":
        return ""
    return " A check on what the agent does needs fewer trials: make one the `outcome`."


def _trial_usd(comparison: ArmComparison, analysis: Analysis) -> float | None:
    """What one of the comparison's trials has cost on average."""
    names = (comparison.arm, comparison.control)
    sides = [side for side in analysis.arms if side.agent == comparison.agent and side.arm in names]
    priced = sum(side.counted - side.unpriced for side in sides)
    return sum(side.spend_usd or 0 for side in sides) / priced if priced else None


def _sane_trials(each_usd: float | None, analysis: Analysis) -> float:
    if each_usd is None:
        return SANE_UNPRICED_TRIALS
    if not each_usd:
        return SANE_TRIALS
    left_usd = 0.0
    if analysis.run and analysis.run.budget_usd:
        left_usd = analysis.run.budget_usd - (analysis.spend_usd or 0)
    return min(SANE_TRIALS, max(SANE_USD, left_usd) / each_usd)


def _price(trials: int, cost_usd: float | None, more: str = "") -> str:
    words = count(trials, f"{more}trial")
    if not cost_usd:
        return words
    if cost_usd >= 10:
        return f"{words}, about ${cost_usd:,.0f}"
    return f"{words}, about {dollars(cost_usd)}"
