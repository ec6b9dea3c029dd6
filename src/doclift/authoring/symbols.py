"""What a change adds: lines, and the names that it defines."""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from doclift.files import decode
from doclift.git import CommitTree, File, Tree
from doclift.instructions.kinds import PROSE
from doclift.workspace.patches import Lookup

_DEFINITION = re.compile(
    r"^(?:[ \t]*(?:(?:export|default|pub(?:\([\w ]+\))?|async|public|static|abstract|unsafe) +)*"
    r"(?:def|class|function\*?|func(?: \([^)\n]*\))?|fn|type|interface|struct|enum|trait) +"
    r"|(?:(?:export|pub) +)?(?:const|let|var|static) +|(?=\w+(?: *: *[^=\n]+)? *= ))"
    r"(?P<name>[A-Za-z_]\w*)",
    re.M,
)
# A method of JavaScript or TypeScript, which no keyword announces.
_METHOD = re.compile(
    r"^[ \t]+(?:(?:public|private|protected|static|async|override|get) +)*"
    r"(?!(?:if|for|while|switch|catch|return|function|with|await)\b)(?P<name>[A-Za-z_]\w*)"
    r"(?=(?:<[^(\n]*>)?\([^()\n]*\)(?:: [^\n]+)? \{$)",
    re.M,
)
_BEFORE_PARAMETERS = re.compile(
    r"(?:<[^(\n]*>|\[[^(\n]*\])?(?:(?:: [^=\n]+)? = (?:async )?(?:function ?)?)?\("
)
_PYTHON_RETURNS = re.compile(r" -> [^\n:#]{1,80}(?=:)")
_SCRIPT_RETURNS = re.compile(r": [^\n]{1,80}?(?= \{$| =>(?: [{(])?$)", re.M)
_CLASS = re.compile(r"(?:export +)?(?:default +|abstract +)*class +(\w+)")
_DOCSTRING = re.compile(r'''\s*(?:async def|def|class) (?:(?!:\n).)*:\n\s*r?"""(.*?)"""''', re.S)
_LONGEST_DOC = 3000
_LONGEST_PARAMETERS = 1000
_COMPOUND = re.compile(r"[a-z\d][A-Z]|[^\W_]_[^\W_]|^_\w")


class Symbol(NamedTuple):
    name: str
    parameters: str  # with their brackets; empty if it has none
    returns: str  # such as ` -> int` or `: number`; empty if it is not declared
    path: str
    owner: str  # the class of a method
    is_top_level: bool
    doc: str  # its docstring or its comment of documentation


def looks_like_code(word: str) -> bool:
    """Whether a word is such as snake_case or camelCase, which prose does not use by chance."""
    return bool(_COMPOUND.search(word))


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def text_of(file: File | None) -> str:
    """A file's text. A missing file, a link and a binary file have none."""
    if file is None or file.is_link or b"\0" in file.data:
        return ""
    return decode(file.data)


def read_texts(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """The texts of many files, by path."""
    if isinstance(tree, CommitTree):
        return {path: text_of(file) for path, file in tree.read_many(paths)}
    return {path: text_of(tree.read(path)) for path in paths}


def added_lines(before: Lookup, changes: Mapping[str, File | None]) -> dict[str, list[str]]:
    """The lines that changes add, stripped, by path. A line that the file had elsewhere does not count."""
    added = {}
    for path, file in changes.items():
        old = {"", *(line.strip() for line in text_of(before(path)).split("\n"))}
        added[path] = [line for line in map(str.strip, text_of(file).split("\n")) if line not in old]
    return added


def new_symbols(before: Lookup, changes: Mapping[str, File | None]) -> list[Symbol]:
    """The functions, classes, types and constants that changes define for the first time."""
    old: set[str] = set()
    new: dict[str, Symbol] = {}
    for path, file in changes.items():
        if not path.endswith(PROSE):
            old.update(symbol.name for symbol in defined_in(path, before(path)))
            new.update({symbol.name: symbol for symbol in defined_in(path, file)})
    return [symbol for name, symbol in new.items() if name not in old]


def defined_in(path: str, file: File | None) -> Iterator[Symbol]:
    """The definitions that a file of code holds."""
    text = text_of(file)
    for found in [*_DEFINITION.finditer(text), *_METHOD.finditer(text)]:
        is_top_level = not found[0][0].isspace()
        owner = "" if is_top_level else _class_around(text, found.start())
        is_value = path.endswith(".py") and "def " not in found[0]  # `A = (1, 2)` takes no parameters
        has_signature = not is_value and not _CLASS.match(found[0].strip())
        parameters, returns = _signature(path, text, found.end()) if has_signature else ("", "")
        doc = _doc(path, text, found.start())
        yield Symbol(found["name"], parameters, returns, path, owner, is_top_level, doc)


def _doc(path: str, text: str, start: int) -> str:
    if path.endswith(".py"):
        found = _DOCSTRING.match(text, start, start + _LONGEST_DOC)
        return inspect.cleandoc(found[1]) if found else ""
    above = text[max(start - _LONGEST_DOC, 0) : start].rstrip()
    if not above.endswith("*/") or "/**" not in above:
        return ""
    return re.sub(r"(?m)^ *\* ?", "", above[above.rindex("/**") + 3 : -2]).strip()


def _class_around(text: str, position: int) -> str:
    """The class that the nearest line without indentation opens, if it opens one."""
    while position > 0:
        position = text.rfind("\n", 0, position - 1) + 1
        if text[position].isalpha():
            found = _CLASS.match(text, position)
            return found[1] if found else ""
    return ""


def _signature(path: str, text: str, position: int) -> tuple[str, str]:
    """The list in brackets after a function's name, on one line and without comments, and its result type."""
    opening = _BEFORE_PARAMETERS.match(text, position)
    if not opening:
        return "", ""
    rest = text[opening.end() :][:_LONGEST_PARAMETERS]
    depth = 1
    for bracket in re.finditer(r"[()]", rest):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            listed = re.sub(r"/\*[\s\S]*?\*/|\s(?:#|//) .*", "", rest[: bracket.start()])
            listed = " ".join(listed.split()).rstrip(",")
            listed = re.sub(r"^(?:self|cls)\b,? ?", "", listed)
            pattern = _PYTHON_RETURNS if path.endswith(".py") else _SCRIPT_RETURNS
            returns = pattern.match(rest, bracket.end())
            return f"({listed})", returns[0] if returns else ""
    return "", ""
