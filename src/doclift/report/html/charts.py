"""Where things stand in a chart, in percent of its width or height, so that it fits any screen."""

import math
from dataclasses import dataclass

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.numbers import dollars, points
from doclift.stats.lift import Interval


@dataclass(frozen=True)
class Bar:
    kind: str
    label: str
    interval: Interval
    left: float
    right: float
    point: float | None


@dataclass(frozen=True)
class Forest:
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    margin: tuple[float, float]
    margin_points: str


def forest(comparison: ArmComparison, analysis: Analysis) -> Forest:
    """Lay out a comparison's intervals. Zero is in the middle, and a page's comparisons share the scale."""
    margin = analysis.design.margin
    needed = margin
    for other in analysis.comparisons:
        low, high = other.lift.general_interval or other.lift.bounds or (0, 0)
        needed = max(needed, abs(low), abs(high))
    reach = next(step for step in (0.2, 0.4, 0.6, 1) if step >= needed)

    def place(share: float) -> float:
        return round(50 + 50 * share / reach, 2)

    lift = comparison.lift
    rows = (
        ("these", "On these tasks", lift.interval),
        ("like", "On other tasks like these", lift.general_interval),
        ("bounds", "However the missing trials end", lift.bounds),
    )
    point = None if lift.lift is None else place(lift.lift)
    bars = []
    for kind, label, interval in rows:
        if interval:
            bars.append(Bar(kind, label, interval, place(interval[0]), place(interval[1]), point))
    ticks = [(place(reach * step), points(reach * step)) for step in (-1, -0.5, 0, 0.5, 1)]
    return Forest(bars, ticks, (place(-margin), place(margin)), f"{margin * 100:.3g}")


@dataclass(frozen=True)
class Dot:
    name: str
    is_control: bool
    rate: float
    cost: float
    x: float
    y: float


@dataclass(frozen=True)
class Scatter:
    dots: list[Dot]
    ticks: list[tuple[float, str]]


def scatter(analysis: Analysis) -> Scatter | None:
    """Lay out each arm's pass rate against its spend a trial. None without two arms whose cost is known."""
    priced = []
    for arm in analysis.arms:
        if arm.spend_usd and arm.counted and not arm.unpriced:
            priced.append((arm, arm.spend_usd / arm.counted))
    if len(priced) < 2:
        return None
    most = max(cost for _, cost in priced) * 1.1
    unit = 10.0 ** math.floor(math.log10(most))
    reach = next(unit * step for step in (1, 2, 4, 6, 8, 10) if unit * step >= most)
    dots = []
    for arm, cost in priced:
        name = f"{arm.agent}: {arm.arm}" if analysis.has_several_agents else arm.arm
        rate = arm.passes / arm.counted
        x = round(100 * cost / reach, 2)
        y = round(100 - 100 * rate, 2)
        dots.append(Dot(name, arm.arm == analysis.design.control, rate, cost, x, y))
    return Scatter(dots, [(100 * step, dollars(reach * step)) for step in (0, 0.5, 1)])
