"""An audit as text, Markdown, JSON, a page and GitHub annotations."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from rich.console import RenderableType

from doclift.records.plan import FORMAT
from doclift.records.quote import Quote
from doclift.records.run import Run
from doclift.report.base import blocked_words
from doclift.report.findings import annotation
from doclift.report.markdown import outline_markdown
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import FINISH_THE_RUN, Summary, paragraph, tally
from doclift.report.table import Table
from doclift.report.terminal import line, summary_text
from doclift.studies.audit.page import audit_page
from doclift.studies.audit.result import Audit, Contradiction, PageAudit, PageVerdict, read_audit
from doclift.wording import count, some

_STYLES = {"mismatch": "bold red", "match": "green"}
_NO_PAGE = "The changes concern no page."
VERDICT_WORDS = {
    "mismatch": "contradicted by the code",
    "inconclusive": "left in doubt",
    "match": "with no contradiction found",
    "blocked": "without a usable reply",
    "pending": "not read yet",
}


def audit_json(audit: Audit) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "run": str(audit.run.path) if audit.run else None,
        "agent": audit.agent,
        "commit": audit.commit,
        **spend_json(audit.spend),
        "pages": [page.model_dump() for page in audit.pages],
    }


def _summary(audit: Audit) -> Summary:
    title = "Do the docs agree with the code?"
    if not audit.pages:
        sure = "No model was asked. A change can still make a page wrong that does not name its files."
        return Summary(title, "No page of the docs.", _NO_PAGE, sure, "Nothing.")
    tested = (
        f"A model ({audit.agent}) was asked to compare {count(len(audit.pages), 'page')} of the docs "
        f"with the code, at commit {audit.commit[:12]}."
    )
    sure = "This is a model's opinion, and it can miss a contradiction."
    if audit.with_verdict("mismatch"):
        sure += " doclift checked that each quote stands in its file, but not that the model read it rightly."
    return Summary(title, tested, _found(audit), sure, _advice(audit))


def _found(audit: Audit) -> str:
    verdicts = Counter[str](page.verdict for page in audit.pages)
    return f"{count(len(audit.pages), 'page')}: {tally(verdicts, VERDICT_WORDS)}."


def _advice(audit: Audit) -> str:
    sentences = []
    if wrong := [page.path for page in audit.with_verdict("mismatch")]:
        sentences.append(f"Read the quotes for {some(wrong, 3)}, and correct the page or the code.")
    if doubtful := [page.path for page in audit.with_verdict("inconclusive")]:
        sentences.append(f"Check {some(doubtful, 3)} yourself.")
    if any(page.is_open for page in audit.pages):
        sentences.append(FINISH_THE_RUN)
    return paragraph(*sentences) or "Nothing: no page was found to need a change."


def audit_text(audit: Audit) -> Iterator[RenderableType]:
    yield from summary_text(_summary(audit))
    for verdict in get_args(PageVerdict):
        for page in audit.with_verdict(verdict):
            note = " (from an earlier run)" if page.cached else ""
            said = VERDICT_WORDS[verdict].removeprefix("with ")
            yield line(f"\n{page.path}: {said}{note}", _STYLES.get(verdict, "yellow"))
            yield from _details(page)
    if cost := _cost_words(audit):
        yield f"\n{cost}"


def _tables(audit: Audit) -> list[Table]:
    wrong = []
    others = []
    for page in audit.pages:
        for found in page.contradictions:
            wrong.append([found.explanation, _cited(found.page), _cited(found.code)])
        if not page.contradictions:
            others.append([page.path, VERDICT_WORDS[page.verdict], " ".join(_details(page))])
    return [
        Table("Contradictions", ["what is wrong", "the page says", "the code says"], wrong),
        Table("Other pages" if wrong else "Pages", ["page", "result", "why"], others),
    ]


def _details(page: PageAudit) -> Iterator[str]:
    if page.verdict in ("inconclusive", "blocked"):
        yield f"  {_one_line(page.summary)}"
    for found in page.contradictions:
        yield from (
            f"  {_one_line(found.explanation)}",
            f"    {_cited(found.page)}",
            f"    {_cited(found.code)}",
        )
    for found in page.unverified:
        yield f"  Dropped, as {_one_line(found.problem or '')}: {_one_line(found.explanation)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cited(quote: Quote) -> str:
    return f"{quote.file}:{quote.line}: {_one_line(quote.text)}"


def audit_summary(audit: Audit) -> str:
    """The counts and the cost, in one line."""
    return paragraph(_found(audit), _cost_words(audit)) if audit.pages else _NO_PAGE


def _cost_words(audit: Audit) -> str:
    sentences = []
    cached = sum(page.cached for page in audit.pages)
    if cached:
        sentences.append(f"{count(cached, 'result')} came from an earlier run, for free.")
    if cached < len(audit.pages):
        sentences.append(spend_sentences(audit.spend))
    return paragraph(*sentences)


def audit_github(audit: Audit) -> str:
    lines = [_error(found) for page in audit.pages for found in page.contradictions]
    unsure = [*audit.with_verdict("inconclusive"), *audit.with_verdict("blocked")]
    lines += [annotation("notice", page.path, 1, f"audit-{page.verdict}", page.summary) for page in unsure]
    return "\n".join([*lines, audit_summary(audit)])


def _error(found: Contradiction) -> str:
    message = f"{found.explanation}\n{_cited(found.code)}"
    return annotation("error", found.page.file, found.page.line, "audit-mismatch", message)


@dataclass(frozen=True)
class AuditReport:
    audit: Audit

    @property
    def is_complete(self) -> bool:
        return not any(page.is_open for page in self.audit.pages)

    @property
    def blocked_words(self) -> str | None:
        return blocked_words(len(self.audit.with_verdict("blocked")), "page")

    def summary(self) -> Summary:
        return _summary(self.audit)

    def markdown(self) -> str:
        return outline_markdown(self.summary(), [*_tables(self.audit), _cost_words(self.audit)])

    def text(self) -> Iterator[RenderableType]:
        return audit_text(self.audit)

    def json(self) -> dict[str, Any]:
        return audit_json(self.audit)

    def html(self) -> str:
        return audit_page(self.audit, self.summary(), VERDICT_WORDS, _cost_words(self.audit))


def read_report(run: Run) -> AuditReport:
    return AuditReport(read_audit(run))
