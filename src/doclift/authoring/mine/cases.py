"""Telling in words, or by an example, what the tests that must start to pass are about."""

import re
import textwrap
from dataclasses import dataclass
from difflib import SequenceMatcher

from doclift.authoring.demands import Change, flattened
from doclift.authoring.roles import is_code
from doclift.authoring.symbols import text_of, words_of
from doclift.git import Changes

_FEWEST_WORDS = 3  # fewer are a label, such as "cond nospace", and no case
LONGEST_EXAMPLE = 50  # lines
_DEFINITION = re.compile(r"""^[ \t]*(?:(?:async )?def (test\w*)\(|(?:it|test)[\w.]*\((["'`])(.+?)\2)""", re.M)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_TITLE = re.compile(r"""(?:^|\)\(|\b(?:it|test|describe)[\w.]*\()(["'`])(.+ .+?)(?<!\\)\1,""")
_BLANK = re.compile(r"%\w|\$\{[^}]*\}|\$[\w.]+")
_HELPER = re.compile(r"^(?:(?:async )?(?:def|function|const) (?!test)(\w+)|(_?[A-Z]\w+) = )", re.M)
_MOST_HELPER_LINES = 30
_DOCSTRING = re.compile(r'''\):?[^\n]*\n\s*r?"""\s*(.+?)\s*(?:"""|\n\s*\n)''', re.S)


@dataclass(frozen=True)
class NewTest:
    case: str  # empty if its name says too little
    code: str  # empty if it cannot be found
    language: str
    is_sentence: bool = True  # its case was written as words, and not as a name

    def holds(self, code: str) -> bool:
        return flattened(code) in flattened(self.code)


def new_tests(change: Change, failing: list[str], *, most_old: int) -> list[NewTest]:
    """Describes failing tests. A file that cannot load fails its old tests too.

    Old ones are described only if there are no new ones, and no more than `most_old`.
    """
    titles = _new_titles(change)
    found: dict[NewTest, bool] = {}
    for test in dict.fromkeys(map(_without_parameters, filter(None, failing))):
        path, code = _definition(change, test)
        is_new = code not in text_of(change.before(path))
        if not code:  # its title has blanks, or was not written as one
            is_new = not titles or any(title.search(test) for title in titles)
        shown = textwrap.dedent(code)
        is_sentence = " " in test or bool(_DOCSTRING.search(code))
        found[NewTest(_case(test, code), shown, path.rpartition(".")[2], is_sentence)] = is_new
    new = [test for test, is_new in found.items() if is_new]
    return new or (list(found) if len(found) <= most_old else [])


def _new_titles(change: Change) -> list[re.Pattern[str]]:
    """A pattern for each string with which a new line of a script's tests starts a call or an argument."""
    scripts: Changes = {path: file for path, file in change.hidden.items() if _SCRIPT.search(path)}
    patterns = []
    for line in change.new_lines(scripts):
        if title := _TITLE.search(line):
            parts = _BLANK.split(title[2].replace("\\", ""))
            patterns.append(re.compile(".*".join(map(re.escape, parts))))
    return patterns


def helpers_of(change: Change, code: str) -> list[str]:
    """The new functions and constants of the test files that some code uses, as far as they are short."""
    helpers = []
    room = _MOST_HELPER_LINES
    used = words_of(code)
    for path in filter(is_code, change.hidden):
        text = text_of(change.hidden[path])
        for found in _HELPER.finditer(text):
            helper = _block(text[found.start() :], "")
            lines = len(helper.splitlines())
            is_needed = (found[1] or found[2]) in used and helper not in code
            if is_needed and lines <= room and helper not in text_of(change.before(path)):
                helpers.append(helper)
                room -= lines
    return helpers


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
        codes = []
        for found in start.finditer(text):
            decorators = _decorators(text[: found.start()], found[1])
            codes.append(decorators + _block(text[found.start() :], found[1]))
        if codes:  # several groups may have a test of that name
            old = text_of(change.before(path))
            return path, min(codes, key=lambda code: code in old)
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
        if not (is_inside or is_in_string or line.startswith((f"{indent})", f"{indent}]", f"{indent}}}"))):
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
