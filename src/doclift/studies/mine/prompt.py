"""Drafting a prompt that says what is wanted, and not how the commit did it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from doclift.git import Changes
from doclift.studies.mine.roles import role_of
from doclift.studies.validate.symbols import added_lines, looks_like_code, new_symbols, text_of, words_of
from doclift.workspace.patches import Lookup

_MOST_NAMES = 12
_TELLING_LINE = 12  # characters
_FENCED = re.compile(r"(^ *```.*?^ *```|^ *~~~.*?^ *~~~)", re.M | re.S)
_NOISE = re.compile(
    r"<!--.*?-->|^(?:[\w-]+-(?:by|id|on|session|to)|refs?|cc): [^\n]*"
    r"|^\W*generated with[^\n]*|^\(cherry picked[^\n]*"
    r"|^ *[-*] \[[ x]\][^\n]*|^-{3,}$|https?://\S+/(?:pull|commit|compare)/\S+",
    re.M | re.S | re.I,
)
_VERB = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|see|refs?):? *"
_NUMBER = rf"(?:{_VERB})?(?:#|issue ?#?|pr ?#?|GH-)\d+|GHSA(?:-\w{{4}}){{3}}"
_REFERENCE = re.compile(
    rf" *\([^()]*\b(?:{_NUMBER})[^()]*\)| *\(#\d[^()]*\)|(?<![\w&]) *(?:{_NUMBER})\b\.?", re.I
)
_SOLUTION_HEADING = re.compile(
    r"(?:#+ *|\*\*)?(?:(?:the|a|proposed|possible|suggested|potential) )?"
    r"(?:fix|solution|patch|implementation|changes"
    r"|root cause|approach|tests?|testing|test plan)(?:\*\*)? *(?::|$)",
    re.I | re.M,
)
_HOW = re.compile(
    r"\W*(?:\w+(?:\([^)]*\))?!?: )?(?:(?:we|i|now|also|instead,?|so|then|just|simply) )*"
    r"(?:us(?:e|ing)|chang|replac|switch|mov|add|updat|remov|drop|extract|introduc|rewr[io]t|refactor|wrap|call|check"
    r"|compar|comput|stor|track|cach|pass|set|guard|skip|match|insert|sort|swap|reorder|extend|narrow|widen)"
    r"(?:e|e?s|e?d|ing)?\b"
    r"|.*\b(?:the fix|this (?:fix|patch|change|commit|PR)|to fix (?:this|it)"
    r"|fix(?:ed)? (?:this |it |is )?by|the solution"
    r"|by \w+ing|tests? (?:are |is |was |were )?added|(?:regression|unit) tests?|root cause)\b",
    re.I | re.S,
)
_MEANS = re.compile(r",? (?:by \w+ing|via|by way of) .*", re.I)


class Change:
    """What a commit does, as far as a prompt must hide it or tell it."""

    def __init__(self, before: Lookup, reference: Changes, hidden: Changes) -> None:
        code = {path: file for path, file in reference.items() if role_of(path) == "code"}
        added = added_lines(before, code | hidden)
        self._tested = "\n".join(line for path in hidden for line in added[path])
        self._lines = [line for path in code for line in added[path] if len(line) >= _TELLING_LINE]
        old = words_of("\n".join(text_of(before(path)) for path in code | hidden))
        new = words_of("\n".join(line for path in code for line in added[path])) - old
        self._symbols, self._before, used = new_symbols(before, code), before, words_of(self._tested)
        self._secrets = set(filter(looks_like_code, new - used))
        self._options = [word for word in sorted(new & used) if _is_option(word, self._tested)]

    def betrayed_by(self, text: str) -> bool:
        flat = " ".join(text.split())
        return any(line in flat for line in self._lines) or not self._secrets.isdisjoint(words_of(text))

    def interface(self) -> Iterator[str]:
        """The new names that the tests use. Nobody could guess them."""
        used = words_of(self._tested)
        for symbol in (symbol for symbol in self._symbols if symbol.name in used):
            is_imported = self._before(symbol.path) is None and PurePosixPath(symbol.path).stem in used
            yield f"`{symbol.name}{symbol.parameters}`" + f" in `{symbol.path}`" * is_imported
        named = words_of(" ".join(s.name + s.parameters for s in self._symbols if s.name in used))
        yield from (f"`{option}`" for option in self._options if option not in named)


def draft_prompt(text: str, change: Change, *, is_issue: bool) -> str:
    """`text` is a title, and then a body."""
    title, _, body = _NOISE.sub("", text).strip().partition("\n")
    paragraphs = [_title(title, change), *_paragraphs(body, change, is_issue=is_issue)]
    unique = {re.sub(r"\W", "", _untyped(p).lower()): p for p in reversed(paragraphs) if p}
    kept = [p for p in paragraphs if p in unique.values()]
    if names := list(change.interface())[:_MOST_NAMES]:
        kept.append("Use these new names:\n" + "\n".join(f"- {name}" for name in names))
    return "\n\n".join(dict.fromkeys(kept))


def _is_option(word: str, tests: str) -> bool:
    """A keyword argument, a field or a method: a name that no definition shows."""
    call = (
        rf"[(,{{] *{word}(?:=(?!=)|: )|\.{word}\b"
        if looks_like_code(word)
        else rf"[(,] *{word}=(?!=)|\.{word}\("
    )
    return bool(re.search(call, tests))


def _untyped(title: str) -> str:
    return re.sub(r"^(?:\* )?(?:fix|feat|refactor|perf|chore)(?:\([^)]*\))?!?: *", "", title)


def _title(title: str, change: Change) -> str:
    title = _MEANS.sub("", _REFERENCE.sub("", title)).strip()
    typed = re.match(r"(fix|feat|refactor|perf|chore)(?:\(([^)]*)\))?!?: *(.*)", title)
    if typed:
        opening = {"fix": "Fix", "feat": "New feature", "refactor": "Refactor"}.get(typed[1], "Change")
        title = f"{opening}{f' ({typed[2]})' if typed[2] else ''}: {typed[3]}"
    return re.sub(r"`[^`]+`|\w+", lambda found: "..." if change.betrayed_by(found[0]) else found[0], title)


def _paragraphs(body: str, change: Change, *, is_issue: bool) -> Iterator[str]:
    in_solution = False
    for paragraph in _split(body):
        if paragraph.lstrip().startswith(("```", "~~~", "diff --git")) or paragraph.startswith(
            ("    ", "\t")
        ):
            is_diff = re.search(r"^(?: *```(?:diff|patch)|@@ |\+\+\+ )", paragraph, re.M)
            yield "" if in_solution or is_diff or change.betrayed_by(paragraph) else paragraph
            continue
        if _SOLUTION_HEADING.match(paragraph) or re.match(r"#+ |\*\*[^*]+\*\*:?$", paragraph):
            in_solution = bool(_SOLUTION_HEADING.match(paragraph))
        if not in_solution:
            yield _prose(_REFERENCE.sub("", paragraph), change, is_issue=is_issue)


def _split(body: str) -> Iterator[str]:
    for position, part in enumerate(_FENCED.split(body)):
        pieces = [part] if position % 2 else re.split(r"\n\s*\n|\n(?=#+ )", part)
        yield from (piece.strip("\n") for piece in pieces if piece.strip())


def _prose(paragraph: str, change: Change, *, is_issue: bool) -> str:
    """An issue was written before the solution, so less of it is in doubt."""
    items = []
    for item in re.split(r"\n(?= *(?:[-*]|\d+\.) )", paragraph):
        sentences = re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[^\d\s][.!?])\s+(?=[^a-z]|\w+[_(.])", item.strip())
        kept = [s for s in sentences if not change.betrayed_by(s) and (is_issue or not _HOW.match(s))]
        items.append(" ".join(kept))
    return "\n".join(item for item in items if re.search(r"\w", item))
