"""What `doctor` found, as text and JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

from rich.text import Text

from doclift.report.safe_text import printable
from doclift.studies.doctor.finding import Finding, Topic
from doclift.wording import count

_STYLES = {"ok": "green", "warning": "yellow", "error": "bold red"}


def count_errors(findings: Sequence[Finding]) -> int:
    return sum(finding.severity == "error" for finding in findings)


def doctor_json(findings: Sequence[Finding]) -> dict[str, Any]:
    return {"ready": not count_errors(findings), "findings": [asdict(finding) for finding in findings]}


def doctor_text(findings: Sequence[Finding]) -> Text:
    lines = []
    for topic in get_args(Topic):
        lines.append(Text(topic.capitalize(), "bold"))
        lines += [_line(finding) for finding in findings if finding.topic == topic]
    errors = count_errors(findings)
    verdict = f"{count(errors, 'error')} to mend before a run." if errors else "Ready to run."
    return Text("\n").join([*lines, Text(f"\n{verdict} Nothing was spent.")])


def _line(finding: Finding) -> Text:
    mark = (f"  {finding.severity:9}", _STYLES[finding.severity])
    return Text.assemble(mark, printable(finding.with_mend).replace("\n", "\n" + " " * len(mark[0])))
