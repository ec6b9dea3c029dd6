"""Finding the assertions of a Python or JavaScript test, and what each expects."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from doclift.authoring.source import Source

_START = re.compile(
    r"\s*(?:await |return )?(?:expect[.(]|assert\b|(?:self|t)\.assert|with (?:pytest\.|self\.assert)"
    r"|[\w.()\[\]]+\.assert_\w+\()"
)
_LONGEST = 40  # lines
# What precedes the expected value: a matcher, a comparison, or the end of the actual value.
_BEFORE_EXPECTED = re.compile(
    r"\)\s*(?:\.(?:resolves|rejects)\s*)?\.to\w*[.(]| ==+ | in (?=[({\[])"
    r"|\.assert_\w+\(|\bmatch=|\.(?:start|end)swith\("
    r"|(?:self\.assert(?:Equal|\w+Regex)|assert\.(?:\w*[eE]qual|match|throws|rejects))\(.*?[\w)\]],\s",
    re.S,
)
_STRING = r"""[rfb]?(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_SOUGHT = re.compile(rf"({_STRING}) in |(?:assertIn|includes)\(\s*({_STRING})")
_MESSAGE = re.compile(rf",\s*\(?(?:\s*{_STRING})+\s*\)?\s*\Z")  # of Python's `assert`
_NEGATIVE = re.compile(r"\.not\.|\bnot in\b|assert not\b|assertNot|assert\.not|_not_|doesNot")
_CALL_CHECK = re.compile(
    r"Called(?:Exactly)?(?:Once)?With\(|calledWith|\.assert_\w+_with\(|\.assert_(?:any|has)_"
    r"|(?:call|await)_args|\.mock\.(?:calls|lastCall)"
)
_ERROR_TYPE = re.compile(r"(?:[rR]aises(?:Regex)?|warns|toThrow\w*|toBeInstanceOf)\(\s*(?:\w+\.)*([A-Z]\w+)")
_NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]+(?:\.\d+)?|\d\.\d+)\b")


class Assertion(NamedTuple):
    code: str
    inputs: str  # its code without what it expects
    strings: list[str]  # those that it expects, and not those that it puts in
    numbers: list[str]  # likewise, and of more than one digit
    error_types: list[str]
    checks_a_call: bool  # to a mock, with its arguments


def assertions_in(path: str, text: str) -> Iterator[Assertion]:
    """The assertions that expect something. Those that only rule something out are left out."""
    for code in _statements(path, text.split("\n")):
        if not _NEGATIVE.search(Source.of(path, code).code):
            parts = _expected_parts(code)
            inputs = code
            for part in parts:
                inputs = inputs.replace(part, "")
            expected = Source.of(path, f"({', '.join(parts)}")
            numbers = _NUMBER.findall(expected.code)
            is_call = bool(_CALL_CHECK.search(code))
            yield Assertion(code, inputs, expected.strings, numbers, _ERROR_TYPE.findall(code), is_call)


def _statements(path: str, lines: list[str]) -> Iterator[str]:
    for start, line in enumerate(lines):
        if not _START.match(line):
            continue
        for end in range(start + 1, min(start + _LONGEST, len(lines)) + 1):
            statement = textwrap.dedent("\n".join(lines[start:end]))
            goes_on = end < len(lines) and lines[end].lstrip().startswith(".")
            if _is_closed(Source.of(path, statement).code) and not goes_on:
                break
        yield statement.rstrip()


def _is_closed(code: str) -> bool:
    return sum(map(code.count, "([{")) <= sum(map(code.count, ")]}"))


def _expected_parts(code: str) -> list[str]:
    if code.startswith("assert ") and _is_closed(without_message := _MESSAGE.sub("", code)):
        code = without_message
    parts = list(map("".join, _SOUGHT.findall(code)))
    if found := _BEFORE_EXPECTED.search(code):
        parts.append(code[found.end() :])
    return parts
