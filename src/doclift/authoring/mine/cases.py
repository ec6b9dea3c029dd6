"""Telling in words, or by an example, what the tests that must start to pass are about."""

import re
import textwrap
from dataclasses import dataclass
from difflib import SequenceMatcher

from doclift.authoring.demands import Change, flattened
from doclift.authoring.roles import is_code
from doclift.authoring.symbols import text_of

_FEWEST_WORDS = 3  # fewer are a label, such as "cond nospace", and no case
LONGEST_EXAMPLE = 50  # lines
_DEFINITION = re.compile(r"""^[ \t]*(?:(?:async )?def (test\w*)\(|(?:it|test)[\w.]*\((["'`])(.+?)\2)""", re.M)
_DOCSTRING = re.compile(r'''\):?[^\n]*\n\s*r?"""\s*(.+?)\s*(?:"""|\n\s*\n)''', re.S)


@dataclass(frozen=True)
class NewTest:
    case: str  # empty if its name says too little
    code: str  # empty if it cannot be found
    language: str
    is_sentence: bool = True  # its case was written as words, and not as a name

    def holds(self, code: str) -> bool:
        return flattened(code) in flattened(self.code)


def new_tests(change: Change, failing: list[str]) -> list[NewTest]:
    """Describes failing tests. A file that cannot load fails its old tests too, and those are left out."""
    found: dict[NewTest, bool] = {}
    for test in dict.fromkeys(map(_without_parameters, filter(None, failing))):
        path, code = _definition(change, test)
        is_new = bool(code) and code not in text_of(change.before(path))
        shown = textwrap.dedent(code)
        is_sentence = " " in test or bool(_DOCSTRING.search(code))
        found[NewTest(_case(test, code), shown, path.rpartition(".")[2], is_sentence)] = is_new or not code
    return [test for test, is_new in found.items() if is_new] or list(found)


def added_tests(change: Change) -> list[str]:
    """The names of the tests that a change adds or edits, as far as they can be read without a run."""
    names = []
    for path in filter(is_code, change.hidden):
        for function, _, title in _DEFINITION.findall(text_of(change.hidden[path])):
            name = f"{path}::{function}" if function else f"{path} > {title}"
            if _definition(change, name)[1] not in text_of(change.before(path)):
                names.append(name)
    return names


def added_part(change: Change) -> NewTest | None:
    """The longest addition to the tests that is short enough to show, such as new rows of a table."""
    parts = []
    for path in filter(is_code, change.hidden):
        new = text_of(change.hidden[path]).split("\n")
        matcher = SequenceMatcher(None, text_of(change.before(path)).split("\n"), new)
        for edit, _, _, start, end in matcher.get_opcodes():
            code = textwrap.dedent("\n".join(new[start:end])).strip("\n")
            if (
                edit != "equal"
                and end - start <= LONGEST_EXAMPLE
                and re.search(r"[\"'`]|assert|expect", code)
            ):
                parts.append(NewTest("", code, path.rpartition(".")[2]))
    parts = [part for part in parts if not re.match(r"(?:import|from) ", part.code)]
    return max(parts, key=lambda part: len(part.code), default=None)


def _without_parameters(test: str) -> str:
    return re.sub(r"(::\w+)\[.*", r"\1", test, flags=re.S)


def _definition(change: Change, test: str) -> tuple[str, str]:
    """The file that defines a test, and its lines there."""
    name = re.escape(re.split(r"::| > ", test)[-1])
    start = re.compile(
        rf"""^([ \t]*)(?:(?:async )?(?:def|func|fn) {name}\(|(?:it|test)[\w.]*\(["'`]{name}["'`])""", re.M
    )
    files = sorted(filter(is_code, change.hidden), key=lambda path: path.rpartition("/")[2] not in test)
    for path in files:
        text = text_of(change.hidden[path])
        if found := start.search(text):
            return path, _decorators(text[: found.start()], found[1]) + _block(
                text[found.start() :], found[1]
            )
    return "", ""


def _decorators(before: str, indent: str) -> str:
    """The decorators at the end of a text. They hold a test's parameters."""
    paragraph = before.rpartition("\n\n")[2].lstrip("\n")
    return paragraph if paragraph.startswith(f"{indent}@") else ""


def _block(text: str, indent: str) -> str:
    """A text's first line with all that is indented below it, and the bracket that closes that."""
    first, *rest = text.split("\n")
    lines = [first]
    is_in_string = False
    for line in rest:
        is_inside = not line.strip() or line.startswith((f"{indent} ", f"{indent}\t"))
        if not (is_inside or is_in_string or line.startswith((f"{indent})", f"{indent}}}"))):
            break
        lines.append(line)
        if (line.count('"""') + line.count("`")) % 2:
            is_in_string = not is_in_string
    return "\n".join(lines).rstrip()


def _case(test: str, code: str) -> str:
    """A test's docstring, or else its name as words."""
    if described := _DOCSTRING.search(code):
        words = re.sub(r"^(?:Test|Check|Verify|Ensure)s? (?:that )?", "", " ".join(described[1].split()))
    elif re.match(r"\S+\.[cm]?[jt]sx? > ", test):
        words = ": ".join(test.split(" > ")[1:])
    else:
        words = test.rpartition("::")[2]
        if " " not in words:
            words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_/]", " ", words).lower().removeprefix("test")
    words = re.sub(r"(?i) ?\(?(?:issue ?#?|#)\d+\)?", "", words).strip(": ")
    return words if len(words.split()) >= _FEWEST_WORDS else ""
