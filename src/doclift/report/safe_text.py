"""Text from agents, repositories and users stays text wherever it is shown."""

import re

# Control codes, direction overrides, and the surrogates that stand for a file name's invalid bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with whatever would steer a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
