"""The sentences of a report, the same in every format."""

from collections import Counter
from dataclasses import replace

from doclift.analysis.arms import ArmSummary
from doclift.analysis.comparison import ArmComparison, TaskPair
from doclift.analysis.design import Analysis
from doclift.records.endings import ending_of
from doclift.records.plan import PlannedHook
from doclift.report.headline import compose_headline, missing_trials, points_range
from doclift.report.hooks import in_every_arm, shared_hooks_words
from doclift.report.measures import more_or_less
from doclift.report.naming import naming, passes_words, sentence_case
from doclift.report.numbers import dollars
from doclift.report.spend import spend_amount, spend_warnings
from doclift.report.summary import tally
from doclift.wording import count

_TASK_FLAGS = {
    "negative-delta": "passed less often",
    "saturated-all-pass": "always passed",
    "saturated-all-fail": "never passed",
    "flaky": "result varies",
}
NOT_ISOLATED = "Not isolated: agents ran as plain processes, and could read any file, checks included."
OUTCOMES = {
    "pass": "passed",
    "fail": "failed",
    "blocked": "could not be measured",
    "pending": "not run yet",
    "unneeded": "not needed",
    "excluded": "excluded",
}


def task_words(pair: TaskPair) -> str:
    """What was found of one task."""
    notes = {flag: _TASK_FLAGS[flag] for flag in pair.flags}
    if pair.effect is None:
        return ", ".join(notes.values())
    found: str = pair.effect.direction
    if not pair.effect.proved:
        found = "looks better" if found == "helped" else "looks worse"
    notes.pop("negative-delta", None)
    return ", ".join([found, *notes.values()])


def for_which(comparison: ArmComparison, analysis: Analysis) -> str:
    """The words that tell one comparison from the others."""
    if not analysis.has_several_agents:
        return f'For "{comparison.arm}"'
    return f'For {comparison.agent} under "{comparison.arm}"'


def headline(comparison: ArmComparison, analysis: Analysis) -> str:
    """What a person should know first, in a sentence or two."""
    return str(compose_headline(comparison, analysis))


def sentence(comparison: ArmComparison, analysis: Analysis) -> str:
    """The verdict on the pass rate in one sentence."""
    lift = comparison.lift
    names = naming(comparison, analysis)
    opening = _opening(comparison, names.subject, analysis.design.margin)
    if lift.bounds:
        missing = missing_trials(comparison, analysis)
        return f"{opening}: {missing}, and however they end the pass rate is {points_range(lift.bounds)}."
    if lift.interval is None or comparison.rates is None:
        return f"{opening}: no task ran under both conditions."
    passes = passes_words(comparison, names, analysis.design.outcome)
    return f"{opening}: {passes} (very likely {points_range(lift.interval)})."


def _opening(comparison: ArmComparison, subject: str, margin: float) -> str:
    verdict = comparison.verdict
    if "not-delivered" in comparison.flags:
        return "The text never reached the model, so this says nothing of its worth"
    if verdict == "withheld":
        return f"No verdict on {subject} yet"
    if verdict == "equivalent":
        return (
            f"{sentence_case(subject)} changes the pass rate by at most {margin * 100:.3g} percentage points"
        )
    if verdict == "inconclusive":
        return f"The data cannot tell whether {subject} helps"
    return f"{sentence_case(subject)} {verdict}"


def counts_words(comparison: ArmComparison, analysis: Analysis) -> str:
    """How often the agent passed, where the headline does not say so."""
    if comparison.rates is None or analysis.is_adaptive or "not-delivered" in comparison.flags:
        return ""
    if comparison.verdict in ("helps", "harms"):
        return ""
    passes = passes_words(comparison, naming(comparison, analysis), analysis.design.outcome)
    return f"In all, {passes}."


def remarks(comparison: ArmComparison, analysis: Analysis) -> list[str]:
    """The details of a comparison that its summary leaves out."""
    said = []
    if raw := comparison.raw:
        before = _opening(
            replace(comparison, lift=raw), naming(comparison, analysis).subject, analysis.design.margin
        )
        size = f" (the pass rate was {points_range(raw.interval)})" if raw.interval else ""
        said.append(f"Some results were corrected after the run. Before corrections: {before}{size}.")
    cost = comparison.ratios.get("cost")
    if cost and cost.billed and abs(cost.billed - cost.value) >= 0.01:
        said.append(
            "Cost is compared without the discount that a provider gives for text that it has just seen, "
            f"which a new task would not get. As billed, the cost was {more_or_less(cost.billed)}."
        )
    return said


def warnings(analysis: Analysis) -> list[str]:
    """The facts that limit every verdict of the run."""
    said = []
    reasons = list(analysis.design.exploratory)
    if analysis.is_adaptive and reasons:
        reasons.pop()  # the last is that the gate chose the trials
        said.append(
            "The gate chose its trials by their results, so the totals over all tasks are only a hint."
        )
    if reasons:
        said.append(f"Only a hint, and no proof: {'; '.join(reasons)}. Confirm it with a new run.")
    if analysis.plan and not analysis.plan.isolated:
        said.append(NOT_ISOLATED)
    said += spend_warnings(analysis.spend)
    if one_sided := _one_sided_tasks(analysis):
        names = ", ".join(f'"{task}"' for task in one_sided[:5])
        if len(one_sided) > 5:
            names += ", ..."
        said.append(f"Left out of a comparison, for having trials on only one side: {names}.")
    said += _hook_warnings(analysis)
    for arm in analysis.arms:
        said += _arm_warnings(arm)
    return said


def _hook_warnings(analysis: Analysis) -> list[str]:
    by_agent: dict[str, dict[str, list[PlannedHook]]] = {}
    for arm in analysis.arms:
        by_agent.setdefault(arm.agent, {})[arm.arm] = arm.hooks or []
    said = []
    for agent, by_arm in by_agent.items():
        if shared := in_every_arm(by_arm):
            said.append(f"For {agent}, {shared_hooks_words(shared, len(by_arm))}.")
    return said


def _one_sided_tasks(analysis: Analysis) -> list[str]:
    tasks = set()
    for comparison in analysis.comparisons:
        for pair in comparison.tasks:
            if not pair.arm.planned or not pair.control.planned:
                tasks.add(pair.task)
    return sorted(tasks)


def _arm_warnings(arm: ArmSummary) -> list[str]:
    said = []
    who = f'"{arm.arm}" ({arm.agent})'
    if arm.leaks:
        said.append(
            f"Text that {who} removed reached the model in {count(arm.leaks, 'trial')}. "
            "That can hide a difference. `doclift show` names the text."
        )
    if arm.tampered:
        said.append(
            f"Protected files were changed in {count(arm.tampered, 'trial')} of {who}, "
            "and restored before the checks."
        )
    if arm.never_called_mcp:
        said.append(
            f"No MCP tool was called in {arm.never_called_mcp} of {count(arm.counted, 'trial')} of {who}."
        )
    if arm.refused:
        what = ", ".join(
            f"{name} ({count(trials, 'trial')})" for name, trials in Counter(arm.refused).most_common(4)
        )
        said.append(f"doclift refused some requests under {who}: {what}.")
    if arm.left_out:
        commonest = Counter(arm.left_out).most_common(4)
        what = "; ".join(f"{note} ({count(trials, 'trial')})" for note, trials in commonest)
        if len(arm.left_out) > len(commonest):
            what += "; and more, which `doclift show` names"
        said.append(f"Left out of the patch in {who}, so no check saw it: {what}.")
    return said


def spend_words(analysis: Analysis) -> str:
    """The run's spend in one sentence."""
    if analysis.spend_usd is None:
        return "Spend: not known, as no cost was reported."
    said = f"Spend: {spend_amount(analysis.spend)}"
    if analysis.plan and any(agent.subscription for agent in analysis.plan.agents.values()):
        said += " at list prices, which a subscription does not bill"
    if analysis.judges_usd:
        said += f", of which {dollars(analysis.judges_usd)} on models that judged the work"
    if unpriced := sum(arm.unpriced for arm in analysis.arms):
        said += f", not counting {count(unpriced, 'trial')} whose cost is not known"
    return f"{said}."


def accounting(analysis: Analysis) -> str:
    """Say how each planned trial ended."""
    outcomes = Counter[str](result.outcome for result in analysis.results)
    noun = "trial" if analysis.is_adaptive or analysis.searched else "planned trial"
    if not analysis.results:
        return "No trial has run."
    said = f"{count(len(analysis.results), noun)}: {tally(outcomes, OUTCOMES)}."
    if again := sum(max(0, result.attempts - 1) for result in analysis.results):
        said += f" A trial had to start again {count(again, 'time')}."
    return said


def reason_words(arm: ArmSummary) -> str:
    return "; ".join(
        f"{ending_of(reason).words} ({count(number, 'trial')})"
        for reason, number in sorted(arm.reasons.items())
    )
