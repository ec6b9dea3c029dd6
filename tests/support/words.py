"""What every report must offer a reader who knows neither statistics nor doclift."""

import io
import re
from html import unescape

from markdown_it import MarkdownIt
from rich.console import Console

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HEADINGS = ["What was tested", "What was found", "How sure that is", "What to do"]
_NEVER_USED = re.compile(
    r"\b(lifts?|intervals?|margin|saturated|delta|flaky|pairs?|blocked|pending|delivered|adherence|basis|"
    r"controls?|exploratory|withheld|inconclusive|unavailable|p [=<]|\d\.\d+x)(?!\w)",
    re.IGNORECASE,
)
_EXPLANATIONS = {
    "arms?": "called arms",
    "trials?": "A trial is one try|ran no trial",
    "probes?": r"\(short tasks",
}


def terminal_text(report, width=10_000):
    console = Console(file=io.StringIO(), width=width, markup=False, highlight=False)
    for part in report.text():
        console.print(part)
    return console.file.getvalue()


def markdown_as_shown(report):
    """What GitHub shows of a report's Markdown, with its code between backticks."""
    html = re.sub("</?code>", "`", GITHUB.render(report.markdown()))
    return unescape(re.sub("<.*?>", "", html)).replace("\u2060", "")


def unexplained_terms(text):
    """Our terms in a text that does not explain them. Commands and paths do not count."""
    prose = re.sub(r"`[^`]*`|\S*/\S*", "", text)
    found = _NEVER_USED.findall(prose)
    for term, explanation in _EXPLANATIONS.items():
        if not re.search(explanation, prose):
            found += re.findall(rf"\b{term}\b", prose, re.IGNORECASE)
    return found


def assert_plain(report):
    """Its text and its Markdown start with the four parts, and use no term of ours unexplained."""
    summary = report.summary()
    assert list(summary.parts) == HEADINGS
    assert not re.search(r"\d{4}-\d\d", summary.title)
    start = re.escape(summary.title)
    for heading, part in summary.parts.items():
        assert part.endswith("."), heading
        start += rf"(?: \(gate \w+\))?\s+{heading}\.?"
        start += "".join(rf"\s+(?:- )?{re.escape(paragraph)}" for paragraph in part.split("\n"))
    for text in (terminal_text(report), markdown_as_shown(report).removeprefix("doclift: ")):
        assert re.match(start, text), text
        assert unexplained_terms(text) == [], text
