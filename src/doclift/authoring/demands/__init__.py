"""What new tests demand that nobody could guess: the reference's own names, arguments, paths and strings."""

from doclift.authoring.demands.change import Change, Demand
from doclift.authoring.demands.details import binding_lines
from doclift.authoring.demands.expectations import demanded_code, flattened
from doclift.authoring.demands.names import demanded_names
from doclift.authoring.demands.strings import demanded_strings

__all__ = ["Change", "Demand", "binding_lines", "demanded_code", "find_demands", "flattened"]


def find_demands(change: Change) -> list[Demand]:
    """All that the tests and the reference agree on, and that the base does not give."""
    demands: dict[str, Demand] = {}
    for demand in [*demanded_names(change), *demanded_strings(change)]:
        demands.setdefault(demand.text, demand)
    return list(demands.values())
