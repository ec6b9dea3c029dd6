"""The parts of new tests that hold them to a choice of the reference: a value, or a way to do the work."""

import re

from doclift.authoring.demands.change import Change, Demand
from doclift.authoring.demands.expectations import unexplained_assertions

_LITERAL = r"""-?\d+(?:\.\d+)?\b|"[^"\n]+"|'[^'\n]+'"""
_SETTING = re.compile(rf"""\b([A-Za-z]\w+)["']? ?[:=] ?({_LITERAL})""")
_CHECK = re.compile(r"\bassert|\bexpect\(|===")
_MOCK = re.compile(r"(?i)mock|patch[.(]|\bspyOn\(|\bstub\w*\(|\b(?:vi|jest)\.fn\b")
_CALLED = re.compile(r"(\w+)\(")
_PATCH_TARGET = re.compile(r"""^["'](?:\w+\.)+(\w+)["'],""")  # on a line of its own
_FAKE_METHOD = re.compile(r"^(?:async )?def ([a-z]\w+)\(self\b")
_TAKEN_APART_OR_SET = re.compile(r"""(\w+)(?:\[|\.\w|["']?(?:: |\]? = ))""")


def binding_lines(change: Change, told: str, untold: list[Demand]) -> list[str]:
    """The new statements that expect what nothing tells, or fake a call that only the reference makes.

    What `told` already says is left out. Of the `untold` demands, a single word counts as such a value,
    and so does the shape of a constant or an environment variable.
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
    listed = [demand.shown or demand.text for demand in untold]
    statements = list(unexplained_assertions(change, told, listed))
    lines = []
    for line in change.new_lines(change.hidden):
        is_pinned = _CHECK.search(line) and any(pattern.search(line) for pattern in settings)
        is_faked = not calls.isdisjoint(_replaced_names(line))
        shows_shape = not constants.isdisjoint(_TAKEN_APART_OR_SET.findall(line))
        if (is_pinned or is_faked or shows_shape) and not any(line in found for found in statements):
            lines.append(line)
    return list(dict.fromkeys([*lines, *statements]))


def _untold_settings(change: Change, told: str) -> list[re.Pattern[str]]:
    """A pattern for each `key: value` that the reference adds, by which to find it in a test."""
    patterns = []
    for key, literal in dict.fromkeys(_SETTING.findall("\n".join(change.new_lines(change.reference)))):
        value = literal.strip("\"'")
        pattern = re.compile(rf"\b{key}\b(?:\W|to(?:Be|Equal))*?(?<![\w.]){re.escape(value)}(?!\w|\.\d)")
        is_told = pattern.search(told) or (not value[-1].isdigit() and re.search(_quoted(value), told))
        if not is_told:
            patterns.append(pattern)
    return patterns


def _quoted(value: str) -> str:
    return rf"""["'`]{re.escape(value)}["'`]"""


def _replaced_names(line: str) -> set[str]:
    """The members that a line replaces: it assigns to them, names them in a string or defines them."""
    if not _MOCK.search(line):
        return {*_PATCH_TARGET.findall(line), *_FAKE_METHOD.findall(line)}
    assigned = re.findall(r"(\w+)(?:\.(?:return_value|side_effect))? = |(\w+): (?:vi|jest)\.fn", line)
    named = re.findall(r"""(?:patch(?:\.object)?|setattr|spyOn)\([^()]*?(\w+)["']""", line)
    return {*map("".join, assigned), *named}
