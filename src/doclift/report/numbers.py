"""Numbers as every report spells them. What is not known is never shown as zero."""

import math

from doclift.stats.lift import Interval

NOT_KNOWN = "not known"


def points(share: float) -> str:
    """A difference of rates, in percentage points. One that is not zero never looks like it."""
    if abs(share) < 1e-12:
        return "0"
    if abs(share) < 0.0005:
        return "just above 0" if share > 0 else "just below 0"
    if abs(share) < 0.00995:
        return f"{share * 100:+.1f}"
    return f"{share * 100:+.0f}"


def span(interval: Interval) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def percent(share: float | None) -> str:
    return NOT_KNOWN if share is None else f"{share:.0%}"


def how_sure(alpha: float) -> str:
    """The confidence of an interval, rounded down: "97% sure"."""
    return f"{math.floor(100 - alpha * 100 + 1e-9)}% sure"


def chance_words(p: float) -> str:
    """A p-value as a sentence."""
    if p >= 0.25:
        return "Chance alone could easily give such a gap."
    often = "less than 1 time in 1,000" if p < 0.001 else f"about 1 time in {math.floor(1 / p + 1e-9):,}"
    return f"Chance alone would give such a gap {often}."


def chance_bound(alpha: float) -> str:
    """An error rate in words: "at most 1 of 20"."""
    return f"at most 1 of {math.floor(1 / alpha + 1e-9):,}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return NOT_KNOWN
    if amount == 0 or amount >= 0.01:
        return f"${amount:,.2f}"
    if amount >= 0.0001:
        return f"${amount:.4f}"
    return "<$0.0001"
