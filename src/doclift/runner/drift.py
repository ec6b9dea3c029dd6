"""Telling another model from another name for the same one."""

import re

from doclift.gateway import Api, has_price
from doclift.records.transcript import Transcript

_MAKER = re.compile(r"^(?:.*/|(?:[a-z]+\.)+)")
_TIERS = ("opus", "sonnet", "haiku", "pro", "flash", "flash-lite")
_RELEASE = re.compile(
    r"(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d\d-\d\d|-\d{4}|-00\d|-0|-latest|-preview|-customtools|-v\d+(?::\d+)?|:latest|\[\w+\]|\.gguf)+$"
)


def _family(model: str) -> str:
    return _RELEASE.sub("", _MAKER.sub("", model.lower())).replace(".", "-")


def same_model(asked: str, answered: str, api: Api) -> bool:
    """An alias may resolve to a dated model, and a proxy's or a CLI's own name to a listed one."""
    asked_family, answered_family = _family(asked), _family(answered)
    if asked_family == answered_family:
        return True
    if not re.search(r"\d", asked_family) and set(asked_family.split("-")) <= set(answered_family.split("-")):
        return True  # "sonnet", "gemini-flash-latest"
    return asked_family not in _TIERS and not has_price(asked, api) and has_price(answered, api)


def main_model(transcript: Transcript) -> str | None:
    return next((e.model for e in transcript.exchanges if e.thread == 0 and e.model), None)


def drift(transcript: Transcript, api: Api, configured: str | None, so_far: str | None) -> str | None:
    """How the model differs from the configured one, or from the one that answered the run `so_far`.

    Subagents and helper calls may ask for a smaller model, but must get the one they ask for.
    """
    for exchange in transcript.exchanges:
        if not exchange.model:
            continue
        asked = (configured if exchange.thread == 0 else None) or exchange.requested_model
        if asked and not same_model(asked, exchange.model, api):
            return f"{exchange.model} answered in place of {asked}"
        if exchange.thread == 0 and (so_far := so_far or exchange.model) != exchange.model:
            return f"{exchange.model} answered, after {so_far} had earlier in the run"
    return None
