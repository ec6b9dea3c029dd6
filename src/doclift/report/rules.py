"""How often each arm kept each rule of rules.toml."""

from collections import Counter, defaultdict

from doclift.analysis.design import Analysis
from doclift.records.attempt import Adherence
from doclift.report.table import Table


def rules_table(analysis: Analysis) -> Table:
    """A row for each rule that had an occasion in some trial."""
    counts: dict[str, dict[tuple[str, str], Counter[Adherence]]] = defaultdict(lambda: defaultdict(Counter))
    for result in analysis.results:
        if result.counted:
            for name, adherence in result.rules.items():
                counts[name][result.trial.agent, result.trial.arm][adherence] += 1
    header = ["rule"]
    for arm in analysis.arms:
        header.append(f"{arm.agent}: {arm.arm}" if analysis.has_several_agents else arm.arm)
    rows = []
    for name, by_arm in counts.items():
        cells = [_cell(by_arm[arm.agent, arm.arm]) for arm in analysis.arms]
        if any(cells):
            rows.append([name, *cells])
    title = "Rules: trials that followed each, of those in which it arose"
    if unseen := len(counts) - len(rows):
        title += f" ({unseen} never arose)"
    return Table(title, header, rows)


def _cell(counts: Counter[Adherence]) -> str:
    words = []
    if occasions := counts["followed"] + counts["broken"]:
        words.append(f"{counts['followed']} of {occasions}")
    if counts["unknown"]:
        words.append(f"{counts['unknown']} unknown")
    return ", ".join(words)
