"""The trials of a run, as `show` lists them."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from doclift.records.plan import FORMAT
from doclift.records.results import Result
from doclift.records.run import Run
from doclift.records.run_folders import shortest_name
from doclift.report.data import trial_json
from doclift.report.numbers import dollars
from doclift.report.terminal import copyable, line

_OUTCOMES = {"blocked": "not measured", "pending": "not run yet", "unneeded": "not needed"}


def trial_list_json(run: Run, results: Sequence[Result]) -> dict[str, Any]:
    return {"format": FORMAT, "run": str(run.path), "trials": [trial_json(result) for result in results]}


def trial_list_text(run: Run, results: Sequence[Result]) -> Iterator[RenderableType]:
    """A line for each trial, and a command that shows one. A table would fold the names."""
    name = shlex.quote(shortest_name(run.path))
    if not results:
        yield f"This run has no trials. `doclift report {name}` shows what it found."
        return
    width = max(len(result.trial.id) for result in results)
    yield line("Trials, named task--arm--agent--repeat", "bold")
    for result in sorted(results, key=lambda result: result.trial):
        yield f"{result.trial.id:<{width}}   {_outcome_words(result)}"
    example = next((result for result in results if result.outcome in ("fail", "blocked")), results[0])
    yield copyable(f"\nTo see one: doclift show {name} {shlex.quote(example.trial.id)}")


def _outcome_words(result: Result) -> str:
    words = _OUTCOMES.get(result.outcome, result.outcome)
    if result.reason:
        words += f" ({result.reason})"
    if result.spent.cost_usd is not None:
        words += f", {dollars(result.spent.cost_usd)}"
    return words
