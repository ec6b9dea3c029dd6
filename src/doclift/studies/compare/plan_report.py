"""A plan, before it is run."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from doclift.analysis.cells import looks_of
from doclift.records.plan import FORMAT, Plan
from doclift.report.numbers import dollars
from doclift.report.tables import Table
from doclift.report.terminal import draw, line
from doclift.runner.forecast import Forecast, costs_money, forecast
from doclift.runner.planning import plan_comparison
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.runs import find_run
from doclift.studies.compare.scheduler import is_unfinished
from doclift.wording import count, some


def foretell(prepared: PreparedExperiment, *, holdout: bool) -> tuple[Plan, Forecast]:
    """The plan that `run` would follow, and what is to be expected of it. It needs no key."""
    plan = plan_comparison(prepared, holdout=holdout, need_keys=False).plan
    return plan, forecast(plan, find_run(plan, None, is_unfinished))


def plan_text(plan: Plan, forecast: Forecast) -> Iterator[RenderableType]:
    spec = plan.experiment
    sizes = {
        "task": len(plan.tasks),
        "arm": len(spec.arms),
        "agent": len(spec.agents),
        "repeat": spec.repeats,
    }
    left = f", of which {forecast.left:,} are left to run" if forecast.left < forecast.trials else ""
    yield line(
        f"{count(forecast.trials, 'trial')}{left}: {' x '.join(count(n, noun) for noun, n in sizes.items())}",
        "bold",
    )
    yield (
        f"Agents: {', '.join(agent_words(plan, name) for name in spec.agents)}. Sandbox: {spec.sandbox.kind}."
    )
    yield draw(
        Table(
            "Arms: the conditions under which each task runs",
            ["arm", "what it changes"],
            [[_arm_name(plan, arm), _arm_words(plan, arm)] for arm in spec.arms],
        )
    )
    yield ""
    yield _cost_words(plan, forecast)
    if plan.measure:
        yield _saving_words(forecast, is_outcome=True)
    yield _reach_words(forecast)
    if not plan.measure and forecast.most_usd and forecast.reach.ratio:
        yield _saving_words(forecast, is_outcome=False)
    if len(looks := looks_of(plan)) > 1:
        yield f"It may stop early, after {' or '.join(str(look.repeat) for look in looks[:-1])} repeats."
    yield from (line(note, "yellow") for note in plan_notes(plan))


def plan_json(plan: Plan, forecast: Forecast) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "likely_cost_usd": forecast.likely_usd,
        "most_cost_usd": forecast.most_usd,
        "budget_usd": plan.experiment.budget_usd,
        "detectable_lift": forecast.reach.lift,
        "measure": forecast.measure,
        "detectable_ratio": forecast.reach.ratio,
        "deviation": forecast.deviation,
        "larger_designs": [asdict(reach) for reach in forecast.larger],
        "notes": plan_notes(plan),
        "trials": [{"id": trial.id, **trial._asdict()} for trial in plan.trials()],
    }


def agent_words(plan: Plan, name: str) -> str:
    details = ", ".join(filter(None, (plan.agents[name].version, plan.experiment.agents[name].model)))
    return f"{name} ({details})" if details else name


def _arm_name(plan: Plan, arm: str) -> str:
    return f"{arm} (the starting point)" if arm == plan.experiment.control else arm


def _arm_words(plan: Plan, arm: str) -> str:
    spec = plan.experiment.arms[arm]
    changed = sorted({path for task in plan.tasks.values() for path in task.arms[arm].changed})
    parts = [
        f"edits {', '.join(changed[:4])}{' and more' * (len(changed) > 4)}" if changed else "",
        "adds to the prompt" if spec.prompt_prefix or spec.prompt_suffix else "",
        f"sets {', '.join(spec.env)}" if spec.env else "",
        f"lays {spec.home} into HOME" if spec.home else "",
        f"serves {', '.join(spec.mcp)} over MCP" if spec.mcp else "",
    ]
    return "; ".join(filter(None, parts)) or "no change"


def _cost_words(plan: Plan, forecast: Forecast) -> str:
    budget = plan.experiment.budget_usd
    if not forecast.most_usd:
        return "It costs nothing."
    limit = (
        f"The budget is {dollars(budget)}"
        if budget is not None
        else f"There is no budget; the limits on each trial allow {dollars(forecast.most_usd)}"
    )
    if forecast.likely_usd is None:
        return f"Likely cost: unknown (`doclift run --pilot` measures it on the first few trials). {limit}."
    short = ", which will likely not be enough" if budget is not None and forecast.likely_usd > budget else ""
    return (
        f"Likely cost: {dollars(forecast.likely_usd)}, "
        f"going by {count(forecast.priced_from, 'earlier trial')}. {limit}{short}."
    )


def _reach_words(forecast: Forecast) -> str:
    larger = "; ".join(
        f"{count(reach.tasks, 'task')} x {count(reach.repeats, 'repeat')}: {reach.lift * 100:.0f} points"
        for reach in forecast.larger
        if reach.lift is not None
    )
    more = f"With {larger}." if larger else "Add tasks or repeats."
    if forecast.reach.lift is None:
        return f"This plan is too small to show any change in the pass rate. {more}"
    return (
        f"It will likely (four times in five) show a gain of {forecast.reach.lift * 100:.0f} percentage "
        f"points in the pass rate, and may miss a smaller one. {more}"
    )


def _saving_words(forecast: Forecast, *, is_outcome: bool) -> str:
    larger = []
    for reach in forecast.larger:
        if is_outcome and reach.ratio:
            larger.append(
                f"{count(reach.tasks, 'task')} x {count(reach.repeats, 'repeat')}: {_saving(reach.ratio)}"
            )
    more = f" With {'; '.join(larger)}." if larger else ""
    if forecast.reach.ratio is None:
        return f"This plan is too small to show any saving in {forecast.measure}.{more}"
    basis = "going by earlier trials"
    if forecast.deviation is None:
        basis = "if a task's trials vary widely"
    return (
        f"It will likely (four times in five) show a saving of {_saving(forecast.reach.ratio)} "
        f"in {forecast.measure}, {basis}.{more}"
    )


def _saving(ratio: float) -> str:
    return f"{max(0.01, 1 - ratio):.0%}"


def plan_notes(plan: Plan) -> list[str]:
    spec = plan.experiment
    notes = []
    if not plan.isolated:
        notes.append("Not isolated: agents run as plain processes, and can read anything on this machine.")
    if plan.measure == "cost" and not any(costs_money(plan, agent) for agent in spec.agents):
        notes.append('The outcome is cost, but no agent costs anything. Set `outcome` to "tokens" or "time".')
    if unvalidated := [name for name, task in plan.tasks.items() if not task.validated]:
        notes.append(
            f"Not validated: {some(unvalidated)}. "
            "`doclift validate` proves for free that a task can show a difference."
        )
    besides_edits = {
        name: arm.model_dump(exclude={"edits", "same_as_control"}) for name, arm in spec.arms.items()
    }
    for name, arm in spec.arms.items():
        if (
            name != spec.control
            and not arm.same_as_control
            and besides_edits[name] == besides_edits[spec.control]
        ):
            same = [
                t
                for t, task in plan.tasks.items()
                if task.arms[name].digest == task.arms[spec.control].digest
            ]
            if same:
                notes.append(
                    f'"{name}" is the same as "{spec.control}" in {some(same)}, '
                    "which can only hide a difference."
                )
    return notes
