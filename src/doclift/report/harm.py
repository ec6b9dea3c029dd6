"""The ruling on `task-harmed`, in words."""

from collections.abc import Callable

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.conditions import Ruling
from doclift.analysis.harm import Fall, Harm
from doclift.wording import count, some

_FALLS_TOLD = 3


def harm_words(ruling: Ruling, harm: Harm) -> str:
    """Say which task or rule was harmed, and what was left unsettled. The last sentence has no full stop."""
    comparison = ruling.comparison
    sentences = _told(harm.shown, _shown_words, comparison) or [_nothing_shown_words(ruling, harm)]
    sentences += _told(harm.suspects, _suspect_words, comparison)
    if harm.suspects and not harm.searched and not harm.shown:
        sentences.append("`doclift run --fail-on task-harmed` settles that in fresh trials")
    if harm.searched and harm.unsettled:
        why = "as the results were too mixed"
        if harm.searched.harms:
            why = "as the gate stops at the first harm"
        elif not harm.searched.done:
            why = "so far"
        sentences.append(f"Not settled, {why}: {some(harm.unsettled)}")
    failing = [pair.task for pair in comparison.tasks if "saturated-all-fail" in pair.flags]
    if failing and not harm.shown:
        sentences.append(f"These tasks never passed, so they could not drop: {some(failing)}")
    if harm.unscored:
        sentences.append(f"These rules could not be scored: {some(harm.unscored)}")
    first, *rest = sentences
    return ". ".join([first, *(sentence[0].upper() + sentence[1:] for sentence in rest)])


def _nothing_shown_words(ruling: Ruling, harm: Harm) -> str:
    if ruling.status == "passed":
        return "no task or rule was shown to be harmed"
    if ruling.comparison.blocked_pairs or ruling.comparison.pending_pairs:
        return "trials are missing"
    if harm.searched:
        return "the gate stopped before it had finished"
    if ruling.comparison.lift.interval:
        return "the gate chose these trials for another question or before a correction, so run it again"
    return "no task ran under both conditions"


def _told(
    falls: list[Fall], words: Callable[[Fall, ArmComparison], str], comparison: ArmComparison
) -> list[str]:
    sentences = [words(fall, comparison) for fall in falls[:_FALLS_TOLD]]
    if rest := falls[_FALLS_TOLD:]:
        names = dict.fromkeys(fall.measure or fall.tasks[0] for fall in rest)
        sentences.append(f"Likewise: {some(list(names))}")
    return sentences


def _shown_words(fall: Fall, comparison: ArmComparison) -> str:
    claim = "is newly broken" if fall.is_rule else "was harmed"
    return f"{_subject(fall)} {claim}: {_counts(fall, comparison)}"


def _suspect_words(fall: Fall, comparison: ArmComparison) -> str:
    claim = "may be newly broken" if fall.is_rule else "may be harmed"
    return f"Not proved: {_subject(fall)} {claim}, as {_counts(fall, comparison)}"


def _subject(fall: Fall) -> str:
    if fall.is_rule:
        return f'the rule "{fall.measure}"'
    return f'the task "{fall.tasks[0]}"'


def _counts(fall: Fall, comparison: ArmComparison) -> str:
    tally = fall.tally
    noun = "fresh trial" if fall.is_fresh else "trial"
    before = f'of {count(tally.control_trials, noun)} in "{comparison.control}"'
    after = f'of {tally.arm_trials} in "{comparison.arm}"'
    if (comparison.control, comparison.arm) == ("before", "after"):
        before = f"of {count(tally.control_trials, noun)} before the change"
        after = f"of {tally.arm_trials} after it"
    if fall.is_rule:
        counts = f"in {tally.control_bad} {before}, and in {tally.arm_bad} {after}"
        return f"it was broken {counts} (see {some(fall.tasks)})"
    return f"it passed {tally.control_good} {before}, and {tally.arm_good} {after}"
