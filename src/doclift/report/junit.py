"""A gate's rulings, as a table and as a JUnit report."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from doclift.analysis.conditions import Ruling
from doclift.analysis.design import Analysis
from doclift.report import words
from doclift.report.harm import harm_words
from doclift.report.safe_text import printable
from doclift.report.table import Table

_PROBLEMS = {"failed": "failure", "undecided": "error"}
_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'


def ruling_words(ruling: Ruling) -> str:
    condition = ruling.condition
    comparison = ruling.comparison
    if ruling.harm:
        return harm_words(ruling, ruling.harm)
    if ruling.lacks_plan:
        return "task-harmed chose this run's trials; give both --fail-on values to `doclift run`"
    if ruling.value is None:
        if comparison.blocked_pairs or comparison.pending_pairs:
            return "trials are missing"
        if comparison.lift.interval is None:
            return "no task ran under both conditions"
        return "the costs could not be compared"
    if condition.kind == "cost":
        return (
            f'it costs {ruling.value:.2f} times as much as "{comparison.control}", '
            f"and {condition.limit:g} times is allowed"
        )
    if condition.kind == "harms":
        return (
            "it lowers the pass rate"
            if comparison.verdict == "harms"
            else "no drop in the pass rate was shown"
        )
    allowed = f"a drop of {condition.limit * 100:.3g} is allowed"
    if ruling.value >= 0:
        return "the pass rate is not lower"
    return f"the pass rate may be up to {-ruling.value * 100:.3g} percentage points lower, and {allowed}"


def gate_table(rulings: Sequence[Ruling]) -> Table:
    """A row for each ruling. The agent and the arm are named only where they differ from row to row."""
    has_several = len({(ruling.comparison.agent, ruling.comparison.arm) for ruling in rulings}) > 1
    rows = []
    for ruling in rulings:
        names = [ruling.comparison.agent, ruling.comparison.arm] if has_several else ["", ""]
        rows.append([*names, str(ruling.condition), ruling.status, ruling_words(ruling)])
    return Table("Gate", ["agent", "condition", "fail on", "result", "why"], rows).without_empty_columns()


def gate_json(rulings: Sequence[Ruling]) -> list[dict[str, Any]]:
    return [
        {
            "agent": ruling.comparison.agent,
            "arm": ruling.comparison.arm,
            "condition": str(ruling.condition),
            "status": ruling.status,
            "why": ruling_words(ruling),
        }
        for ruling in rulings
    ]


def junit_report(analysis: Analysis, rulings: Sequence[Ruling]) -> str:
    """A case for each ruling, and one that is an error while any trial is missing."""
    cases = [_case("run", "complete", None if analysis.complete else "error", words.accounting(analysis))]
    for ruling in rulings:
        comparison = ruling.comparison
        place = f"{comparison.agent}.{comparison.arm}"
        case = _case(place, str(ruling.condition), _PROBLEMS.get(ruling.status), ruling_words(ruling))
        SubElement(case, "system-out").text = printable(words.headline(comparison, analysis))
        cases.append(case)
    return _suite(cases)


def junit_skipped(why: str) -> str:
    return _suite([_case("run", "complete", "skipped", why)])


def _case(place: str, name: str, problem: str | None, why: str) -> Element:
    case = Element("testcase", classname=printable(f"doclift.{place}"), name=name)
    if problem:
        SubElement(case, problem, message=printable(why))
    return case


def _suite(cases: list[Element]) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="doclift", tests=str(len(cases)))
    suite.extend(cases)
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    return f"{_DECLARATION}\n{tostring(root, encoding='unicode')}\n"
