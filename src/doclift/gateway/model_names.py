"""Telling another model from another name for the same one (docs/costs.md).

Hosts and proxies spell a name in many ways, so two names are one model unless something that they
say conflicts: the family, the version, the tier or the size. The price list plays no part, as the
newest models are not in it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from doclift.gateway.settings import Api

# Only their makers set these models' names and prices. The others are also served as files, by anyone.
CLOSED_FAMILIES = frozenset(["claude", "gpt", "o", "gemini"])
_FAMILIES = CLOSED_FAMILIES | {
    *("gemma", "grok", "llama", "qwen", "deepseek", "glm", "kimi", "minimax", "muse", "phi"),
    *("mistral", "mixtral", "ministral", "codestral", "devstral", "magistral"),
}
_CLAUDE_TIERS = frozenset(["opus", "sonnet", "haiku", "fable", "mythos"])
_GEMINI_ALIASES = ("pro", "flash", "flash-lite")  # Gemini CLI's
SMALL_TIERS = frozenset(["haiku", "mini", "nano", "lite", "luna", "flash", "air", "small"])
# A name without a tier never stands for one of these...
_EXPLICIT_TIERS = SMALL_TIERS | {"terra", "pro", "codex", "oss"}
# ...but may for one of the others, as "gpt-5.6" does for "gpt-5.6-sol".
_TIERS = _EXPLICIT_TIERS | _CLAUDE_TIERS | {"sol", "astra", "coder", "max", "plus", "medium", "large"}
_FILLERS = frozenset(["latest", "preview", "exp", "beta", "customtools", "instruct", "it", "chat", "v"])

_DECORATION = re.compile(
    r"""
    \[\w+\] | \.gguf$ | -v\d+:\d+$           # a context window, a file, Bedrock's revision
    | (?<=[-:])\d+[km]\b                     # a context window
    | (?<=[-.:_])(?:i?q\d|b?fp?\d|int\d)\w*  # a quantisation
    | llama[-._]?(?:cpp|server|swap)         # servers, not models
    """,
    re.VERBOSE,
)
_DATE = re.compile(r"[-@](20\d{6}|20\d\d-\d\d-\d\d|\d\d-20\d\d|[01]\d-\d\d|\d{4}|00\d)(?![\d.a-z])")
_SIZE = re.compile(r"(?<![\d.a-z])(a?)((?:\d+x)?\d+(?:\.\d+)?b)(?![a-z\d])")
_O_SERIES = re.compile(r"(?:^|[-_.])o\d(?:$|[-_])")


@dataclass(frozen=True)
class ModelName:
    """What a name says about its model."""

    family: str  # such as "claude"; for a name that we do not know, its first word
    is_known: bool
    version: str  # such as "4.5"
    tiers: frozenset[str]
    size: str  # such as "70b"
    date: str  # digits only
    other_words: frozenset[str]  # after the family
    has_number: bool


@lru_cache(maxsize=4096)
def parse_name(model: str) -> ModelName:
    text = _DECORATION.sub("", model.lower().rpartition("/")[2])
    if text in _GEMINI_ALIASES:
        text = f"gemini-{text}"
    date = _DATE.search(text)
    text = _DATE.sub("", text)
    sizes = [size for active, size in _SIZE.findall(text) if not active]
    text = _SIZE.sub("", text)
    text = re.sub(r"(?<=\d)p(?=\d)", ".", text)  # Fireworks writes 3.1 as 3p1
    words = re.findall(r"4o|\d+|[a-z]+", text)
    family, start = _find_family(words, text)
    rest = [word for word in words[start:] if word != family]
    return ModelName(
        family=family or "".join(words[:1]),
        is_known=bool(family),
        version=_version(rest),
        tiers=_TIERS.intersection(rest),
        size="".join(sizes[:1]),
        date=date[1].replace("-", "") if date else "",
        other_words=frozenset(word for word in rest if word.isalpha() and word not in _TIERS | _FILLERS),
        has_number=any(word[0].isdigit() for word in rest),
    )


def _find_family(words: list[str], text: str) -> tuple[str | None, int]:
    """The known family, if any, and the index at which the rest of the name starts."""
    for index, word in enumerate(words):
        if word in _CLAUDE_TIERS:
            return "claude", index
        if word in _FAMILIES and (word != "o" or _O_SERIES.search(text)):
            return word, index + 1
    return None, 1


def _version(words: list[str]) -> str:
    """The numbers that follow the family or its tier. A later one, as in "gpt-5-team-2", is no version."""
    numbers: list[str] = []
    for word in words:
        if word[0].isdigit():
            numbers.append(word)
        elif numbers or (word not in _TIERS | _FILLERS and len(word) > 1):  # one letter leads "k2" and "r1"
            break
    return ".".join(numbers).removesuffix(".0")


def same_model(asked: str, answered: str, api: Api) -> bool:
    """Whether a reply from `answered` may be one from `asked`. The rules are the same for every `api`."""
    wanted = parse_name(asked)
    got = parse_name(answered)
    if wanted.family == got.family:
        return not _conflict(wanted, got)
    if not wanted.is_known:
        return True  # a proxy's own name may stand for anything
    if got.is_known:
        return False
    if answered.startswith("arn:"):
        return True
    # A local server answers with its file's name, such as "model.gguf".
    return wanted.family not in CLOSED_FAMILIES and not got.version and not got.size


def is_alias(name: str, other: str) -> bool:
    """Whether the names themselves show one model, which a proxy's own name and a real one do not."""
    first = parse_name(name)
    second = parse_name(other)
    if first.family != second.family or _conflict(first, second):
        return False
    is_specific = first.is_known and (first.has_number or bool(first.tiers))
    return is_specific or first.other_words == second.other_words


def same_release(earlier: str, later: str) -> bool:
    """Whether two replies may come from one release of one model."""
    first = parse_name(earlier)
    second = parse_name(later)
    if not (first.date.endswith(second.date) or second.date.endswith(first.date)):
        return False
    if first.is_known != second.is_known:
        return True  # a proxy may answer now with its own name, now with the real one
    return is_alias(earlier, later)


def _conflict(wanted: ModelName, got: ModelName) -> bool:
    """For two names of one family."""
    # Azure allows no dot in some names: "gpt-41".
    if _differ(wanted.version.replace(".", ""), got.version.replace(".", "")):
        return True
    if _differ(wanted.size, got.size):
        return True
    if not wanted.tiers and not wanted.has_number:
        return False  # "deepseek-chat" leaves the choice to its host
    missing = wanted.tiers - got.tiers
    added = got.tiers - wanted.tiers
    if (missing and added) or (missing | added) & _EXPLICIT_TIERS:
        return True
    # Two tiers that are newer than our list of them.
    if wanted.family in CLOSED_FAMILIES and wanted.other_words and got.other_words:
        return wanted.other_words.isdisjoint(got.other_words)
    return bool(missing and got.other_words)


def _differ(first: str, second: str) -> bool:
    return bool(first and second) and first != second
