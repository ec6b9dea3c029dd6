"""The messages, codes, keys and flags that tests spell as only the reference does."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from doclift.authoring.demands.change import Change, Demand
from doclift.authoring.roles import is_code, is_stored_output

_BLANK = re.compile(r"\$?\{[\w.]*(?:[(\[!:][^{}\n\"]*)?\}|\$\{[^{}\n]*\}|\$\{.*|%(?:\(\w+\))?[sdrqv]")
_WILDCARD = re.compile(r"\.[*+]\??|\\[dsw][*+]?|^\^|\$$")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_WORD = re.compile(r"[^\W\d]{2,}")
_FEWEST_LETTERS = 3
_WORDS_OF_A_PHRASE = 3  # a shorter part of two strings is the same by chance
_WORDS_OF_A_SENTENCE = 5
_LINES_OF_A_BLOCK = 4
_LONGEST_SHOWN = 200  # a part of a message is shown in its place, so that it makes sense
_MOST_LINES = 2000  # of the tests or the reference; more is generated data


class _Piece(NamedTuple):
    """A string's text between line ends and blanks."""

    text: str
    words: frozenset[str]
    line: str  # with its blanks
    is_from_block: bool  # its string has several lines


def demanded_strings(change: Change) -> Iterator[Demand]:
    written: list[_Piece] = []
    for path, source in change.written.items():
        for string in source.strings:
            written += _pieces(string, _BLANK) if is_code(path) else _data_pieces(string)
    written = list(dict.fromkeys(written))[:_MOST_LINES]
    templates = _new_templates(change)
    for test, source in change.tested.items():
        for string in filter(_BLANK.search, source.strings):
            if template := templates.get(_BLANK.sub("{}", string)):
                yield Demand("string", template, test)
        if is_stored_output(test) and not is_code(test) and test in change.base.paths:
            yield from (Demand("string", line, test) for line in "".join(source.strings).splitlines())
            continue
        for string in list(dict.fromkeys(source.strings))[:_MOST_LINES]:
            demands = _demanded_by(change, test, string, written)
            # The parts of a pattern do not tell their order.
            is_untold = not demands or ".*" in string
            if is_untold and string in source.sought and _is_new_message(change, string):
                yield Demand("pattern", string, test)
            elif len(demands) >= _LINES_OF_A_BLOCK and string.count("\n") >= _LINES_OF_A_BLOCK - 1:
                yield Demand("block", "\n".join(demand.text for demand in demands), test)
            else:
                yield from demands


def _new_templates(change: Change) -> dict[str, str]:
    """The reference's formats that have too few letters to count as text, such as `{pid}-w{id}`, by shape."""
    old = {_BLANK.sub("{}", string) for string in change.old_strings}
    templates = {}
    for source in change.written.values():
        for string in source.strings:
            shape = _BLANK.sub("{}", string)
            is_format = shape != string and bool(re.search(r"[^\W\d]", shape))
            if is_format and shape not in old and not _pieces(string, _BLANK):
                templates[shape] = _with_plain_blanks(string)
    return templates


def _is_new_message(change: Change, pattern: str) -> bool:
    """Whether the reference words a message as a test wants it. That other files say the same is no help."""
    without_numbers = re.sub(r"\b\d+\b", ".*", pattern.partition("|")[0])
    parts = [piece.text for piece in _pieces(without_numbers, _WILDCARD)]
    written = "\n".join("\n".join(source.strings) for source in change.written.values())
    if not any(re.search(rf"(?<![^\W_]){re.escape(part)}", written) for part in parts):
        return False
    return not any(all(part in string for part in parts) for string in change.old_strings)


def _demanded_by(change: Change, test: str, string: str, written: list[_Piece]) -> list[Demand]:
    demands: dict[str, Demand] = {}
    for expected in _pieces(string, _WILDCARD)[:_MOST_LINES]:
        for piece in written:
            if expected.words.isdisjoint(piece.words):
                continue
            shared = _shared(expected.text, piece.text)
            # A long string of the reference is an example or a template, and holds much by chance.
            if piece.is_from_block and shared != piece.text and not _is_checked(change, test, shared):
                continue
            if shared and shared not in demands and not _is_in_base(change, shared):
                shown = _with_plain_blanks(piece.line) if len(piece.line) <= _LONGEST_SHOWN else shared
                is_sentence = len(re.findall(r"\b[a-z]+ ", shared)) >= _WORDS_OF_A_SENTENCE - 1
                demands[shared] = Demand("string", shared, test, shown, is_arbitrary=is_sentence)
    return list(demands.values())


def _is_checked(change: Change, test: str, text: str) -> bool:
    """Whether a test has a text once, by itself. What it also puts in is only echoed."""
    return [string for string in set(change.tested[test].strings) if text in string] == [text]


def _pieces(string: str, separator: re.Pattern[str]) -> list[_Piece]:
    pieces = []
    for line in string.split("\n"):
        for text in map(str.strip, separator.split(line)):
            words = _WORD.findall(text)
            if sum(map(len, words)) >= _FEWEST_LETTERS:
                pieces.append(_Piece(text, frozenset(words), line.strip(), "\n" in string.strip()))
    return pieces


def _data_pieces(text: str) -> list[_Piece]:
    """The pieces of a file that is no code. In JSON and its like, each quoted value is one."""
    pieces = []
    for line in text.split("\n"):
        for string in re.findall(r'"([^"]*)"', line) or [line]:
            pieces += _pieces(string, _BLANK)
    return pieces


def _shared(expected: str, written: str) -> str:
    """What two texts have in common, if it is all of either or a whole phrase."""
    if _holds(expected, written):
        return written
    # One word of a sentence is there by chance, unless it looks made up.
    is_plain_word = expected.isalpha() and len(written.split()) > _WORDS_OF_A_PHRASE * 4
    if _holds(written, expected) and not is_plain_word:
        return expected
    tokens = list(_TOKEN.finditer(written))
    matcher = SequenceMatcher(None, [token[0] for token in tokens], _TOKEN.findall(expected), autojunk=False)
    start, _, size = matcher.find_longest_match()
    if size == 0:
        return ""
    phrase = written[tokens[start].start() : tokens[start + size - 1].end()]
    return phrase if len(re.findall(r"[^\W\d]{2,}(?: |$)", phrase)) >= _WORDS_OF_A_PHRASE else ""


def _holds(text: str, part: str) -> bool:
    return part in text and bool(re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", text))


def _is_in_base(change: Change, text: str) -> bool:
    """A single word must be there as a value, or where the change is. Any word is in some sentence."""
    if not re.fullmatch(r"\w+", text):
        return change.base_holds(text)
    if text in change.old_words:
        return True
    if text.isalpha() and text[1:].islower():
        return any(change.base_holds(f"{quote}{text}{quote}") for quote in "\"'`")
    return change.base_holds(text)


def _with_plain_blanks(line: str) -> str:
    """Turns `${error.path}` and `{self.path!r}` into `{path}`, so that no code is shown."""

    def plain(blank: re.Match[str]) -> str:
        names = re.findall(r"[A-Za-z]\w+", re.sub(r"[!:].*", "", blank[0]))
        name = "{" + (names[-1] if names else "value") + "}"
        return f"'{name}'" if "!r" in blank[0] or blank[0] == "%r" else name

    return _BLANK.sub(plain, line)
