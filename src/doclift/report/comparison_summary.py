"""The four parts with which a comparison's report starts."""

from collections.abc import Callable, Sequence

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.conditions import Ruling
from doclift.analysis.design import Analysis
from doclift.report import words
from doclift.report.advice import what_next
from doclift.report.certainty import certainty_words
from doclift.report.decision import decision_words, gate_advice, how_to_finish
from doclift.report.junit import ruling_words
from doclift.report.measures import NOUNS, seen_words, without_empty_ratios
from doclift.report.naming import text_name
from doclift.report.summary import TRIAL_MEANS, Summary, paragraph, paragraphs
from doclift.wording import count, some

_ARMS_DESCRIBED = 5
_VERBS = {"added": "adds", "removed": "lacks", "changed": "changes"}
_GATE_MEANS = "The gate, which is the check that --fail-on asks for,"


def comparison_summary(analysis: Analysis, rulings: Sequence[Ruling] = ()) -> Summary:
    """Where there are several comparisons, each has a paragraph in each part."""
    analysis = without_empty_ratios(analysis)
    found = [_found(comparison, analysis) for comparison in analysis.comparisons]
    found = found or ["There is nothing to compare: no agent has trials under two conditions."]
    sure = _for_each(analysis, certainty_words) or ["No conclusion can be drawn."]
    if warnings := words.warnings(analysis):
        sure.append(f"Read the {'warning' if len(warnings) == 1 else 'warnings'} in this report too.")
    advice = [how_to_finish(analysis), gate_advice(gate_status(rulings))]
    if gate_status(rulings) in (None, "passed"):
        advice += _for_each(analysis, _advice)
    return Summary(
        title=_title(analysis),
        tested=_tested(analysis),
        found=paragraphs([*found, _gate_words(rulings)]),
        sure=paragraphs(sure),
        advice=paragraphs(advice) or "Run the same tasks under each condition, and compare again.",
    )


def gate_status(rulings: Sequence[Ruling]) -> str | None:
    """The worst of the rulings. None without a gate."""
    statuses = {ruling.status for ruling in rulings}
    return next((status for status in ("failed", "undecided", "passed") if status in statuses), None)


def _gate_words(rulings: Sequence[Ruling]) -> str:
    status = gate_status(rulings)
    if status is None:
        return ""
    if status == "passed":
        return f"{_GATE_MEANS} passed."
    first = next(ruling for ruling in rulings if ruling.status == status)
    return f"{_GATE_MEANS} {'failed' if status == 'failed' else 'is undecided'}: {ruling_words(first)}."


def _for_each(analysis: Analysis, say: Callable[[ArmComparison, Analysis], str]) -> list[str]:
    """A paragraph for each comparison, which is named if there are several."""
    said = []
    for comparison in analysis.comparisons:
        text = say(comparison, analysis)
        if text and len(analysis.comparisons) > 1:
            text = f"{words.for_which(comparison, analysis)}: {text}"
        if text:
            said.append(text)
    return said


def _found(comparison: ArmComparison, analysis: Analysis) -> str:
    headline = words.headline(comparison, analysis)
    return paragraph(headline, words.counts_words(comparison, analysis), *seen_words(comparison))


def _advice(comparison: ArmComparison, analysis: Analysis) -> str:
    if _is_placebo(comparison.arm, analysis) and len(analysis.comparisons) > 1:
        if comparison.verdict in ("helps", "harms"):
            return "Neutral text changed the result too, so be careful: the wording may not be the cause."
        return ""  # nobody would choose it
    return paragraph(decision_words(comparison, analysis), what_next(comparison, analysis))


def _title(analysis: Analysis) -> str:
    design = analysis.design
    arms = [arm for arm in design.arms if arm != design.control]
    subjects = {text_name(treatment) for arm in arms if (treatment := design.treatments.get(arm))}
    if len(subjects) == 1:
        effect = f"change {NOUNS[design.measure]}" if design.measure else "help"
        return f"Does {subjects.pop()} {effect}?"
    if len(arms) == 1:
        return f'Does the agent do better under "{arms[0]}" than under "{design.control}"?'
    return "Under which condition does the agent do best?"


def _tested(analysis: Analysis) -> str:
    design = analysis.design
    agents = list(dict.fromkeys(arm.agent for arm in analysis.arms))
    who = "The agents" if len(agents) > 1 else "The agent"
    if agents and agents != ["the agent"]:  # as a scorecard calls one without a name
        who += f" ({some(agents)})"
    tasks = count(len({result.trial.task for result in analysis.results}), "task")
    arms = [_arm_words(arm, analysis) for arm in design.arms if arm != design.control]
    if len(arms) > _ARMS_DESCRIBED:
        arms[_ARMS_DESCRIBED:] = [f"there are {len(arms) - _ARMS_DESCRIBED} more"]
    conditions = f"{who} got {tasks} under {count(len(design.arms), 'condition')}, called arms."
    compared = "; ".join([f'The starting point is "{design.control}"', *arms]) + "."
    passes = "It passes if the work passes the task's checks."
    if design.outcome != "pass":
        passes = f'Here it passes if the work passes the check "{design.outcome}".'
    source = "" if analysis.plan else "The results come from a scorecard, and doclift has not checked them."
    return paragraph(conditions, compared, TRIAL_MEANS, passes, source)


def _arm_words(arm: str, analysis: Analysis) -> str:
    if treatment := analysis.design.treatments.get(arm):
        return f'"{arm}" {_VERBS[treatment.kind]} {treatment.name}'
    if _is_placebo(arm, analysis):
        return f'"{arm}" has neutral text of the same length in place of the instructions'
    return f'"{arm}" is compared with it'


def _is_placebo(arm: str, analysis: Analysis) -> bool:
    plan = analysis.plan
    return plan is not None and any(edit.placebo for edit in plan.experiment.arms[arm].edits)
