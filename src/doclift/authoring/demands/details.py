"""The parts of new tests that hold them to a choice of the reference: a value, or a way to do the work."""

import re
from collections.abc import Iterator

from doclift.authoring.demands.assertions import Assertion, assertions_in
from doclift.authoring.demands.change import Change, Demand
from doclift.authoring.roles import is_code
from doclift.authoring.symbols import added_lines, text_of
from doclift.git import Changes

_LITERAL = r"""-?\d+(?:\.\d+)?\b|"[^"\n]+"|'[^'\n]+'"""
_SETTING = re.compile(rf"""\b([A-Za-z]\w+)["']? ?[:=] ?({_LITERAL})""")
_CHECK = re.compile(r"\bassert|\bexpect\(|===")
_MOCK = re.compile(r"(?i)mock|patch[.(]|\bspyOn\(|\bstub\w*\(|\b(?:vi|jest)\.fn\b")
_CALLED = re.compile(r"(\w+)\(")
_PATCH_TARGET = re.compile(r"""^["'](?:\w+\.)+(\w+)["'],""")  # on a line of its own
_TAKEN_APART = re.compile(r"(\w+)(?:\[|\.\w)")
_COMMENT = ("#", "//", "/*", "*", '"""')
_LONGEST_LINE = 200
_WILDCARD = re.compile(r"\.[*+]\??|\\[a-z][*+]?|[$^|]|\$?\{[^{}]*\}")


def binding_lines(change: Change, told: str, untold: list[Demand]) -> list[str]:
    """The new statements that expect what nothing tells, or fake a call that only the reference makes.

    What `told` already says is left out. Of the `untold` demands, a single word counts as such a value,
    and so does the shape of a constant.
    """
    settings = _untold_settings(change, told)
    constants = set()
    for demand in untold:
        if demand.kind == "string" and " " not in demand.text:
            settings.append(re.compile(_quoted(demand.text)))
        elif demand.kind == "name" and demand.text.isupper():
            constants.add(demand.text)
    written = "\n".join(source.code for source in change.written.values())
    calls = set(_CALLED.findall(written)) - change.old_words
    statements = list(_unexplained(change, "\n".join([told, *(d.shown or d.text for d in untold)])))
    lines = []
    for line in _new_lines(change, change.hidden):
        is_pinned = _CHECK.search(line) and any(pattern.search(line) for pattern in settings)
        is_faked = not calls.isdisjoint(_replaced_names(line))
        is_taken_apart = not constants.isdisjoint(_TAKEN_APART.findall(line))
        if (is_pinned or is_faked or is_taken_apart) and not any(line in found for found in statements):
            lines.append(line)
    return list(dict.fromkeys([*lines, *statements]))


def _unexplained(change: Change, told: str) -> Iterator[str]:
    """The new assertions whose expectation follows from neither the prompt nor the test's own input."""
    for path in filter(is_code, change.hidden):
        text = text_of(change.hidden[path])
        old = flattened(text_of(change.before(path)))
        assertions = list(assertions_in(path, text))
        inputs = flattened(text)
        for assertion in assertions:
            inputs = inputs.replace(flattened(assertion.code), assertion.inputs)
        explainer = _Explainer(change, told, inputs)
        for assertion in assertions:
            if flattened(assertion.code) not in old and not explainer.explains(assertion):
                yield assertion.code


class _Explainer:
    """What an agent knows when it writes the code that one test file checks."""

    def __init__(self, change: Change, told: str, inputs: str) -> None:
        self._change = change
        self._told = flattened(told).lower()
        self._messages = [
            _as_pattern(line) for line in told.split("\n") if re.search(r"\w\w .*\{\w+\}", line)
        ]
        self._inputs = inputs
        self._written = "\n".join(_new_lines(change, change.reference))

    def explains(self, assertion: Assertion) -> bool:
        if assertion.checks_a_call:
            return False
        numbers = [number for number in assertion.numbers if not _has(self._inputs, number)]
        for value in [*numbers, *assertion.error_types]:
            if _has(self._written, value) and not _has(self._told, value.lower()):
                return False
        texts = [part.strip() for string in assertion.strings for part in _WILDCARD.split(string)]
        return all(self._is_given(text) or self._is_old(text) for text in texts)

    def _is_given(self, text: str) -> bool:
        text = flattened(text)
        is_filled_in = any(message.fullmatch(text) for message in self._messages)
        return is_filled_in or text.lower() in self._told or text in self._inputs

    def _is_old(self, text: str) -> bool:
        """Whether the code said this before. Where the reference says it too, that was a choice."""
        return text not in self._written and self._change.base_holds(text)


def _has(text: str, word: str) -> bool:
    return bool(re.search(rf"\b{re.escape(word)}\b", text))


def _as_pattern(message: str) -> re.Pattern[str]:
    """Matches a message with anything in its blanks."""
    return re.compile(".*".join(map(re.escape, re.split(r"\{\w+\}", flattened(message)))))


def flattened(code: str) -> str:
    """Code on one line, so that it can be found whatever its indentation."""
    return " ".join(code.split())


def _untold_settings(change: Change, told: str) -> list[re.Pattern[str]]:
    """A pattern for each `key: value` that the reference adds, by which to find it in a test."""
    patterns = []
    for key, literal in dict.fromkeys(_SETTING.findall("\n".join(_new_lines(change, change.reference)))):
        value = literal.strip("\"'")
        pattern = re.compile(rf"\b{key}\b(?:\W|to(?:Be|Equal))*?(?<![\w.]){re.escape(value)}(?!\w|\.\d)")
        is_told = pattern.search(told) or (not value[-1].isdigit() and re.search(_quoted(value), told))
        if not is_told:
            patterns.append(pattern)
    return patterns


def _quoted(value: str) -> str:
    return rf"""["'`]{re.escape(value)}["'`]"""


def _replaced_names(line: str) -> set[str]:
    """The members that a line gives a stand-in, by assigning to them or by naming them in a string."""
    if not _MOCK.search(line):
        return set(_PATCH_TARGET.findall(line))
    assigned = re.findall(r"(\w+)(?:\.(?:return_value|side_effect))? = |(\w+): (?:vi|jest)\.fn", line)
    named = re.findall(r"""(?:patch(?:\.object)?|setattr|spyOn)\([^()]*?(\w+)["']""", line)
    return {*map("".join, assigned), *named}


def _new_lines(change: Change, files: Changes) -> list[str]:
    lines: list[str] = []
    code = {path: file for path, file in files.items() if is_code(path)}
    for added in added_lines(change.before, code).values():
        lines += [line for line in added if not line.startswith(_COMMENT) and len(line) <= _LONGEST_LINE]
    return lines
