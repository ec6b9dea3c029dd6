"""The stages of a review. Each chooses its next step, and hands the results to its tests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from doclift.money import ROUNDING_USD
from doclift.stats.review.evidence import RuleEvidence
from doclift.stats.review.reach import Prices, RuleReach
from doclift.stats.review.steps import ReviewStep, RuleTest, StepArms, StepResult

PROBES_AT_A_TIME = 3
OTHER_PROBES = "(other probes)"  # all of them count as one task for a rule that they do not aim at
_LEAST_WORTH = 0.007  # of a finding, for one trial
# Whole tasks also show the effect on cost and success, and settle common rules by the way.
_WHOLE_TASK_BONUS = 1.9
_LIKELY = 0.25
_WEAR = 0.02  # of a task's worth with each trial, so that evidence comes from many tasks
_PAIRS_TO_SUSPECT = 3

Tests = Mapping[str, Mapping[str, RuleTest]]  # by agent, then by rule
Choice = tuple[float, ReviewStep]  # with its worth


@dataclass
class AgentState:
    """All that a review knows of one agent."""

    evidence: dict[str, RuleEvidence]
    reach: RuleReach
    prices: Prices
    # Rules whose check has no condition. A probe for other rules is too small a task to hold to them.
    unconditional: Collection[str] = ()
    # By the two arms and the task: whether the first and the second passed, in each pair.
    pairs: dict[tuple[StepArms, str], list[tuple[bool | None, ...]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def losses(self, arms: StepArms, task: str) -> int:
        """The pairs in which the first arm failed and the second passed, if those are most pairs."""
        pairs = self.pairs[arms, task]
        lost = pairs.count((False, True))
        return lost if 2 * lost > len(pairs) else 0

    def suspects(self, arms: StepArms) -> list[str]:
        """The tasks that the first arm has lost again and again."""
        tasks = [task for compared, task in list(self.pairs) if compared == arms]
        return [task for task in tasks if self.losses(arms, task) >= _PAIRS_TO_SUSPECT]


@dataclass
class Stage:
    """Steps with one purpose. Results must be recorded in the order in which the steps began."""

    name: str  # stays the same when a review is resumed
    title: str
    agents: Mapping[str, AgentState]
    tests: Tests
    reserve: Callable[[], float]  # the dollars that it must leave for later stages
    under_way: list[ReviewStep] = field(default_factory=list, init=False)

    def next_step(self, left_usd: float) -> ReviewStep | None:
        """The step that settles most for its price, if the money allows one."""
        promised = sum(self.agents[step.agent].prices.of(step) for step in self.under_way)
        reserve = self.reserve()
        best = None
        most = 0.0
        for agent, state in self.agents.items():
            for worth, step in self.choices(agent):
                price = state.prices.of(step)
                headroom = state.prices.least_cap(step) - price / len(step.arms)
                is_affordable = promised + price + max(reserve, headroom) <= left_usd + ROUNDING_USD
                if is_affordable and worth / price > most:
                    best = step
                    most = worth / price
        return best

    def choices(self, agent: str) -> Iterator[Choice]:
        """The steps that are worth taking now."""
        raise NotImplementedError

    def begin(self, step: ReviewStep) -> None:
        self.under_way.append(step)

    def record(self, step: ReviewStep, results: Mapping[str, StepResult]) -> None:
        """Take the results of a step, by arm."""
        self.under_way.remove(step)
        state = self.agents[step.agent]
        if step.task and len(step.arms) == 2:
            passes = (results[arm].passed if arm in results else None for arm in step.arms)
            state.pairs[step.arms, step.task].append(tuple(passes))
        for rule, test in self.tests.get(step.agent, {}).items():
            by_arm = {arm: result.rules[rule] for arm, result in results.items() if rule in result.rules}
            own = [probe for probe in step.probes if probe in state.reach.probes[rule]]
            if by_arm and (step.task or own or rule not in state.unconditional):
                test.add(
                    step.task or (own[0] if own else OTHER_PROBES), by_arm, state.reach.in_step(rule, step)
                )
        for result in results.values():  # only now, as a stake must not depend on the pair that settles it
            state.reach.add(step, result)
            state.prices.add(step, result)


@dataclass
class RuleStage(Stage):
    """Runs whichever task or probes, in whichever of some sets of arms, will settle most tests."""

    options: Sequence[StepArms] = ()

    def choices(self, agent: str) -> Iterator[Choice]:
        import numpy as np

        reach = self.agents[agent].reach
        tests = {rule: test for rule, test in self.tests.get(agent, {}).items() if test.is_open}
        if not tests:
            return
        chances = reach.in_tasks[[reach.rules[rule] for rule in tests]]
        seen = np.array([[test.has_seen(task) for task in reach.tasks] for test in tests.values()], bool)
        seen = seen.reshape(chances.shape)
        likely_tasks = np.count_nonzero((chances > _LIKELY) & ~seen, axis=1)
        outlooks = []
        for (rule, test), tasks in zip(tests.items(), likely_tasks, strict=True):
            outlooks.append(_Outlook(rule, test, reach, int(tasks), self.under_way, agent))
        for arms in self.options:
            worths = np.array([outlook.worths(arms) for outlook in outlooks])
            found = []
            if reach.tasks:
                by_task = (np.where(seen, worths[:, :1], worths[:, 1:]) * chances).sum(axis=0)
                by_task /= 1 + _WEAR * (reach.visits + self._visits_under_way(agent))
                by_task *= _WHOLE_TASK_BONUS
                best = int(by_task.argmax())
                found.append((float(by_task[best]), ReviewStep(agent, arms, reach.tasks[best])))
            found.append(_best_probes(agent, arms, outlooks, worths.tolist()))
            yield from (choice for choice in found if choice[0] >= _LEAST_WORTH * len(arms))

    def _visits_under_way(self, agent: str) -> list[int]:
        running = Counter(step.task for step in self.under_way if step.agent == agent)
        return [running[task] for task in self.agents[agent].reach.tasks]


class _Outlook:
    """Where one open test may get its next occasions."""

    def __init__(
        self, rule: str, test: RuleTest, reach: RuleReach, tasks: int, under_way: list[ReviewStep], agent: str
    ) -> None:
        self._test = test
        # For each probe: the chance of an occasion, and whether it would count as a new task.
        self.probes = {
            text: (reach.in_probe(rule, text), not test.has_seen(text)) for text in reach.probes[rule]
        }
        self._tasks_to_come = tasks + sum(
            is_new and chance > _LIKELY for chance, is_new in self.probes.values()
        )
        promised = 0.0
        for step in under_way:
            if step.agent == agent:
                worth = test.worth(step.arms, is_new_task=True, tasks_to_come=self._tasks_to_come)
                promised += reach.in_step(rule, step) * worth
        self._still_open = max(1 - promised, 0)

    def worths(self, arms: StepArms) -> tuple[float, float]:
        """The worth of an occasion in a task that the test has seen, and in a new one."""
        seen = self._test.worth(arms, is_new_task=False, tasks_to_come=self._tasks_to_come)
        new = self._test.worth(arms, is_new_task=True, tasks_to_come=self._tasks_to_come)
        return self._still_open * seen, self._still_open * new


def _best_probes(agent: str, arms: StepArms, outlooks: list[_Outlook], worths: list[list[float]]) -> Choice:
    """The few probes that are worth most together. A probe that several rules list serves them all."""
    by_probe: dict[str, float] = defaultdict(float)
    for outlook, worth in zip(outlooks, worths, strict=True):
        offers = [(chance * worth[is_new], text) for text, (chance, is_new) in outlook.probes.items()]
        if offers:
            most, text = max(offers, key=lambda offer: offer[0])
            by_probe[text] += most
    best = sorted(by_probe, key=by_probe.__getitem__, reverse=True)[:PROBES_AT_A_TIME]
    useful = [text for text in best if by_probe[text] >= _LEAST_WORTH / PROBES_AT_A_TIME]
    return sum(by_probe[text] for text in useful), ReviewStep(agent, arms, probes=tuple(sorted(useful)))


@dataclass
class PairStage(Stage):
    """Runs whole tasks in two arms, until each task has a pair and there are enough in all."""

    arms: StepArms = ()
    tasks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by agent, the first to run first
    least_pairs: int = 0

    def choices(self, agent: str) -> Iterator[Choice]:
        running = Counter(step.task for step in self.under_way if step.agent == agent)
        pairs = self.agents[agent].pairs
        counts = {task: len(pairs[self.arms, task]) + running[task] for task in self.tasks.get(agent, ())}
        if counts and (0 in counts.values() or sum(counts.values()) < self.least_pairs):
            step = ReviewStep(agent, self.arms, min(counts, key=counts.__getitem__))
            # Agents take turns, whatever their prices.
            yield self.agents[agent].prices.of(step) / (1 + sum(counts.values())), step


@dataclass
class RecheckStage(Stage):
    """Runs a task again that the first arm has lost, until that looks like chance or like a pattern."""

    arms: StepArms = ()

    def choices(self, agent: str) -> Iterator[Choice]:
        state = self.agents[agent]
        for arms, task in list(state.pairs):
            step = ReviewStep(agent, arms, task)
            if arms == self.arms and step not in self.under_way:
                losses = state.losses(arms, task)
                if 0 < losses < _PAIRS_TO_SUSPECT:
                    yield losses, step
