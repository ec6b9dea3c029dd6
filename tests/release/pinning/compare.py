"""Holding today's JSON against the release's."""

import pytest

WORDING = {"run", "sentence", "warnings", "evidence", "advice", "headline", "why", "notes", "quotes"}


def lost(old, new, may_differ=WORDING, place=""):
    """The places at which the new report no longer says what the old one did. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - may_differ:
            yield from lost(old[key], new.get(key, "missing"), may_differ, f"{place}.{key}")
        yield from (f"{place}.{key}" for key in old.keys() - new.keys())
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, may_differ, f"{place}[{position}]")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield place
