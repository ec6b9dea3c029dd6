"""A pruning in words, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from rich.console import RenderableType

from doclift.analysis.treatment import Treatment
from doclift.records.plan import FORMAT
from doclift.report import words
from doclift.report.data import json_report, trial_json
from doclift.report.headline import points_range
from doclift.report.numbers import dollars
from doclift.report.spend import spend_json, spend_sentences
from doclift.report.summary import tally
from doclift.report.table import Table
from doclift.report.terminal import line
from doclift.runner.search import SEARCH
from doclift.studies.prune.outcome import HELD_OUT, PATCH_NAME, Pruning
from doclift.studies.prune.steps import PROPOSED
from doclift.studies.prune.subject import PrunedFile, PrunePlanOptions
from doclift.studies.prune.verdicts import NOTHING_FOUND, NOTHING_RELEVANT, RuleVerdict, RuleVerdictName
from doclift.wording import count

# In the order of the report.
MEANINGS: dict[RuleVerdictName, str] = {
    "harmful": "a task passes more often without it",
    "keep": "a task or its check passes more often with it",
    "substitute": "keep at least one of its group",
    "followed-anyway": "the agent does this without being told",
    "ignored": "the agent mostly does not do this, even when told",
    "undelivered": "the agent is never sent it",
    "not-detected": "no strong effect on the tasks that it is relevant to, which is no reason to delete it",
    "untested": "no task could show its effect, which is no reason to delete it",
}
COUNTED_AS: dict[str, str] = {
    "harmful": "shown to harm",
    "keep": "to keep",
    "substitute": "that can stand in for another",
    "followed-anyway": "followed without being told",
    "ignored": "mostly ignored",
    "undelivered": "never sent to the agent",
    "not-detected": "with no strong effect",
    "untested": "not tested",
}
_PATCH_STATUS = {
    "confirmed": "Fresh trials confirmed that it helps.",
    "unconfirmed": "Fresh trials have not confirmed that it helps.",
    "refuted": "Fresh trials showed that it does harm.",
}


def prune_headline(pruning: Pruning, agent: str) -> str:
    verdicts = Counter[str](verdict.verdict for verdict in pruning.verdicts if verdict.agent == agent)
    rules = count(len(pruning.subject.rules), pruning.run.plan.options_as(PrunePlanOptions).by)
    opening = "So far, of" if pruning.trials_left else "Of"
    who = f", for {agent}" if len(pruning.findings) > 1 else ""
    return f"{opening} {rules} in {pruning.subject.file}{who}: {tally(verdicts, COUNTED_AS)}."


def patch_words(pruning: Pruning) -> list[str]:
    """What the patch removes, and how it did in fresh trials."""
    if not pruning.patch_status:
        return ["No rule has been shown to harm, so there is no patch."]
    said = [f"The patch removes {', '.join(pruning.removed)}. {_PATCH_STATUS[pruning.patch_status]}"]
    if pruning.final is None:
        return said
    treatments = {PROPOSED: Treatment("added", "the patch")}
    final = replace(pruning.final, design=replace(pruning.final.design, treatments=treatments))
    for comparison in final.comparisons:
        if pruning.subject.focused:
            said += _last_step_words(pruning, comparison.agent)
        is_told = comparison.verdict in ("inconclusive", "equivalent") or (
            comparison.verdict == "helps" and pruning.last_step.shown(pruning.passes, helped=True)
        )
        if not (pruning.subject.focused and is_told):
            said.append(words.sentence(comparison, final))
        if (held := comparison.by_tag.get(HELD_OUT)) and held.interval:
            change = points_range(held.interval)
            said.append(f"On the tasks that were kept out of the search, the pass rate is {change}.")
    return said


def _last_step_words(pruning: Pruning, agent: str) -> list[str]:
    """How the patch did on each task that it should help, on any that it harmed, and on the rest."""
    step = pruning.last_step
    passes = pruning.passes
    who = f" for {agent}" if len(pruning.findings) > 1 else ""
    said = []
    for test in step.tests:
        bet = test.bet(passes)
        if test.agent != agent or not bet.pairs or not (test.should_help or bet.confirmed):
            continue
        claim = "helps" if test.should_help else "harms"
        if not bet.confirmed:
            claim = "has not been shown to help"
        proposed, original = test.cells(passes, bet.pairs)
        said.append(
            f'It {claim} "{test.task}"{who}, which passed {proposed.passes} of {bet.pairs} trials '
            f"with the patch and {original.passes} without."
        )
    lift = step.lift_elsewhere(agent, passes)
    if lift.interval and lift.lift is not None:
        others = count(len(step.elsewhere(agent)), "other task")
        often = "as often"
        if abs(lift.lift) > 1e-12:
            often = "more often" if lift.lift > 0 else "less often"
        said.append(f"On {others}{who} the agent passed {often}.")
        said.append(f"The pass rate with it may be {points_range(lift.interval)} there.")
    return said


def _failing_words(pruning: Pruning, agent: str, task: str) -> str:
    outcomes = []
    for result in pruning.results:
        trial = result.trial
        if result.counted and (trial.agent, trial.task) == (agent, task) and trial.arm.startswith(SEARCH):
            outcomes.append(result.outcome)
    return f"{task} (passed {outcomes.count('pass')} of {len(outcomes)})"


def prune_notes(pruning: Pruning) -> list[str]:
    notes = list(pruning.subject.notes)
    for agent, found in pruning.findings.items():
        if failing := [_failing_words(pruning, agent, task) for task in found.failing]:
            notes.append(
                f"No verdict rests on tasks that {agent} failed with the few sets of rules that were tried: "
                f"{', '.join(failing)}. Such a task may be too hard, or one rule may hide another's help."
            )
        if found.unresolved:
            notes.append(
                f"Given up for {agent}, as results were mixed or missing: {', '.join(found.unresolved)}."
            )
    if not pruning.run.plan.isolated:
        notes.append(words.NOT_ISOLATED)
    return notes + [f"Changed after the plan: {deviation.summary}." for deviation in pruning.run.deviations()]


def cost_words(pruning: Pruning) -> str:
    last = pruning.attempts - pruning.search_attempts
    attempts = f"{count(pruning.attempts, 'trial')} started"
    if last:
        attempts += f", {last:,} of them to test the patch"
    spent = f"{attempts}. {spend_sentences(pruning.spend)}"
    if not pruning.trials_left:
        return spent
    cost = "an unknown cost" if pruning.usd_left is None else f"about {dollars(pruning.usd_left)}"
    return f"{spent} The rest would take about {count(pruning.trials_left, 'trial')}, at {cost}."


def details(verdict: RuleVerdict) -> list[str]:
    tasks = (
        f"Tasks: {', '.join(verdict.tasks)}."
        if verdict.tasks and f'"{verdict.tasks[0]}"' not in verdict.evidence
        else ""
    )
    return list(
        filter(
            None,
            [verdict.evidence, tasks, verdict.advice, *(f"Lint: {found}" for found in verdict.rule.lint)],
        )
    )


def prune_details(pruning: Pruning) -> Iterator[str | Table]:
    """A table for each verdict, and the cost."""
    agents = list(pruning.findings)
    for agent, (name, meaning) in product(agents, MEANINGS.items()):
        chosen = [one for one in pruning.verdicts if (one.agent, one.verdict) == (agent, name)]
        title = f"{name} ({agent}): {meaning}" if len(agents) > 1 else f"{name}: {meaning}"
        yield Table(title, ["rule", "tokens", "text", "evidence"], list(map(_row, chosen)))
    yield cost_words(pruning)


def _row(verdict: RuleVerdict) -> list[str]:
    text = " ".join(verdict.rule.text.split()).lstrip("-*+ ")
    tokens = 0 if verdict.verdict == "undelivered" else verdict.rule.tokens
    return [
        verdict.rule.name,
        str(tokens),
        text if len(text) <= 60 else text[:57] + "...",
        " ".join(said for said in details(verdict) if said not in (NOTHING_RELEVANT, NOTHING_FOUND)),
    ]


def prune_json(pruning: Pruning) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "run": str(pruning.run.path),
        "isolated": pruning.run.plan.isolated,
        "attempts": pruning.attempts,
        "search_attempts": pruning.search_attempts,
        **spend_json(pruning.spend),
        "trials_left": pruning.trials_left,
        "cost_left_usd": pruning.usd_left,
        "patch": PATCH_NAME if pruning.patch else None,
        "patch_status": pruning.patch_status,
        "comparisons": json_report(pruning.final)["comparisons"] if pruning.final else [],
        "warnings": prune_notes(pruning),
        "deviations": [deviation.model_dump() for deviation in pruning.run.deviations()],
        "rules": list(map(_rule_json, pruning.verdicts)),
        "trials": list(map(trial_json, pruning.results)),
    }


def _rule_json(verdict: RuleVerdict) -> dict[str, Any]:
    own = verdict.rule.model_dump(include={"file", "lines", "text", "tokens", "pinned", "lint"})
    unsent = {"tokens": 0} if verdict.verdict == "undelivered" else {}
    return {key: value for key, value in asdict(verdict).items() if key != "rule"} | own | unsent


def prune_plan_text(
    subject: PrunedFile, trials: int, usd_a_trial: float | None, budget_usd: float | None
) -> Iterator[RenderableType]:
    rules = subject.rules
    yield line(
        f'{subject.file} in arm "{subject.arm}": {count(len(rules), "rule")}, '
        f"about {sum(r.tokens for r in rules):,} tokens",
        "bold",
    )
    known = {
        "pinned": sum(rule.pinned for rule in rules),
        "never sent to some agent": sum(bool(rule.undelivered) for rule in rules),
        "with lint findings": sum(bool(rule.lint) for rule in rules),
        "with a check of their own": sum(bool(rule.checks) for rule in rules),
        "relevant to no task, as far as can be seen": sum(
            not (rule.relevance or rule.checks) for rule in rules
        ),
    }
    if any(known.values()):
        yield f"Known for free: {', '.join(f'{number} {what}' for what, number in known.items() if number)}."
    cost = "unknown" if usd_a_trial is None else dollars(trials * usd_a_trial)
    budget = "There is no budget" if budget_usd is None else f"The budget is {dollars(budget_usd)}"
    yield (
        f"About {count(trials, 'trial')} ahead, and one more comparison if a rule harms. Likely cost: "
        f"{cost}. {budget}."
    )
    yield from (line(note, "yellow") for note in subject.notes)
