"""What new tests expect, and whether an agent could know it."""

import posixpath
import re
from collections.abc import Iterator

from doclift.authoring.demands.assertions import Assertion, assertions_in
from doclift.authoring.demands.change import Change
from doclift.authoring.roles import is_code
from doclift.authoring.source import Source
from doclift.authoring.symbols import text_of

_READS_A_FILE = re.compile(r"\breadFile|\bBun\.file\(|\.read(?:_text)?\(")
_CODE_LIKE = re.compile(r"\w\(|\w = |[a-z][A-Z]|[a-z]_[a-z]")
_TELLING_CHARACTERS = 24  # the rest of a pattern may be escaped
_WILDCARD = re.compile(r"\.[*+]\??|\\[a-z][*+]?|[$^|]|\$?\{[^{}]*\}")
_QUOTED = re.compile(r"""`[^`]+`|"[^"\n]+"|“[^”\n]+”|(?<!\w)'[^'\n]+'(?!\w)""")
_WORDS_OF_A_MESSAGE = 3


def unexplained_assertions(change: Change, told: str, listed: list[str]) -> Iterator[str]:
    """The new assertions whose expectation follows from neither the prompt nor the test's own input.

    The prompt has the description `told`, and gives the `listed` names and messages letter for letter.
    """
    for path in filter(is_code, change.hidden):
        text = text_of(change.hidden[path])
        old = flattened(text_of(change.before(path)))
        assertions = list(assertions_in(path, text))
        explainer = _Explainer(change, told, listed, _inputs(path, text, assertions))
        for assertion in assertions:
            if flattened(assertion.code) not in old and not explainer.explains(assertion):
                yield assertion.code


def _inputs(path: str, text: str, assertions: list[Assertion]) -> str:
    """The code and strings of a test file, without its comments, its titles and what it expects."""
    text = _unindented(text)
    for assertion in assertions:
        text = text.replace(_unindented(assertion.code), assertion.inputs)
    source = Source.of(path, text)
    return flattened("\n".join([source.code, *source.strings]))


def _unindented(code: str) -> str:
    return re.sub(r"(?m)^[ \t]+", "", code)


def demanded_code(change: Change) -> str | None:
    """A piece of the reference that a new test looks for in the source itself, if there is one."""
    names = {posixpath.basename(path) for path in change.reference if is_code(path)}
    written = "\n".join(change.new_lines(change.reference))
    for path in filter(is_code, change.hidden):
        text = text_of(change.hidden[path])
        named = set(map(posixpath.basename, Source.of(path, text).strings))
        if "getsource(" not in text and not (_READS_A_FILE.search(text) and named & names):
            continue
        old = flattened(text_of(change.before(path)))
        for assertion in assertions_in(path, text):
            if flattened(assertion.code) not in old:
                for part in _expected_texts(assertion):
                    start = part[:_TELLING_CHARACTERS]
                    if _CODE_LIKE.search(start) and start in written:
                        return part
    return None


def _expected_texts(assertion: Assertion) -> list[str]:
    """The strings that an assertion expects, and of a pattern the parts between its wildcards."""
    parts = []
    for string in assertion.strings:
        parts += _WILDCARD.split(string)
    return [part.strip() for part in parts]


class _Explainer:
    """What an agent knows when it writes the code that one test file checks."""

    def __init__(self, change: Change, told: str, listed: list[str], inputs: str) -> None:
        self._change = change
        lines = "\n".join([told, *listed]).split("\n")
        self._told = flattened(" ".join(lines)).lower()
        self._quoted = flattened(" ".join([*_QUOTED.findall(told), *listed])).lower()
        self._messages = [_as_pattern(line) for line in lines if re.search(r"\w\w .*\{\w+\}", line)]
        self._inputs = inputs
        self._written = "\n".join(change.new_lines(change.reference))

    def explains(self, assertion: Assertion) -> bool:
        if assertion.checks_a_call:
            return False
        numbers = [number for number in assertion.numbers if not _has(self._inputs, number)]
        for value in [*numbers, *assertion.error_types]:
            if _has(self._written, value) and not _has(self._told, value.lower()):
                return False
        return all(self._is_given(text) or self._is_old(text) for text in _expected_texts(assertion))

    def _is_given(self, text: str) -> bool:
        text = flattened(text)
        # Words that a description merely uses need not be those of an agent's message.
        told = self._quoted if self._is_in_a_new_message(text) else self._told
        if re.fullmatch(r"\w+", text):
            return _has(told, text.lower()) or _has(self._inputs, text)
        is_filled_in = any(message.fullmatch(text) for message in self._messages)
        return is_filled_in or text.lower() in told or text in self._inputs

    def _is_in_a_new_message(self, text: str) -> bool:
        for source in self._change.written.values():
            for string in source.strings:
                if text in string and len(string.split()) >= _WORDS_OF_A_MESSAGE:
                    return True
        return False

    def _is_old(self, text: str) -> bool:
        """Whether the code said this before. Where the reference says it too, that was a choice."""
        return text not in self._written and self._change.base_holds(text)


def _has(text: str, word: str) -> bool:
    """Whether a text has a word. A number is the same with and without separators, as `10_000` is."""
    digits = word.replace("_", "")
    pattern = "_?".join(digits) if digits.isdecimal() else re.escape(word)
    return bool(re.search(rf"\b{pattern}\b", text))


def _as_pattern(message: str) -> re.Pattern[str]:
    """Matches a message with anything in its blanks."""
    return re.compile(".*".join(map(re.escape, re.split(r"\{\w+\}", flattened(message)))))


def flattened(code: str) -> str:
    """Code on one line, so that it can be found whatever its indentation."""
    return " ".join(code.split())
