"""Text from agents, repositories and users stays text wherever it is shown."""

import re

# Control codes, direction overrides, and the surrogates that stand for a file name's invalid bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!]|^[-+=](?![\d.])")
_LIVE = re.compile(r"[@#](?=\S)|:(?=[\w/+-])(?<!\d:)|www(?=\.)|GH(?=-\d)", re.IGNORECASE)
_WITH_COMMANDS = re.compile(r"[^`]*(?:`[^`]+`(?!`)[^`]*)*")


def printable(text: str) -> str:
    """The text with whatever would steer a terminal spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def markdown_text(text: str) -> str:
    """One line that GitHub shows as it is: no markup, link, image, mention or emoji."""
    return _escaped(_one_line(text))


def markdown_sentences(text: str) -> str:
    """As `markdown_text`, but what stands between backticks is code, in which GitHub reads nothing."""
    line = _one_line(text)
    if not _WITH_COMMANDS.fullmatch(line):
        return _escaped(line)
    pieces = line.split("`")
    pieces[::2] = map(_escaped, pieces[::2])
    return "`".join(pieces)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _escaped(line: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", line)
    # GitHub finds these after it has parsed the Markdown, so a backslash does not stop it.
    return _LIVE.sub("\\g<0>\u2060", escaped)
