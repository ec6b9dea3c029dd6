"""The page of an audit: each contradiction, with the page's quote beside the code's."""

from collections.abc import Mapping
from typing import get_args

from doclift.report.html.page import render
from doclift.report.summary import Summary
from doclift.studies.audit.result import Audit, PageVerdict


def audit_page(audit: Audit, summary: Summary, verdict_words: Mapping[str, str], cost: str) -> str:
    groups = {verdict: audit.with_verdict(verdict) for verdict in get_args(PageVerdict)}
    filled = {verdict: pages for verdict, pages in groups.items() if pages}
    return render("audit.html", summary, audit.run, groups=filled, verdict_words=verdict_words, cost=cost)
