"""Splitting a text into rules, and removing some so that the rest still reads the same.

A rule is a list item with all that is nested in it, a paragraph with its code blocks, or a table.
Headings and the paragraph that leads into a list ("Never:") are not rules: the rules under them would
change their meaning without them. They go when the last of those rules goes.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from doclift.markdown.document import Document, parse_blocks

# A tag on a line of its own, such as <important> or <details>, wraps rules and is not one.
_WRAPPER = re.compile(
    r"^(?:</?(?!(?:table|t[rdh]|thead|tbody|[uod]l|li|p|a|pre|script|style|summary|h\d)\b)"
    r"[\w-]+(?: [^<>\n]*)?>"
    r"|(?:<details[^<>\n]*>)?<summary>.*</summary>)[ \t]*$",
    re.M,
)
_COMMENTS = re.compile(r"(?:\s*<!--(?:(?!-->).)*-->)+\s*", re.S)
_LEADS_IN = re.compile(r"[:：][*_]*\s*\Z|\A\s*(\*\*|__)[^*_\n]+\1\s*\Z")
_OPENS_LIST = re.compile(r" {0,3}(?:[-*+]|1[.)]) +\S")
_KINDS = {"fence": "code", "code_block": "code", "list_item_open": "item"}


@dataclass(frozen=True)
class Rule:
    text: str
    lines: tuple[int, int]  # first and last, counted from 1
    heading: str = ""  # the nearest one above, without its #s


@dataclass
class _Block:
    kind: str
    first: int
    last: int
    title: str = ""
    level: int = 0
    list_start: int = 0  # the same for all items of one list
    rules: list[Rule] = field(default_factory=list)  # under a heading or a lead-in

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)


class _Outline:
    def __init__(self, text: str) -> None:
        document = Document(text)
        self.text, self.lines = text, document.lines
        self.blocks = self._joined(self._top_blocks(_WRAPPER.sub("", document.body)))
        self.headings = [block for block in self.blocks if block.kind == "heading"]
        self.rules = list(self._rules())

    def text_of(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])

    def _top_blocks(self, body: str) -> Iterator[_Block]:
        tokens, lines, list_start = parse_blocks(body), body.split("\n"), 0
        for position, token in enumerate(tokens):
            if not token.map or token.level != int(token.type == "list_item_open"):
                continue
            first, last = token.map[0] + 1, token.map[1]
            while last > first and not lines[last - 1].strip():
                last -= 1
            kind = _KINDS.get(token.type, token.type.removesuffix("_open"))
            if kind.endswith("_list"):
                list_start = first
            elif kind == "heading":
                yield _Block(kind, first, last, tokens[position + 1].content, int(token.tag[1]))
            elif kind == "html_block" and _COMMENTS.fullmatch(token.content):
                yield _Block("comment", first, last)
            else:
                yield _Block(kind, first, last, list_start=list_start if kind == "item" else 0)

    def _joined(self, blocks: Iterable[_Block]) -> list[_Block]:
        joined = [_Block("start", 0, 0)]
        for block in blocks:
            before = joined[-1]
            leads_in = before.kind == "paragraph" and _LEADS_IN.search(
                self.text_of(before.first, before.last)
            )
            explained = block.kind == "code" and before.kind in ("paragraph", "item", "code")
            touching = not self.text_of(before.last + 1, block.first - 1).strip()
            if touching and (explained or (leads_in and block.kind in ("table", "blockquote"))):
                before.last = block.last
                continue
            if leads_in and block.kind == "item":
                before.kind, before.list_start = "lead-in", block.list_start
            joined.append(block)
        return joined[1:]

    def _rules(self) -> Iterator[Rule]:
        above: list[_Block] = []
        lead_in = None
        for block in self.blocks:
            if block.kind == "heading":
                above = [*(heading for heading in above if heading.level < block.level), block]
            elif block.kind == "lead-in":
                lead_in = block
            elif block.kind not in ("hr", "comment"):
                title = above[-1].title if above else ""
                rule = Rule(self.text_of(block.first, block.last), (block.first, block.last), title)
                for owner in above + (
                    [lead_in] if lead_in and lead_in.list_start == block.list_start else []
                ):
                    owner.rules.append(rule)
                yield rule

    def end_of(self, heading: _Block) -> int:
        """The last line of a section, with its subsections."""
        after = (other for other in self.headings if other.first > heading.first)
        return next((other.first - 1 for other in after if other.level <= heading.level), len(self.lines))

    def without(self, gone: set[int]) -> str:
        """The text without those lines, with a blank line wherever blocks would otherwise run together."""
        if not gone:
            return self.text
        owner = {line: block for block in self.blocks for line in block.lines}
        kept: list[str] = []
        last = 0
        for number, line in enumerate(self.lines, 1):
            if number in gone or not line.strip():
                continue
            between = range(last + 1, number)
            if gone.isdisjoint(between):
                kept += self.lines[last : number - 1]
            elif kept and not (
                self.lines[last].strip() and _may_touch(owner.get(last), owner.get(number), line)
            ):
                kept.append("")
            kept.append(line)
            last = number
        return "\n".join(kept) + ("\n" if kept and self.text.endswith("\n") else "")


def _may_touch(before: _Block | None, after: _Block | None, line: str) -> bool:
    if not before or not after or after.kind != "item":
        return False
    if before.kind == "lead-in":
        return bool(_OPENS_LIST.match(line))
    return before.kind == "heading" or before.list_start == after.list_start


def split_rules(text: str) -> list[Rule]:
    return _Outline(text).rules


def split_sections(text: str) -> list[Rule]:
    """Each heading with its own rules, without its subsections. Rules above all headings are one too."""
    outline = _Outline(text)
    starts = [heading.first for heading in outline.headings]
    opening = next((block.first for block in outline.blocks if block.kind not in ("hr", "comment")), 1)

    def start_of(rule: Rule) -> int:
        above = bisect_left(starts, rule.lines[0])
        return starts[above - 1] if above else opening

    sections = []
    for first, rules in groupby(outline.rules, start_of):
        final = list(rules)[-1]
        last = final.lines[1]
        sections.append(replace(final, text=outline.text_of(first, last), lines=(first, last)))
    return sections


def drop_rules(text: str, rules: Iterable[Rule]) -> str:
    """The text without some of its rules or sections, and without the headings that this leaves empty."""
    outline = _Outline(text)
    named = {line for rule in rules for line in range(rule.lines[0], rule.lines[1] + 1)}
    dropped = {rule for rule in outline.rules if rule.lines[0] in named}
    gone = {line for rule in dropped for line in range(rule.lines[0], rule.lines[1] + 1)}
    emptied_until = 0
    for block in outline.blocks:
        emptied = bool(block.rules) and dropped.issuperset(block.rules)
        if emptied and block.kind == "heading":
            emptied_until = max(emptied_until, outline.end_of(block))
        if emptied or (block.kind in ("hr", "heading") and block.first <= emptied_until):
            gone.update(block.lines)
    return outline.without(gone)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def find_rules(text: str, needle: str) -> list[Rule]:
    """The rules that hold some text, whatever its spacing. A list's lead-in finds the list's rules."""
    outline, wanted = _Outline(text), _squeezed(needle)
    if not wanted:
        return []
    lead_ins = (block for block in outline.blocks if block.kind == "lead-in")
    return [rule for rule in outline.rules if wanted in _squeezed(rule.text)] or [
        rule
        for block in lead_ins
        if wanted in _squeezed(outline.text_of(block.first, block.last))
        for rule in block.rules
    ]


def cut_section(text: str, heading: str) -> str:
    """The text without the sections of that name, subsections included. #s prefer a level."""
    outline, heading = _Outline(text), heading.strip()
    level = len(heading) - len(heading.lstrip("#"))
    names = {_squeezed(name).casefold() for name in (heading, heading[level:])}
    named = [block for block in outline.headings if _squeezed(block.title).casefold() in names]
    chosen = [block for block in named if block.level == level] or named
    return outline.without(
        {line for block in chosen for line in range(block.first, outline.end_of(block) + 1)}
    )
