"""Text from agents, repositories and users stays text wherever it is shown."""

import re

# Control codes, direction overrides, and the surrogates that stand for a file name's invalid bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!]|^[-+=](?![\d.])")
_LIVE = re.compile(r"[@#](?=\S)|:(?=[\w/+-])(?<!\d:)|www(?=\.)|GH(?=-\d)", re.IGNORECASE)


def printable(text: str) -> str:
    """The text with whatever would steer a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def markdown_text(text: str) -> str:
    """One line that GitHub shows as it is: no markup, link, image, mention or emoji."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
    # GitHub finds these after it has parsed the Markdown, so a backslash does not stop it.
    return _LIVE.sub("\\g<0>\u2060", escaped)
