"""How sure a comparison's findings are, in words that need no statistics."""

from doclift.analysis.comparison import ENOUGH_TASKS, ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.advice import open_suspects
from doclift.report.headline import WHOLE_RANGE, compose_headline, points_range
from doclift.report.measures import measure_certainty
from doclift.report.naming import naming
from doclift.report.numbers import chance_words, how_sure
from doclift.report.summary import paragraph
from doclift.wording import count, some

_SUSPECTS_NAMED = 3


def certainty_words(comparison: ArmComparison, analysis: Analysis) -> str:
    """What chance could explain, how far the findings reach, and what limits them."""
    if "not-delivered" in comparison.flags:
        return "doclift read every request to the model, and the text was in none of them."
    if analysis.is_adaptive:
        return "A harm counts only if further trials confirm it. A small drop can be missed."
    return paragraph(
        *_of_passes(comparison, analysis),
        *_of_suspects(comparison),
        *measure_certainty(comparison),
        *_limits(comparison),
    )


def _of_passes(comparison: ArmComparison, analysis: Analysis) -> list[str]:
    lift = comparison.lift
    rate = f"the pass rate {naming(comparison, analysis).here}"
    if lift.bounds == WHOLE_RANGE or lift.interval == WHOLE_RANGE:
        return ["There are too few results to be sure of anything about passing."]
    if lift.bounds:
        return [f"However the missing trials end, {rate} may be {points_range(lift.bounds)}."]
    if lift.interval is None or lift.p is None:
        return ["No conclusion can be drawn."]
    said = []
    if comparison.verdict in ("helps", "harms"):
        said += ["The gap in passes is unlikely to be luck.", chance_words(lift.p)]
    elif "no-lift" not in comparison.flags:
        said.append("The gap in passes could be chance.")
    extent = points_range(lift.interval)
    if extent in str(compose_headline(comparison, analysis)):
        said.append(f"The range of the pass rate above is {how_sure(comparison.alpha)}, for these tasks.")
    else:
        said.append(f"On these tasks, {rate} is {extent} ({how_sure(comparison.alpha)}).")
    if "too-few-tasks" in comparison.flags:
        said.append(f"It takes at least {ENOUGH_TASKS} tasks to say anything of other tasks.")
    elif lift.general_interval and comparison.verdict != "inconclusive":
        said.append(f"If these tasks are typical, on others it may be {points_range(lift.general_interval)}.")
    return said


def _of_suspects(comparison: ArmComparison) -> list[str]:
    """The first few tasks that moved, in too few trials to prove it."""
    suspects = open_suspects(comparison)
    pairs = {pair.task: pair for pair in comparison.tasks}
    said = []
    for suspect in suspects[:_SUSPECTS_NAMED]:
        pair = pairs[suspect.task]
        said.append(
            f"{suspect.task} may be {suspect.direction} (it passed {pair.arm.passes} of {pair.arm.planned}, "
            f"against {pair.control.passes} of {pair.control.planned}), but that could be chance."
        )
    if others := [suspect.task for suspect in suspects[_SUSPECTS_NAMED:]]:
        said.append(f"The same goes for {some(others)}.")
    return said


def _limits(comparison: ArmComparison) -> list[str]:
    said = []
    tasks = len(comparison.tasks)
    for flag, how in (("saturated-all-pass", "passed"), ("saturated-all-fail", "failed")):
        if number := sum(flag in pair.flags for pair in comparison.tasks):
            which = "The one task" if tasks == 1 else f"{number:,} of the {tasks:,} tasks"
            said.append(f"{which} {how} every time under both conditions.")
    if "one-repeat" in comparison.flags:
        said.append("Some tasks ran only once, so luck weighs heavily on them.")
    if stop := comparison.stop:
        why = "as no verdict was in sight" if stop.futile else "so the gap may look larger than it is"
        said.append(f"The run stopped early, after {count(stop.repeats, 'repeat')} of each task, {why}.")
    return said
