"""A comparison's trials as marks, by task and arm."""

from collections import defaultdict
from dataclasses import dataclass

from doclift.analysis.design import Analysis
from doclift.report.html.marks import Mark, MarkRow, outcome_mark
from doclift.report.words import task_words

_FEWEST_FOLDED = 4  # tasks; fewer take no more room than the line that would hide them


@dataclass(frozen=True)
class GridCell:
    row: MarkRow
    note: str


@dataclass(frozen=True)
class Grid:
    agent: str
    arms: list[str]
    rows: dict[str, list[GridCell]]  # by task
    alike: dict[str, list[GridCell]]  # the tasks that show no difference, which are folded away


def grids(analysis: Analysis) -> list[Grid]:
    """A grid for each agent."""
    marks: dict[tuple[str, str, str], list[Mark]] = defaultdict(list)
    tasks = defaultdict(set)  # by agent
    for result in sorted(analysis.results, key=lambda result: result.trial.repeat):
        trial = result.trial
        marks[trial.agent, trial.task, trial.arm].append(outcome_mark(result))
        tasks[trial.agent].add(trial.task)
    notes: dict[tuple[str, str, str], str] = defaultdict(str)
    for comparison in analysis.comparisons:
        for pair in comparison.tasks:
            notes[comparison.agent, pair.task, comparison.arm] = task_words(pair)
    made = []
    for agent in sorted(tasks):
        arms = [side.arm for side in analysis.arms if side.agent == agent]
        rows = {}
        for task in sorted(tasks[agent]):
            keys = {arm: (agent, task, arm) for arm in arms}
            rows[task] = [GridCell(MarkRow(arm, marks[key]), notes[key]) for arm, key in keys.items()]
        made.append(_folded(agent, arms, rows))
    return made


def _folded(agent: str, arms: list[str], rows: dict[str, list[GridCell]]) -> Grid:
    alike = {task: cells for task, cells in rows.items() if _is_alike(cells)}
    if not _FEWEST_FOLDED <= len(alike) < len(rows):
        alike = {}
    return Grid(agent, arms, {task: cells for task, cells in rows.items() if task not in alike}, alike)


def _is_alike(cells: list[GridCell]) -> bool:
    """Whether every trial of a task has a result, and every arm passed equally often."""
    if any(cell.row.counted < len(cell.row.marks) for cell in cells):
        return False
    return len({(cell.row.passes, cell.row.counted) for cell in cells}) == 1
