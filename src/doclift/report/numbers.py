"""Numbers as every report spells them. What is not known is never shown as zero."""

import math

from doclift.stats.lift import Interval
from doclift.stats.ratios import Ratio

UNAVAILABLE = "unavailable"


def points(share: float) -> str:
    """A difference of rates, in percentage points. One that is not zero never looks like it."""
    if abs(share) < 1e-12:
        return "0"
    if abs(share) < 0.0005:
        return f"just {'above' if share > 0 else 'below'} 0"
    return f"{share * 100:+.{1 if abs(share) < 0.00995 else 0}f}"


def span(interval: Interval) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def percent(share: float | None) -> str:
    return UNAVAILABLE if share is None else f"{share:.0%}"


def confidence(alpha: float) -> str:
    return f"{100 - alpha * 100:.4g}%"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return UNAVAILABLE
    if amount == 0 or amount >= 0.01:
        return f"${amount:,.2f}"
    return "<$0.0001" if amount < 0.0001 else f"${amount:.4f}"


def times(ratio: Ratio | None) -> str:
    if ratio is None:
        return UNAVAILABLE
    if ratio.interval is None:
        return f"{ratio.value:.2f}x"
    # Rounded outwards, so that a narrow interval does not look like none.
    low, high = (
        math.floor(ratio.interval[0] * 100) / 100,
        math.ceil(min(ratio.interval[1], 1e300) * 100) / 100,
    )
    return f"{ratio.value:.2f}x ({low:.2f} to {high:{'.2f' if high < 100 else '.3g'}})"
