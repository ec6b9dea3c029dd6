"""One Markdown text: its front matter, its blocks, and which of its characters are code or comments.

markdown-it finds the blocks. It gives no positions inside a block, so spans are found with patterns.
"""

import re
from bisect import bisect_right
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

HIDDEN = "\0"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w\"'#-])((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_MAYBE_CODE = re.compile(
    r"^(?:[ \t>*+\d.)-]*(?:```|~~~)|(?:[ >]*|#.*|[-=*_]+ *)\n[ >]*(?:    |\t)|\A(?:    |\t))", re.M
)
_FENCED = re.compile(r"( {0,3})(`{3,}+|~{3,}+)([^`\n]*)\n((?:\1.*\n|\n)*?)\1\2 *$", re.M)
_SAME_BLOCK = r"(?:[^\n]|\n(?![ \t]*(?:\n|[-*+|] |#+ |\d+\. )))"
_SPAN_OR_COMMENT = re.compile(rf"(?<![\\`])(`+)(?!`)({_SAME_BLOCK}{{1,2000}}?)(?<!`)\1(?!`)|<!--[\s\S]*?-->")


class Span(NamedTuple):
    start: int
    end: int
    text: str


class CodeBlock(NamedTuple):
    first: int  # lines count from 1, and include the fences
    last: int
    language: str


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


def parse_blocks(text: str) -> list[Token]:
    return _parser().parse(text)


def _language(info: str) -> str:
    return info.strip().partition(" ")[0].lower()


def _plain_fences(text: str) -> list[CodeBlock] | None:
    """The code blocks, twenty times faster than the parser; or `None` where it takes the parser to tell."""
    blocks, done, line = [], 0, 1
    while found := _MAYBE_CODE.search(text, done):
        fenced = _FENCED.match(text, found.start())
        if not fenced or fenced[2] in fenced[4]:
            return None
        first = line + text.count("\n", done, fenced.start())
        done, line = fenced.end(), first + fenced[0].count("\n")
        blocks.append(CodeBlock(first, line, _language(fenced[3])))
    return blocks


def hide(text: str, spans: list[Span]) -> str:
    """The text with those spans blotted out. Every other character keeps its offset and line."""
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [text[done:start], "\n".join(HIDDEN * len(line) for line in text[start:end].split("\n"))]
        done = end
    return "".join(pieces) + text[done:]


class Document:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def head(self) -> str:
        """The front matter as written, with its fences."""
        found = _FRONT_MATTER.match(self.text)
        return found[0] if found and re.search(r"^[\w\"'-]+ *:", found[1], re.M) else ""

    @cached_property
    def front_matter(self) -> dict[str, Any]:
        """Agents forgive front matter that is not quite YAML, so that is read line by line."""
        if not self.head:
            return {}
        import yaml

        source = self.head.rstrip()[3:-3]
        try:
            fields = yaml.safe_load(source)
        except (yaml.YAMLError, ValueError, RecursionError):
            fields = dict(re.findall(r"^([\w-]+): *(.*)", source, re.M))
        return fields if isinstance(fields, dict) else {}

    @cached_property
    def body(self) -> str:
        """The text with blank lines in place of its front matter."""
        return "\n" * self.head.count("\n") + self.text[len(self.head) :]

    @cached_property
    def blocks(self) -> list[Token]:
        return parse_blocks(self.body)

    @cached_property
    def code_blocks(self) -> list[CodeBlock]:
        plain = _plain_fences(self.body)
        return self.parsed_code_blocks() if plain is None else plain

    def parsed_code_blocks(self) -> list[CodeBlock]:
        return [
            CodeBlock(token.map[0] + 1, token.map[1], _language(token.info))
            for token in self.blocks
            if token.type in ("fence", "code_block") and token.map
        ]

    @cached_property
    def outside_blocks(self) -> str:
        """The text with front matter and code blocks blotted out."""
        starts = self._line_starts
        blocks = [Span(starts[block.first - 1], starts[block.last] - 1, "") for block in self.code_blocks]
        return hide(self.text, [Span(0, len(self.head), ""), *blocks])

    @cached_property
    def _spans_and_comments(self) -> tuple[list[Span], list[Span]]:
        found = list(_SPAN_OR_COMMENT.finditer(self.outside_blocks))
        spans = [Span(*match.span(), match[2].strip()) for match in found if match[1]]
        return spans, [Span(*match.span(), match[0]) for match in found if not match[1]]

    @property
    def code_spans(self) -> list[Span]:
        return self._spans_and_comments[0]

    @property
    def comments(self) -> list[Span]:
        return self._spans_and_comments[1]

    @cached_property
    def without_code(self) -> str:
        """The text with front matter and all code blotted out."""
        return hide(self.outside_blocks, self.code_spans)

    @cached_property
    def prose(self) -> str:
        """The text with front matter, code and comments blotted out."""
        return hide(self.without_code, self.comments)
