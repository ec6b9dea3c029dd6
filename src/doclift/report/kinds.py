"""How each kind of run folder is read and shown."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import RenderableType

from doclift.errors import InputError
from doclift.files import write_atomically
from doclift.records.run import Run
from doclift.report.formats import ComparisonReport
from doclift.studies.analysis import analyse_run

PAGE = "report.html"


class Kind(NamedTuple):
    read: Callable[[Run], Any]
    text: Callable[[Any], Iterable[RenderableType]]
    json: Callable[[Any], dict[str, Any]]
    html: Callable[[Any], str]


def _read_comparison(run: Run) -> ComparisonReport:
    return ComparisonReport(analyse_run(run), run.path.resolve().name)


COMPARISON = Kind(_read_comparison, ComparisonReport.text, ComparisonReport.json, ComparisonReport.html)


def _pruning() -> Kind:
    from doclift.report.html.prune import prune_page
    from doclift.report.prune import prune_json, prune_text
    from doclift.studies.prune.outcome import read_pruning

    return Kind(read_pruning, prune_text, prune_json, prune_page)


def _audit() -> Kind:
    from doclift.report.audit import audit_json, audit_text
    from doclift.report.html.audit import audit_page
    from doclift.studies.audit import read_audit

    return Kind(read_audit, audit_text, audit_json, audit_page)


def _census() -> Kind:
    from doclift.report.lessons import census_json, census_page, census_text
    from doclift.studies.lessons.found import read_census

    return Kind(read_census, census_text, census_json, census_page)


def _delivery() -> Kind:
    from doclift.report.lessons import delivery_json, delivery_page, delivery_text
    from doclift.studies.lessons.tally import read_delivery

    return Kind(read_delivery, delivery_text, delivery_json, delivery_page)


def _drafting() -> Kind:
    from doclift.report.draft import drafting_json, drafting_page, drafting_text
    from doclift.studies.draft.candidates import read_drafting

    return Kind(read_drafting, drafting_text, drafting_json, drafting_page)


# By `plan.kind`. Each study is imported only when used: they bring in the whole runner.
KINDS = {
    "compare": lambda: COMPARISON,
    "prune": _pruning,
    "audit": _audit,
    "census": _census,
    "delivery": _delivery,
    "draft": _drafting,
}


def kind_of(run: Run) -> Kind:
    if run.plan.kind not in KINDS:
        mend = f"`report` reads runs of these kinds: {', '.join(KINDS)}."
        raise InputError(f'is a run of the kind "{run.plan.kind}", which has no report', mend, file=run.path)
    return KINDS[run.plan.kind]()


def write_page(run: Run, found: object = None) -> Path:
    """Leave the run's report in its folder. `found` is what its kind reads, if that is at hand."""
    kind = kind_of(run)
    write_atomically(run.path / PAGE, kind.html(found or kind.read(run)))
    return run.path / PAGE
