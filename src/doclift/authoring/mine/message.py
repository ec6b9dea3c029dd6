"""Reading a commit's message or an issue for what was wanted, and leaving out how it was done."""

import re
from collections.abc import Iterator
from typing import Literal

from doclift.authoring.leaks import Secrets
from doclift.authoring.symbols import looks_like_code, words_of

# An issue is all request. A feature's message describes behaviour. A fix's tells a problem, then a remedy.
TextKind = Literal["issue", "feature", "fix"]

_FENCED = re.compile(r"(^ *```.*?^ *```|^ *~~~.*?^ *~~~)", re.M | re.S)
_NOISE = re.compile(
    r"<!-- This is an auto-generated.*?(?:<!-- End of auto-generated.*?-->|\Z)|<!--.*?-->"
    r"|<(sup|picture|details)\b.*?</\1>|</?(?:a|img)\s[^>]*>|</a>|!\[[^\]]*\]\([^)]*\)"
    r"|^(?:[\w-]+-(?:by|id|on|session|to|issue|from)|refs?|cc|made-with): [^\n]*"
    r"|^\W*generated with[^\n]*|^\(cherry picked[^\n]*"
    r"|^ *[-*] \[[ x]\][^\n]*|^-{3,}$|https?://\S+/(?:pull|commit|compare|code/session\w*)\b\S*"
    # What reviews and bots add to a branch, and so to its merge's message:
    r"|^\W*(?:apply suggestions? from|pre-commit\.ci\]|for more information, see \S+pre-commit\.ci)[^\n]*",
    re.M | re.S | re.I,
)
_NUMBER = r"(?:#|\bissue ?#?|\bpr ?#?|\bGH-|https?://\S+/issues/)\d+"
_REFERENCE = re.compile(
    rf" *\([^()]*(?:{_NUMBER}|GHSA-)[^()]*\)"
    rf"| *\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|see|refs?|part of|towards?):? *{_NUMBER}"
    rf"(?:(?:,| and) *{_NUMBER})*\.?",
    re.I,
)
_TYPED = re.compile(
    r"(fix|bugfix|hotfix|security|feat|feature|refactor|perf|chore|docs?|tests?|style|ci|build)"
    r"(?:\(([^)]*)\))?!?: *(.*)",
    re.I,
)
_OPENINGS = {
    "fix": "Fix",
    "bugfix": "Fix",
    "hotfix": "Fix",
    "security": "Security fix",
    "feat": "New feature",
    "feature": "New feature",
    "refactor": "Refactor",
}
_REQUEST = re.compile(
    r"(?:accept|add|allow|avoid|correct|do not|don't|emit|enable|ensure|export|expose|fix|handle|honou?r"
    r"|ignore|implement|include|keep|let|make|preserve|prevent|raise|reject|remove|report|respect|restore"
    r"|return|skip|stop|support|throw|treat|use|validate) ",
    re.I,
)
_HEADING = re.compile(r"#{1,6} +(.+)|\*\*([^*\n]+)\*\*:?$|([A-Z][\w ]{2,20}):$|(why|what):", re.M)
_REMEDY_HEADING = re.compile(
    r"(?:(?:the|a|proposed|possible|suggested|potential) )?"
    r"(?:fix|solution|patch|implementation|changes|what(?: changed)?$|root cause|approach|how$)",
    re.I,
)
_IDLE_HEADING = re.compile(
    r".*\b(?:tests?|testing|tested|verif\w+|validation|checklist|ai|demo|screenshots?|review\w*|docs"
    r"|types? of changes?|summary by|benchmarks?|related|credits?)\b",
    re.I,
)
_LEAD = r"\W*(?:(?:we|i|now|also|instead,?|so|then|just|simply) )*"
_EDITING = "us|chang|replac|switch|mov|updat|extract|rewr[io]t|refactor|wrap|guard|reorder|bump|renam"
_ADDING = "add|remov|drop|introduc|extend|narrow|widen"
_DOING = (
    "allow|call|check|compare|compute|ensure|escape|handle|keep|make|match|pass|return|scan|set|skip"
    "|sort|store|strip|track|treat"
)
_NO_VERB = (
    "after|as|at|before|because|but|and|for|from|if|in|on|once|since|so|that|then|when|while|with|without"
    r"|all|both|only|now|given|here|however|today|under|unlike|until|even|\w+(?:ed|ing|ly|[^s]s)"
)
_INNER_WORK = re.compile(
    rf"{_LEAD}(?:{_EDITING})(?:e|e?s|e?d)? "
    r"|.*\b(?:the fix|to fix (?:this|it)|the solution|root cause|(?:fix|solv)\w* (?:this |it )?by"
    r"|instead\.$)",
    re.I | re.S,
)
_ORDER = re.compile(
    r"(?:[-*]|\d+\.) "  # a list in a message is one of edits
    rf"|{_LEAD}(?:(?:{_ADDING})(?:e|e?s|e?d)?|{_DOING}) "
    # Any other imperative:
    rf"|{_LEAD}(?!(?:{_NO_VERB}) )[a-z-]+ (?:the|an?|only|all|each|every|both|them|it|on the) "
    r"|.*\bthis (?:fix|patch|change|commit|PR)\b",
    re.I | re.S,
)
_CHORE = re.compile(
    r"\b(?:(?:regression|unit|new|adds?|added|existing|failing|the) (?:\w+ )?tests?\b"
    r"|test (?:coverage|cases?|suite)|tests? (?:pass|cover|for|added)|changelog|changeset"
    r"|review (?:feedback|comments?)|address(?:es|ed)? review)"
    r"|^\W*(?:tests?|docs?|documentation|verified|thanks)\b",
    re.I,
)
_BEHAVIOUR = re.compile(r"\b(?:previously|used to|should|no longer|now (?!uses?|calls?)\w+s)\b", re.I)
# It ends at a full stop that is no abbreviation's, or before a list's next item.
_SENTENCE = re.compile(r".+?(?:(?<!e\.g)(?<!i\.e)(?<![\s.\d])[.!?]\s+|\n(?= *(?:[-*]|\d+\.) )|\Z)", re.S)
_MEANS = re.compile(r",? (?:by \w+ing|by way of) .*", re.I)
_CONTINUATION = re.compile(r"(?:so|and|which|that|where|because|instead of) ")  # of a sentence around code
_BULLET = re.compile(r" *(?:[-*]|\d+\.) ")
_ENOUGH = 60  # characters about the problem, after which its remedy is not needed


def split_title(text: str) -> tuple[str, str]:
    """The first line and the rest, without what tools and bots add."""
    title, _, body = _NOISE.sub("", text).strip().partition("\n")
    return title, body


def as_request(title: str, secrets: Secrets) -> str:
    """Turns a commit's title into the first line of a request."""
    title = _REFERENCE.sub("", title)
    if (means := _MEANS.search(title)) and not _is_tested(means[0], secrets):
        title = title[: means.start()]
    title = re.sub(r"^(?::\w+:|[^\w`\[\"'(@./-]|- )+", "", title).strip()
    for quoted in re.finditer(r" +(?:(?:with|to|using|in|for|of) )?`[^`]*[=(\[][^`]*`", title):
        if secrets.found_in(quoted[0]):
            title = title[: quoted.start()]
            break
    typed = _TYPED.match(title)
    if not typed:
        return _capitalised(title)
    kind, scope, rest = typed.groups()
    if _REQUEST.match(rest):
        return f"In {scope}, {rest[0].lower()}{rest[1:]}" if scope else _capitalised(rest)
    opening = _OPENINGS.get(kind.lower(), "Change")
    return f"{opening} in {scope}: {rest}" if scope else f"{opening}: {rest}"


def _capitalised(text: str) -> str:
    """Only a plain word is changed, since `fooBar` and `foo()` are names."""
    if re.match(r"[a-z]+ ", text):
        return text[0].upper() + text[1:]
    return text


def wanted_paragraphs(title: str, body: str, secrets: Secrets, kind: TextKind) -> list[str]:
    """The paragraphs that say what is wanted. Headings and repeated sentences are left out."""
    reader = _Reader(title, secrets, kind, keeps_orders=kind != "fix")
    paragraphs = reader.read(body)
    if kind == "fix" and len(" ".join(paragraphs)) < _ENOUGH:
        return _Reader(title, secrets, kind, keeps_orders=True).read(body)
    return paragraphs


class _Reader:
    def __init__(self, title: str, secrets: Secrets, kind: TextKind, *, keeps_orders: bool) -> None:
        self._secrets = secrets
        self._kind = kind
        self._keeps_orders = keeps_orders
        self._said = {_gist(title)}
        self._section: Literal["problem", "remedy", "idle"] = "problem"

    def read(self, body: str) -> list[str]:
        paragraphs: list[str] = []
        was_kept = True
        for block in _blocks(body):
            if _is_code_block(block):
                # An example means nothing without the words that led to it.
                kept = block if was_kept and self._may_show(block) else ""
            elif not was_kept and _CONTINUATION.match(block):
                kept = ""
            else:
                kept = self._prose(self._after_heading(block))
            if paragraphs and not kept and paragraphs[-1].endswith(":"):
                paragraphs[-1] = paragraphs[-1][:-1] + "."  # what it announced is left out
            was_kept = bool(kept) or bool(_HEADING.fullmatch(block))
            if kept:
                paragraphs.append(kept)
        if paragraphs and paragraphs[-1].endswith(":"):
            paragraphs[-1] = paragraphs[-1][:-1] + "."
        return paragraphs

    def _may_show(self, code: str) -> bool:
        is_diff = re.search(r"^(?: *```(?:diff|patch)|@@ |\+\+\+ )", code, re.M)
        return self._section == "problem" and not is_diff and not self._secrets.found_in(code)

    def _after_heading(self, block: str) -> str:
        """Notes which section a block starts, and returns the rest of it."""
        # A squashed merge lists its commits, each under its own title.
        if typed := _TYPED.fullmatch(block.removeprefix("* ").partition("\n")[0]):
            if block[0].isupper() and re.match(r"[a-z]", block.partition("\n")[2]):
                self._section = "remedy"  # no title, but a wrapped sentence such as "Fix: use ..."
                return ""
            is_behaviour = typed[1].lower() in _OPENINGS.keys() - {"refactor"}
            self._section = "problem" if is_behaviour else "idle"
            return block.partition("\n")[2]
        heading = _HEADING.match(block)
        if not heading:
            return block
        words = next(filter(None, heading.groups())).strip(" :*")
        if _IDLE_HEADING.match(words):
            self._section = "idle"
        elif _REMEDY_HEADING.match(words):
            self._section = "remedy"
        else:
            self._section = "problem"
            if heading[3]:  # such as "Expected:", which is part of the text
                return block
        return block[heading.end() :].strip()

    def _prose(self, block: str) -> str:
        if self._section == "idle" or (self._section == "remedy" and self._kind == "issue"):
            return ""
        unwrapped = re.sub(
            r"\n(?! *(?:[-*|>]|\d+\.) )\s*", " ", re.sub(r"(?<=\w-)\n *", "", _REFERENCE.sub("", block))
        )
        lines = []
        for line in unwrapped.split("\n"):
            bullet = _BULLET.match(line)
            kept = "".join(filter(self._keeps, _SENTENCE.findall(line))).strip()
            if bullet and kept and not _BULLET.match(kept):
                kept = bullet[0].lstrip() + kept
            if re.search(r"[^\W\d]", kept):
                lines.append(kept.lstrip(":;, "))
        if len(lines) == 1:  # one item is no list
            return re.sub(r"^[-*] ", "", lines[0])
        return "\n".join(lines)

    def _keeps(self, sentence: str) -> bool:
        sentence = sentence.strip()
        if _gist(sentence) in self._said or self._secrets.found_in(sentence):
            return False
        self._said.add(_gist(sentence))
        if self._kind == "issue":
            return True
        if _CHORE.search(sentence):
            return False
        is_inner_work = bool(_INNER_WORK.match(sentence))
        if is_inner_work or (_ORDER.match(sentence) and not self._keeps_orders):
            if self._kind == "fix":
                self._section = "remedy"
            return not is_inner_work and self._tells_behaviour(sentence)
        return self._section == "problem" or self._keeps_orders or self._tells_behaviour(sentence)

    def _tells_behaviour(self, sentence: str) -> bool:
        """Whether a sentence says what a user sees, or speaks of something that the tests use."""
        return bool(_BEHAVIOUR.search(sentence)) or _is_tested(sentence, self._secrets)


def _is_tested(text: str, secrets: Secrets) -> bool:
    """Whether a text quotes or names something that the new tests use."""
    named = [*re.findall(r"`([^`]{3,})`", text), *filter(looks_like_code, words_of(text))]
    return any(name in secrets.tested for name in named)


def _gist(sentence: str) -> str:
    """A sentence's words, so that a title is known again with another type or number."""
    text = _REFERENCE.sub("", sentence).strip(" *-")
    typed = _TYPED.match(text)
    return " ".join(re.findall(r"\w+", (typed[3] if typed else text).lower()))


def _is_code_block(block: str) -> bool:
    return block.lstrip().startswith(("```", "~~~", "diff --git")) or block.startswith(("    ", "\t"))


def _blocks(body: str) -> Iterator[str]:
    for position, part in enumerate(_FENCED.split(body)):
        is_fenced = position % 2 == 1
        pieces = [part] if is_fenced else re.split(r"\n\s*\n|\n(?=#+ |what:)", part)
        yield from (piece.strip("\n") for piece in pieces if piece.strip())
