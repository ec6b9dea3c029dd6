"""Whether one action is an event, and how to quote it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from doclift.actions.model import Action, ActionKind
from doclift.git.globs import matcher
from doclift.patterns import PatternTimeout, TimedPattern
from doclift.spec.event import EventSpec
from doclift.spec.table import as_list

_QUOTE_CHARS = 200
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+\)?=")
ActionTest = Callable[[Action], bool | None]
"""Whether an action is an event. `None`: it may be."""


def quote(action: Action, event: EventSpec | None = None) -> str:
    """An action in a few words."""
    return shorten(around_match(describe(action, event), event))


def describe(action: Action, event: EventSpec | None = None) -> str:
    """An action in words. For `added` and `said`, the line that matches."""
    if event and (pattern := event.added or event.said):
        lines = action.added if event.added else action.subject.splitlines()
        line = next((line for line in lines if _pattern(pattern).search(line)), action.subject)
        return f"added to {action.subject}: {line}" if event.added else f"said {line}"
    if event and event.ran and names_a_variable(event.ran):
        return " ".join(["ran", *_matching_variables(action, event.ran), action.subject])
    return str(action)


def around_match(words: str, event: EventSpec | None) -> str:
    """Leave out the middle of a long description, so that its start shows what `added` or `said` found."""
    pattern = event and (event.added or event.said)
    with suppress(PatternTimeout):
        found = _pattern(pattern).search(words) if pattern else None
        if found and found.end() > _QUOTE_CHARS and found.start() > _QUOTE_CHARS // 2:
            return f"{words[:50]}...{words[found.start() - 40 :]}"
    return words


def shorten(words: str, most: int = _QUOTE_CHARS) -> str:
    words = " ".join(words.split())
    return words if len(words) <= most else words[: most - 3] + "..."


def action_kind(event: EventSpec) -> ActionKind:
    """The kind of action that an event is."""
    kind = event.kind
    return "edited" if kind == "added" else kind


def matcher_of(event: EventSpec) -> ActionTest:
    """The test for an action of an event's kind."""
    if event.ran is not None:
        return _runs(event.ran)
    if event.added is not None:
        return _adds(event.added, event.in_)
    if event.said is not None:
        pattern = _pattern(event.said)
        return lambda action: pattern.search(action.subject) is not None
    if event.skill is not None:
        names = as_list(event.skill)
        return lambda action: action.subject in names or action.subject.rpartition(":")[2] in names
    if event.tool is not None:
        return _calls(event.tool)
    holds = holds_path(tuple(as_list(event.read or event.edited or [])))
    return lambda action: holds(action.subject)


@lru_cache(maxsize=1024)
def _pattern(pattern: str) -> TimedPattern:
    return TimedPattern(pattern, re.MULTILINE)


def names_a_variable(pattern: str) -> bool:
    """Whether a pattern for `ran` has a NAME=. Only then does it see the variables before a command."""
    return _VARIABLE.search(pattern) is not None


def _runs(pattern: str) -> ActionTest:
    starts = _starts_with(pattern)

    def runs(action: Action) -> bool:
        return starts(action.subject) or (action.alias != action.subject and starts(action.alias))

    if names_a_variable(pattern):
        return lambda action: runs(action) or bool(_matching_variables(action, pattern))
    return runs


def _matching_variables(action: Action, pattern: str) -> list[str]:
    starts = _starts_with(pattern)
    return [variable for variable in action.variables if starts(f"{variable} {action.alias}")]


@lru_cache(maxsize=1024)
def _starts_with(pattern: str) -> Callable[[str | None], bool]:
    compiled = _pattern(pattern)

    @lru_cache(maxsize=1024)
    def starts(command: str | None) -> bool:
        found = compiled.search(command or "")
        return found is not None and found.start() == 0

    return starts


@lru_cache(maxsize=1024)
def holds_path(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """The test of whether a path is inside the repository and matches the globs."""
    spec = matcher(globs)

    @lru_cache(maxsize=2048)
    def holds(path: str) -> bool:
        # An older pathspec answers None for no match, which here would mean "it may be".
        return not path.startswith(("/", "~", "$")) and bool(spec.match_file(path))

    return holds


def _adds(pattern: str, globs: str | list[str] | None) -> ActionTest:
    holds = holds_path(tuple(as_list(globs or "*")))
    compiled = _pattern(pattern)

    def has_match(lines: tuple[str, ...]) -> bool:
        return any(compiled.search(line) for line in lines)

    def adds(action: Action) -> bool | None:
        if not holds(action.subject):
            return False
        if has_match(action.added):
            return True
        return None if action.hides_text or has_match(action.perhaps_added) else False

    return adds


def _calls(name: str) -> ActionTest:
    """Each agent puts the server's name before an MCP tool's in its own way."""
    endings = tuple(separator + name.replace("-", "_") for separator in "_./")

    def calls(action: Action) -> bool:
        if name in (action.subject, action.alias):
            return True
        return action.alias is None and action.subject.replace("-", "_").endswith(endings)

    return calls
