"""Verdicts on cost, tokens, time and steps in words."""

import math
from collections import defaultdict
from dataclasses import replace

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.numbers import how_sure
from doclift.stats.ratios import Ratio
from doclift.wording import count

NOTABLE = 0.03  # a smaller change is no news, however sure, unless it is the planned outcome
NO_TIME = 0.05  # seconds, which a report would show as 0.0

NOUNS = {
    "cost": "the cost",
    "time": "the time",
    "tokens": "the use of tokens",
    "steps": "the number of steps",
}

_PHRASES = {
    "cost": {"lower": "cost {}less", "higher": "cost {}more", "same": "cost the same"},
    "time": {"lower": "was {}faster", "higher": "took {}longer", "same": "took as long"},
    "tokens": {"lower": "used {}fewer tokens", "higher": "used {}more tokens", "same": "used as many tokens"},
    "steps": {"lower": "took {}fewer steps", "higher": "took {}more steps", "same": "took as many steps"},
}


def changed_measures(comparison: ArmComparison) -> dict[str, Ratio]:
    """The measures that are shown to have changed notably, the most telling first.

    Tokens and steps explain cost and time. They are left out beside those, unless they went the other way.
    """
    changed: dict[str, Ratio] = {}
    for name in _PHRASES:
        ratio = comparison.ratios.get(name)
        if not ratio or ratio.verdict not in ("lower", "higher"):
            continue
        is_told = any(other.verdict == ratio.verdict for other in changed.values())
        if not ratio.secondary:
            changed = {name: ratio, **changed}
        elif abs(ratio.value - 1) >= NOTABLE and (name in ("cost", "time") or not is_told):
            changed[name] = ratio
    return changed


def change_words(name: str, ratio: Ratio) -> str:
    """What the agent did, for a ratio with a verdict: "was 31% faster", "cost the same, within 4%"."""
    phrase = _PHRASES[name][ratio.verdict]
    assert ratio.these_interval
    low, high = ratio.these_interval
    high = math.inf if high is None else high
    if ratio.verdict == "same":
        return f"{phrase}, within {max(1, math.ceil(100 * max(1 - low, high - 1)))}%"
    if ratio.capped or ratio.unknown or not low - 1e-9 <= ratio.value <= high + 1e-9:
        # The estimate leaves out what is not known, so only the bound is safe to state.
        least = math.floor(100 * (1 - high if ratio.verdict == "lower" else low - 1))
        return phrase.format(f"at least {least}% " if least else "")
    change = round(100 * abs(ratio.value - 1))
    return phrase.format(f"{change:,}% " if change else "under 1% ")


def doubt_words(ratio: Ratio | None) -> str:
    """Why there is no verdict on a measure."""
    if ratio is None:
        return "there was too little of it to compare"
    if ratio.withheld:
        return gap_words(ratio) or "trials are left to run"
    if ratio.these_interval is None:
        return "the trials are too few"
    return f"it may be {change_range(ratio.these_interval)}"


def gap_words(ratio: Ratio) -> str:
    """How many of a measure's amounts are not known. Empty if all are."""
    gaps = []
    if ratio.capped:
        gaps.append(f"{count(ratio.capped, 'trial')} cut short")
    if ratio.unknown:
        gaps.append(f"{count(ratio.unknown, 'trial')} without an exact amount")
    return " and ".join(gaps)


def more_or_less(value: float) -> str:
    """A ratio as a change, such as "12% more"."""
    if abs(value - 1) < 1e-9:
        return "the same"
    change = round(100 * abs(value - 1))
    size = f"{change:,}%" if change else "under 1%"
    return f"{size} {'more' if value > 1 else 'less'}"


def change_range(interval: tuple[float, float | None]) -> str:
    """An interval of a ratio as changes, rounded outwards: "8% to 15% more"."""
    low = math.floor(100 * interval[0] + 1e-9) - 100
    if interval[1] is None or interval[1] > 100:
        return f"at least {low:,}% more" if low > 0 else f"anywhere from {-low}% less to far more"
    high = math.ceil(100 * interval[1] - 1e-9) - 100
    if low == high:
        return more_or_less(1 + low / 100)
    if low < 0 < high:
        return f"anywhere from {-low}% less to {high:,}% more"
    nearest, furthest = sorted((abs(low), abs(high)))
    start = f"{nearest:,}% to" if nearest else "up to"
    return f"{start} {furthest:,}% {'more' if high > 0 else 'less'}"


def _amount_range(name: str, interval: tuple[float, float | None]) -> str:
    """Such as "8% to 15% fewer tokens"."""
    change = change_range(interval)
    if name in ("tokens", "steps"):
        change = change.replace("less", "fewer")
    return f"{change} {'money' if name == 'cost' else name}"


def without_empty_ratios(analysis: Analysis) -> Analysis:
    """The analysis without its ratios of times that are too short to show."""
    comparisons = [without_empty_ratio(comparison, analysis) for comparison in analysis.comparisons]
    return replace(analysis, comparisons=comparisons)


def without_empty_ratio(comparison: ArmComparison, analysis: Analysis) -> ArmComparison:
    for side in analysis.arms:
        is_compared = side.agent == comparison.agent and side.arm in (comparison.arm, comparison.control)
        if is_compared and side.mean_seconds is not None and side.mean_seconds < NO_TIME:
            return replace(comparison, ratios=comparison.ratios | {"time": None})
    return comparison


def seen_words(comparison: ArmComparison) -> list[str]:
    """What was seen of the measures, beyond the sure changes that the headline gives."""
    if "not-delivered" in comparison.flags:
        return []
    said = []
    for name, ratio in changed_measures(comparison).items():
        if ratio.of_means and (ratio.of_means < 1) != (ratio.verdict == "lower"):
            total = more_or_less(ratio.of_means)
            said.append(f"That is for a typical trial. Summed over all trials, {NOUNS[name]} was {total}.")
    for name, ratio in _unproved(comparison).items():
        phrase = _PHRASES[name]["higher" if ratio.value > 1 else "lower"]
        seen = phrase.format(f"{abs(ratio.value - 1):,.0%} ")
        said.append(f"In these trials the agent {seen}, but that could be chance.")
    return said


def _unproved(comparison: ArmComparison) -> dict[str, Ratio]:
    """The notable differences that have no verdict: in what is paid, and in the likeliest other measure."""
    paid = "cost" if comparison.ratios.get("cost") else "tokens"
    notable = {}
    for name, ratio in comparison.ratios.items():
        if ratio and ratio.verdict in ("inconclusive", "same") and not ratio.withheld:
            is_asked_for = name == paid or not ratio.secondary or name == likeliest_measure(comparison)
            if is_asked_for and abs(ratio.value - 1) >= NOTABLE:
                notable[name] = ratio
    return notable


def likeliest_measure(comparison: ArmComparison) -> str | None:
    """The measure that has no verdict only because several were tested, if no other has changed."""
    if comparison.pending_pairs or "not-delivered" in comparison.flags or changed_measures(comparison):
        return None
    suspects = []
    for name, ratio in comparison.ratios.items():
        if not ratio or ratio.verdict != "inconclusive" or not ratio.secondary or ratio.withheld:
            continue
        if ratio.p and ratio.p <= comparison.alpha and abs(ratio.value - 1) >= NOTABLE:
            suspects.append((ratio.p, name))
    return min(suspects)[1] if suspects else None


def measure_certainty(comparison: ArmComparison) -> list[str]:
    """How sure each stated change in a measure is, and which measures have no verdict for want of amounts."""
    said = []
    for name, ratio in (changed_measures(comparison) | _unproved(comparison)).items():
        if not ratio.these_interval or not ratio.alpha:
            continue
        sure = how_sure(ratio.alpha)
        if gaps := gap_words(ratio):
            sure += f", allowing for {gaps}"
        said.append(f"A trial takes {_amount_range(name, ratio.these_interval)} ({sure}).")
    withheld = defaultdict(list)
    for name, found in comparison.ratios.items():
        if found and found.withheld and found.secondary and not comparison.pending_pairs and gap_words(found):
            withheld[gap_words(found)].append(name)
    return said + [f"No verdict on {' or '.join(names)}, with {gaps}." for gaps, names in withheld.items()]
