"""Recognising a text after a tool has numbered, escaped, wrapped or cut it.

The known text and the searched text are reduced in the same way, to phrases of lower-case words. Whatever
a tool may add or take away either vanishes or ends a phrase, on both sides alike.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from doclift.markdown import Document

_ANCHOR = 4  # words; a shorter phrase is recognised only when it stands alone
_CHUNK = 12  # words; a long line is several phrases, so that a cut line is still recognised
_LONG_PHRASE = 8  # words that are unlikely to meet by chance
_SHORTEST_TELLING = 16  # characters
_SHORTEST_UNNAMED = 6  # letters

_BREAK = "\x1f"
_ESCAPE = re.compile(r"\\{1,8}(?:u([0-9a-fA-F]{4})|([nrt]))")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_BREAKS = re.compile(
    r"""<!--|-->|</?[a-z_]+>|"\s?[:,]\s?\\*"|@[\w./~-]+"""  # comments, wrappers, JSON fields, imports
    r"|\.\w{1,8}[:-](?=\d+[:-])|\.(?:mdx?|mdc|rst|txt):|l(?:ine )?\d+:"  # what grep puts before a line
)
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # scripts without spaces between words
_NOT_WORDS = re.compile(rf"[^\w\n{_BREAK}@]+")
_FENCE = re.compile(r"[ \t>]*(```|~~~)")
_BLOCK_COMMENT = re.compile(r"^[ \t]*<!--.*?-->", re.M | re.S)
_OPENING = re.compile(r"\s*(?:[-*+] |\d+[.)] |[*_>| ]*[^\W\da-z])")


class Phrase(NamedTuple):
    key: str
    line: int
    telling: bool  # prose that is long enough to point at its source
    optional: bool  # front matter, comments and imports, which some agents leave out


def _unescaped(found: re.Match[str]) -> str:
    character = chr(int(found[1], 16)) if found[1] else found[2].replace("n", "\n").strip("rt") or " "
    return _BREAK if character == "\n" else character


def _break(found: re.Match[str]) -> str:
    return f"{_BREAK}{found[0]}{_BREAK}" if found[0][0] == "@" else _BREAK


def _reduced(text: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each phrase, with its line. Leading numbers may be line numbers, and are left out."""
    text = _COLOUR.sub("", _ESCAPE.sub(_unescaped, text)).lower()
    text = _NOT_WORDS.sub(" ", _BREAKS.sub(_break, text))
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", text)
    for number, line in enumerate(text.split("\n"), 1):
        for piece in line.split(_BREAK):
            words = piece.split()
            start = 0
            while start < len(words) and words[start].isdigit():
                start += 1
            if start < len(words):
                yield number, words[start:]


def size_of(text: str) -> int:
    """In the characters of its phrases."""
    return sum(len(word) + 1 for _, words in _reduced(text) for word in words)


def letters(text: str) -> str:
    return re.sub(r"\W+", "", text)


def is_recognisable(text: str) -> bool:
    """Whether a file is more than a title, a word or an import, and so needs no name to be told by."""
    return len(letters(re.sub(r"^#.*|@\S+", "", text, flags=re.M))) >= _SHORTEST_UNNAMED


def _code_lines(lines: list[str]) -> set[int]:
    """Rougher than parsing, and fast enough for thousands of files."""
    code, fence = set(), None
    for number, line in enumerate(lines, 1):
        found = _FENCE.match(line)
        if fence or found or line.startswith(("    ", "\t")):
            code.add(number)
        if found and fence in (None, found[1]):
            fence = None if fence else found[1]
    return code


def phrases_of(text: str) -> list[Phrase]:
    document = Document(text)
    code, optional = _code_lines(document.lines), set(range(1, document.head.count("\n") + 1))
    for comment in _BLOCK_COMMENT.finditer(text) if "<!--" in text else ():
        optional.update(range(document.line_at(comment.start()), document.line_at(comment.end()) + 1))
    phrases = []
    for number, words in _reduced(text):
        left_out = number in optional or words[0][0] == "@"
        prose = not left_out and number not in code
        last = max(len(words) // _CHUNK - 1, 0) * _CHUNK
        for start in range(0, last + 1, _CHUNK):
            key = " ".join(words[start : start + _CHUNK] if start < last else words[start:])
            telling = prose and (
                len(words) >= _LONG_PHRASE
                or (len(key) >= _SHORTEST_TELLING and bool(_OPENING.match(document.lines[number - 1])))
            )
            phrases.append(Phrase(key, number, telling, left_out))
    return phrases


class Finder:
    """Finds many phrases in one pass over a text."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for key in keys:
            if (length := key.count(" ") + 1) >= _ANCHOR:
                self._lengths[" ".join(key.split(" ", _ANCHOR)[:_ANCHOR])].add(length)

    def find(self, text: str) -> list[tuple[str, int]]:
        """Each occurrence of a phrase, with the line where it starts."""
        found, lines, stream = [], [], []
        for number, words in _reduced(text):
            if len(words) < _ANCHOR and (key := " ".join(words)) in self._keys:
                found.append((key, number))
            stream += words
            lines += [number] * len(words)
        anchors = map(" ".join, zip(*(stream[skip:] for skip in range(_ANCHOR)), strict=False))
        for start, lengths in enumerate(map(self._lengths.get, anchors)):
            for length in lengths or ():
                if (
                    start + length <= len(stream)
                    and (key := " ".join(stream[start : start + length])) in self._keys
                ):
                    found.append((key, lines[start]))
        return found
