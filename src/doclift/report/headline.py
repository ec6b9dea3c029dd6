"""The headline of a comparison: its most useful true finding, in a person's words."""

import math
from collections import Counter
from typing import NamedTuple

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.report.measures import NOUNS, change_words, changed_measures, doubt_words, without_empty_ratio
from doclift.report.naming import Naming, naming, passes_words, sentence_case
from doclift.stats.harm.findings import HarmFindings
from doclift.stats.lift import Interval
from doclift.wording import count, some

VERDICTS = {
    "helps": "helps",
    "harms": "harms",
    "equivalent": "about the same",
    "inconclusive": "cannot tell",
    "withheld": "no verdict yet",
}
WHOLE_RANGE = (-1, 1)  # an interval that rules nothing out
_TASKS_NAMED = 3


class Headline(NamedTuple):
    """A page sets `lead` larger than the `rest`."""

    lead: str
    rest: str

    def __str__(self) -> str:
        return f"{self.lead} {self.rest}".strip()

    def then(self, *sentences: str) -> "Headline":
        return Headline(self.lead, " ".join(filter(None, (self.rest, *sentences))))


def compose_headline(comparison: ArmComparison, analysis: Analysis) -> Headline:
    """Say what a person should know first. `Design.treatments` gives the text its name."""
    comparison = without_empty_ratio(comparison, analysis)
    names = naming(comparison, analysis)
    if "not-delivered" in comparison.flags:
        return Headline("The text never reached the model,", "so this run says nothing of its worth.")
    if not any(pair.arm.planned and pair.control.planned for pair in comparison.tasks):
        return Headline(
            f"The data cannot tell whether {names.subject} helps:", "no task ran under both conditions."
        )
    if analysis.is_adaptive and analysis.searched:
        return _Composer(comparison, analysis, names).of_search(analysis.searched)
    headline = _Composer(comparison, analysis, names).compose()
    if "exploratory" in comparison.flags:
        return headline.then("This was not the planned test, so it is only a hint.")
    return headline


def labels(comparison: ArmComparison) -> list[str]:
    """The findings in a few words each, for a title. The verdict on passes stands alone if it says enough."""
    found = []
    if "not-delivered" not in comparison.flags:
        if comparison.verdict not in ("helps", "harms"):
            found += [f"{name} {ratio.verdict}" for name, ratio in changed_measures(comparison).items()]
        if comparison.helped_tasks and comparison.verdict != "helps":
            found.append(f"{count(len(comparison.helped_tasks), 'task')} helped")
        if comparison.harmed_tasks and comparison.verdict != "harms":
            found.append(f"{count(len(comparison.harmed_tasks), 'task')} harmed")
    if found and comparison.verdict == "inconclusive":
        return found
    return [VERDICTS[comparison.verdict], *found]


def tone(analysis: Analysis) -> str:
    """The verdict whose colour suits all the findings. Empty if none does."""
    if analysis.searched and analysis.searched.harms:
        return "harms"
    if analysis.is_adaptive:  # its totals are only a hint
        return ""
    tones = {_tone_of(comparison) for comparison in analysis.comparisons}
    return tones.pop() if len(tones) == 1 else ""


def _tone_of(comparison: ArmComparison) -> str:
    if comparison.verdict in ("helps", "harms", "withheld") or "not-delivered" in comparison.flags:
        return comparison.verdict
    changes = {ratio.verdict for ratio in changed_measures(comparison).values()}
    has_good = "lower" in changes or bool(comparison.helped_tasks)
    has_bad = "higher" in changes or bool(comparison.harmed_tasks)
    if has_good == has_bad:
        return comparison.verdict
    return "helps" if has_good else "harms"


def missing_trials(comparison: ArmComparison, analysis: Analysis) -> str:
    """Say how many of a comparison's trials have no result, and why."""
    outcomes: Counter[str] = Counter()
    for side in analysis.arms:
        if side.agent == comparison.agent and side.arm in (comparison.arm, comparison.control):
            outcomes.update(side.outcomes)
    parts = []
    if outcomes["blocked"]:
        parts.append(f"{count(outcomes['blocked'], 'trial')} could not be measured")
    if pending := outcomes["pending"]:
        parts.append(f"{count(pending, 'trial')} {'has' if pending == 1 else 'have'} not run yet")
    return " and ".join(parts)


class _Composer:
    """Leads with the first that there is of: a lift, a change in a measure, single tasks, and a bound."""

    def __init__(self, comparison: ArmComparison, analysis: Analysis, names: Naming) -> None:
        self._comparison = comparison
        self._design = analysis.design
        self._names = names
        self._missing = missing_trials(comparison, analysis)
        self._for_agent = f" for {comparison.agent}" if analysis.has_several_agents else ""
        self._pairs = [pair for pair in comparison.tasks if pair.arm.planned and pair.control.planned]
        self._interval = comparison.lift.interval or comparison.lift.bounds or WHOLE_RANGE
        changed = changed_measures(comparison)
        self._changes = " and ".join(change_words(name, ratio) for name, ratio in changed.items())
        self._passed = "passed" if self._design.outcome == "pass" else f'passed "{self._design.outcome}"'

    def compose(self) -> Headline:
        comparison = self._comparison
        subject = sentence_case(self._names.subject)
        if comparison.verdict in ("helps", "harms"):
            return self._lift().then(self._planned_measure(), self._tasks(subject))
        if self._changes:
            lead = f"{self._names.opening} {self._names.agent} {self._changes}"
            return self._with_success(lead).then(self._tasks(self._names.pronoun), self._planned_measure())
        if tasks := self._tasks(subject):
            overall = f"Overall, {self._range()}."
            return Headline(tasks, overall).then(self._planned_measure())
        return self._no_change().then(self._suspect())

    def of_search(self, searched: HarmFindings) -> Headline:
        """A search for harm chooses its trials, so it speaks of single tasks and rules alone."""
        comparison = self._comparison
        subject = self._names.subject
        if comparison.harmed_tasks:
            return Headline(self._tasks(sentence_case(subject)), "")
        for harm in searched.harms:
            if harm.case.agent == comparison.agent and harm.case.arm == comparison.arm:
                return Headline(
                    f'{self._names.opening} {self._names.agent} breaks the rule "{harm.measure}".', ""
                )
        if searched.harms or not searched.done:
            return Headline(f"No verdict on {subject} yet:", "the gate stopped before it had finished.")
        return Headline(
            f"No task or rule was shown to be harmed by {subject}.", "Only a large drop would show."
        )

    def _lift(self) -> Headline:
        comparison = self._comparison
        names = self._names
        lead = f"{sentence_case(names.subject)} {comparison.verdict}:"
        also = f"{sentence_case(names.agent)} {self._changes} {names.here}." if self._changes else ""
        if comparison.rates is None:
            return Headline(lead, f"{self._missing}, but {self._range()}.").then(also)
        passes = passes_words(comparison, names, self._design.outcome)
        return Headline(lead, f"{passes}.").then(also)

    def _with_success(self, lead: str) -> Headline:
        """Giving up is cheap, so what the agent used never stands without how often it passed."""
        if self._comparison.lift.bounds:
            return Headline(f"{lead}.", f"But {self._missing}, and {self._range()}.")
        if not any(pair.arm.passes or pair.control.passes for pair in self._pairs):
            return Headline(f"{lead},", f"but never {self._passed} under either condition.")
        if self._is_within_margin:
            return Headline(f"{lead},", f"and {self._as_often()}.")
        return Headline(f"{lead}.", f"{sentence_case(self._range())}.")

    def _no_change(self) -> Headline:
        comparison = self._comparison
        names = self._names
        if comparison.verdict == "withheld":
            return Headline(f"No verdict on {names.subject}{self._for_agent} yet:", f"{self._missing}.")
        measure = self._design.measure or "cost"
        ratio = comparison.ratios[measure]
        same = change_words(measure, ratio) if ratio and ratio.verdict == "same" else ""
        if self._design.measure and same:
            return self._with_success(f"{names.opening} {names.agent} {same}")
        if self._design.measure:
            lead = f"The data cannot tell whether {names.subject} changes {NOUNS[measure]}:"
            return Headline(lead, f"{doubt_words(ratio)}. {sentence_case(self._range())}.")
        also = f"{sentence_case(names.agent)} {same}." if same else ""
        if comparison.verdict == "equivalent":
            return Headline(f"{names.opening} {names.agent} {self._as_often()}.", also)
        lead = f"The data cannot tell whether {names.subject} helps:"
        if self._is_within_margin:
            why = f"{names.agent} {self._as_often()}, but on tasks that nearly always end the same."
            return Headline(lead, why).then(also)
        return Headline(lead, f"{self._range()}.").then(also)

    def _planned_measure(self) -> str:
        """The planned outcome, where other findings came first because it did not change."""
        measure = self._design.measure
        if not measure or measure in changed_measures(self._comparison):
            return ""
        ratio = self._comparison.ratios[measure]
        if ratio and ratio.verdict == "same":
            return f"{sentence_case(self._names.agent)} {change_words(measure, ratio)}."
        return f"There is no verdict on {NOUNS[measure]}: {doubt_words(ratio)}."

    def _tasks(self, subject: str) -> str:
        """Name the tasks that moved. Beside a lift, the helped ones are no news."""
        comparison = self._comparison
        parts = []
        if comparison.helped_tasks and comparison.verdict != "helps":
            parts.append(f"helped {_named(comparison.helped_tasks)}")
        if comparison.harmed_tasks:
            parts.append(f"harmed {_named(comparison.harmed_tasks)}")
        if not parts:
            return ""
        return f"{subject} {', and '.join(parts)}."

    def _suspect(self) -> str:
        if not self._comparison.suspects or self._comparison.pending_pairs:
            return ""
        first = self._comparison.suspects[0]
        return f"It may have {first.direction} {first.task}, but that is not proved."

    @property
    def _is_within_margin(self) -> bool:
        return max(map(abs, self._interval)) <= self._design.margin

    def _as_often(self) -> str:
        furthest = math.ceil(100 * max(map(abs, self._interval)))
        return f"{self._passed} as often, within {count(furthest, 'percentage point')}"

    def _range(self) -> str:
        rate = "the pass rate" if self._design.outcome == "pass" else f'the rate of "{self._design.outcome}"'
        low, high = self._interval
        rate += self._for_agent
        if self._interval == WHOLE_RANGE:
            return f"the trials are too few to compare {rate}"
        verb = "is" if low > 0 or high < 0 else "may be"
        return f"{rate} {verb} {points_range(self._interval)}"


def points_range(interval: Interval) -> str:
    """An interval of the lift, without signs."""
    low, high = interval
    nearest, furthest = sorted(round(100 * abs(end)) for end in interval)
    if low <= 0 <= high:
        lower = count(round(-100 * low), "percentage point")
        return f"anywhere from {lower} lower to {round(100 * high)} higher"
    start = f"{nearest} to" if nearest else "up to"
    return f"{start} {count(max(1, furthest), 'percentage point')} {'higher' if low > 0 else 'lower'}"


def _named(tasks: list[str]) -> str:
    if len(tasks) == 1:
        return f"one task, {tasks[0]}"
    return f"{len(tasks):,} tasks ({some(tasks, _TASKS_NAMED)})"
