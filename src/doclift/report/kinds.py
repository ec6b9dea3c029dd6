"""How each kind of run folder is read and shown."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import RenderableType

from doclift.errors import InputError
from doclift.files import write_atomically
from doclift.records.run import Run
from doclift.report.audit import audit_json, audit_text
from doclift.report.formats import ComparisonReport
from doclift.report.html.studies import audit_page
from doclift.studies.analysis import analyse_run
from doclift.studies.audit import read_audit

PAGE = "report.html"


class Kind(NamedTuple):
    read: Callable[[Run], Any]
    text: Callable[[Any], Iterable[RenderableType]]
    json: Callable[[Any], dict[str, Any]]
    html: Callable[[Any], str]


def _read_comparison(run: Run) -> ComparisonReport:
    return ComparisonReport(analyse_run(run), run.path.resolve().name)


KINDS = {
    "compare": Kind(_read_comparison, ComparisonReport.text, ComparisonReport.json, ComparisonReport.html),
    "audit": Kind(read_audit, audit_text, audit_json, audit_page),
}


def kind_of(run: Run) -> Kind:
    if run.plan.kind not in KINDS:
        mend = f"`report` reads runs of these kinds: {', '.join(KINDS)}."
        raise InputError(f'is a run of the kind "{run.plan.kind}", which has no report', mend, file=run.path)
    return KINDS[run.plan.kind]


def write_page(run: Run, found: object = None) -> Path:
    """Leave the run's report in its folder. `found` is what its kind reads, if that is at hand."""
    kind = kind_of(run)
    write_atomically(run.path / PAGE, kind.html(found or kind.read(run)))
    return run.path / PAGE
