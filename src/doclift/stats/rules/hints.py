"""What is known for free about a task. It steers the search and never enters a confirmation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from doclift.stats.lift import Cell

TRUST_IN_HINTS = 0.8  # the rest is spread evenly, so a wrong hint costs about two more halvings


@dataclass(frozen=True)
class Earlier:
    """A task's results in earlier runs of the same agent, with the whole file and with none of it."""

    full: Cell
    none: Cell


def shares(rules: Sequence[str], hints: Mapping[str, float]) -> list[float]:
    """The chance that each rule is the one that matters, if one does. Only the hints' proportions count."""
    weights = [hints.get(rule, 0.0) for rule in rules]
    total = math.fsum(weights)
    if not total:
        return [1 / len(rules) for _ in rules]
    return [TRUST_IN_HINTS * weight / total + (1 - TRUST_IN_HINTS) / len(rules) for weight in weights]
