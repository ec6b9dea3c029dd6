"""A task's reference and tests beside its base."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from doclift.authoring.roles import is_code, is_lock, role_by_name
from doclift.authoring.source import Source
from doclift.authoring.symbols import added_lines, read_texts, text_of, words_of
from doclift.git import Changes, File, Tree
from doclift.instructions.kinds import PROSE, kind_of

DemandKind = Literal["name", "argument", "path", "string", "block", "pattern"]
COMMANDS = "task.toml"  # where a check's own command stands
_COMMENT = ("#", "//", "/*", "*", '"""')
_LONGEST_LINE = 200
_SETTINGS = re.compile(r"\.(?:env[\w.]*|toml|ya?ml|ini|cfg)$")  # in which # starts a comment


@dataclass(frozen=True)
class Demand:
    kind: DemandKind  # a block is a text of many lines; a pattern is one that a message must match
    text: str  # what the tests need, letter for letter
    test: str  # the file that needs it
    shown: str = ""  # with its signature or its blanks, if that says more
    place: str = ""  # the file from which the tests import it
    doc: str = ""  # what the reference tells its own users about it
    is_arbitrary: bool = False  # no convention of a language or a library can have decided it

    def is_given_by(self, text: str) -> bool:
        if self.kind == "path":
            return _names_path(text, self.text)
        if self.kind in ("name", "argument"):
            return self.text in words_of(text)
        if re.fullmatch(r"\w+", self.text):
            return self.text.lower() in words_of(text.lower())
        return " ".join(self.text.split()) in " ".join(text.split())


def _names_path(text: str, path: str) -> bool:
    """Whether a text names a file by its name, or as a module."""
    stem = re.sub(r"(?:/__init__|/index)?\.\w+$", "", path)
    folder, name = posixpath.split(stem)
    above = posixpath.basename(folder)
    spellings = [f"`{name}`", f"{name} module", f"module {name}", f"from {name} import"]
    if above:
        spellings += [f"{above}.{name}", f"{above}/{name}"]
    return posixpath.basename(path) in text or any(spelling in text for spelling in spellings)


class Change:
    def __init__(self, base: Tree, reference: Changes, hidden: Changes, commands: Sequence[str] = ()) -> None:
        """`commands` are checks that hold their test themselves, as `python -c` does."""
        self.base = base
        self.hidden = hidden
        self.reference = {
            path: file for path, file in reference.items() if path not in hidden and _is_behaviour(path)
        }
        self.docs = {
            path: file for path, file in reference.items() if path.endswith(PROSE) or "." not in path
        }
        self._commands = commands

    def before(self, path: str) -> File | None:
        return self.base.read(path) if path in self.base.paths else None

    @cached_property
    def written(self) -> dict[str, Source]:
        """What the reference adds, by path."""
        return {path: self._added(path, file) for path, file in self.reference.items()}

    @cached_property
    def tested(self) -> dict[str, Source]:
        """What the tests add, by path."""
        tested = {path: self._added(path, file) for path, file in self.hidden.items()}
        if self._commands:
            script = "\n".join(self._commands)
            quoted = Source.of(".sh", script).strings
            tested[COMMANDS] = Source(script, [*quoted, *Source.of(".py", "\n".join(quoted)).strings])
        return tested

    def _added(self, path: str, file: File | None) -> Source:
        if is_code(path):
            return Source.of(path, text_of(file)).beyond(Source.of(path, text_of(self.before(path))))
        lines = added_lines(self.before, {path: file})[path]
        if _SETTINGS.search(path):
            lines = [line for line in lines if not line.startswith("#")]
        return Source("", ["\n".join(lines)] if lines else [])

    def new_lines(self, files: Changes) -> list[str]:
        """The lines of code that some files add, without comments and very long lines."""
        lines: list[str] = []
        code = {path: file for path, file in files.items() if is_code(path)}
        for added in added_lines(self.before, code).values():
            lines += [line for line in added if not line.startswith(_COMMENT) and len(line) <= _LONGEST_LINE]
        return lines

    @cached_property
    def old_words(self) -> set[str]:
        """The words of the files that the reference changes, which is where an agent would look."""
        return words_of("\n".join(text_of(self.before(path)) for path in self.reference))

    @cached_property
    def old_strings(self) -> list[str]:
        """The strings of the code that the reference changes."""
        strings = []
        for path in filter(is_code, self.reference):
            strings += Source.of(path, text_of(self.before(path))).strings
        return strings

    @cached_property
    def _base_texts(self) -> dict[str, str]:
        # Instructions do not count, since one arm lacks them.
        return read_texts(self.base, [p for p in self.base.paths if not kind_of(p) and not is_lock(p)])

    def base_holds(self, text: str) -> bool:
        return any(text in held for held in self._base_texts.values())

    def base_code_matches(self, word: str, pattern: str) -> bool:
        """Whether some code of the base matches a pattern, which holds the word."""
        texts = self._base_texts.items()
        return any(word in held and is_code(path) and re.search(pattern, held) for path, held in texts)


def _is_behaviour(path: str) -> bool:
    """Whether tests can see what a file says. They seldom read docs."""
    is_docs = path.endswith(PROSE) and not path.endswith(".txt")
    is_example = role_by_name(path) == "docs" and "/" in path
    return not (is_docs or is_example or is_lock(path))
