"""What a comparison's findings say that a team should do with its text."""

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.advice import suspect_advice
from doclift.report.measures import changed_measures
from doclift.report.naming import naming
from doclift.report.summary import FINISH_THE_RUN, paragraph

_GATE_ADVICE = {
    "failed": "Do not merge the change as it is. Correct it, and run the gate again.",
    "undecided": "Do not take this for a pass. Run the gate again when its cause is removed.",
    "passed": "The gate found no reason to hold the change back.",
}


def gate_advice(status: str | None) -> str:
    return _GATE_ADVICE[status] if status else ""


def how_to_finish(analysis: Analysis) -> str:
    """What to do about the trials that have no result. Empty if there are none."""
    if analysis.complete:
        return ""
    if analysis.run is None:
        return "Fill in the trials that the scorecard lacks."
    missing = [result for result in analysis.results if result.outcome == "blocked"]
    if any(not result.resumable and result.reason != "check-blocked" for result in missing):
        return (
            "Fix what stopped the trials that could not be measured: `doclift show` gives the cause. "
            "Then give the same command with `--retry-blocked`."
        )
    return FINISH_THE_RUN


def decision_words(comparison: ArmComparison, analysis: Analysis) -> str:
    """Which condition to choose, as far as the data say. Empty where they say nothing."""
    harms = analysis.searched.harms if analysis.searched else []
    if any((harm.case.agent, harm.case.arm) == (comparison.agent, comparison.arm) for harm in harms):
        return _GATE_ADVICE["failed"]
    if analysis.is_adaptive:
        has_passed = analysis.searched and analysis.complete and not harms
        return _GATE_ADVICE["passed"] if has_passed else ""
    if comparison.verdict == "withheld" or "not-delivered" in comparison.flags:
        return ""
    if not any(pair.arm.planned and pair.control.planned for pair in comparison.tasks):
        return ""
    return paragraph(_choice(comparison, analysis), suspect_advice(comparison))


def _choice(comparison: ArmComparison, analysis: Analysis) -> str:
    names = naming(comparison, analysis)
    find_the_rule = "`doclift prune` looks for the rule that does harm." if names.can_prune else ""
    changes = {ratio.verdict for ratio in changed_measures(comparison).values()}
    if comparison.harmed_tasks and comparison.verdict != "harms":
        return paragraph("Look into the harm before you decide.", find_the_rule)
    if comparison.verdict == "harms":
        choice = paragraph(f"{names.reject}.", find_the_rule)
    elif comparison.verdict == "helps":
        choice = f"{names.adopt}."
    elif comparison.helped_tasks:
        choice = f"{names.adopt}, if the work that it helped is like yours."
    elif changes == {"lower"} and _loses_little(comparison, analysis):
        choice = f"{names.adopt}, for the saving."
    elif changes == {"higher"} and comparison.verdict == "equivalent":
        choice = f"{names.reject}, unless it has a use that these tasks do not test."
    elif comparison.verdict == "equivalent":
        return "On tasks like these, either choice passes about as often. Choose on other grounds."
    elif changes == {"lower"} and any(pair.arm.passes for pair in comparison.tasks):
        return "Do not decide on the saving alone: it may come with fewer passes."
    else:
        return "This run alone is no reason to change anything."
    if "exploratory" in comparison.flags:
        return f"Confirm this with a new run. If it holds: {choice}"
    return choice


def _loses_little(comparison: ArmComparison, analysis: Analysis) -> bool:
    """Whether the agent does pass, and a drop of more than the margin is ruled out."""
    interval = comparison.lift.interval
    passes = any(pair.arm.passes for pair in comparison.tasks)
    return passes and interval is not None and interval[0] >= -analysis.design.margin
