"""The anchors that a rendered page has."""

import html
import re
from collections import Counter
from unicodedata import category, normalize

from doclift.markdown.document import Document

_HEADING = re.compile(
    r"^[ \t>]*(?:(?:[-*+]|\d+\.) +)?#{1,6}[ \t]+(.*)|^ {0,3}([^\s#].*)\n {0,3}(?:=+|-+)[ \t]*$|<h\d[^<>]*>(.*?)</h\d>",
    re.M,
)
_EXPLICIT = re.compile(
    r"""\b(?:id|name)\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"'>]+))|\{(?::|/\*)? *#([^\s}]+)|^\((\S+)\)=""", re.M
)
_MARKUP = re.compile(
    r"(`+)(.+?)\1|!\[[^\]]*\]\([^)]*\)|\]\([^)]*\)|\]\[[^\]]*\]|</?[A-Za-z][^<>]*>|<!--.*?-->|\b_+([^_]+)_+\b"
)


def slug(heading: str) -> str:
    """As GitHub makes it."""
    text = html.unescape(_MARKUP.sub(lambda found: found[2] or found[3] or "", heading.strip())).lower()
    kept = (char for char in text if char.isalnum() or char in " _-" or category(char)[0] == "M")
    return "".join(kept).replace(" ", "-")


def loose(anchor: str) -> str:
    """What is left of an anchor once the habits of each renderer are set aside."""
    return re.sub(r"[\W_]", "", normalize("NFKD", anchor.lower()))


def anchors_of(document: Document) -> set[str]:
    """In lower case. A repeated heading gets -1, -2 and so on."""
    anchors = {"".join(found).lower() for found in _EXPLICIT.findall(document.text)}
    seen = Counter[str]()
    for found in _HEADING.finditer(document.outside_blocks):
        name = slug(re.sub(r" #+\s*$", "", found[1] or found[2] or found[3] or ""))
        anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return anchors
