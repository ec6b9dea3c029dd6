"""A file whose rules have known effects, and the product's rule search driven through it."""

import heapq
import random
from dataclasses import dataclass

from doclift.stats.lift import Cell
from doclift.stats.rules.findings import Findings
from doclift.stats.rules.hints import Earlier
from doclift.stats.rules.search import RuleSearch

EARLIER_REPEATS = 3


@dataclass(frozen=True)
class Setting:
    """`matter` rules each move one or two tasks between `low` and `high`; the first of them harms."""

    rules: int = 40
    tasks: int = 15
    matter: int = 3
    low: float = 0.1
    high: float = 0.9
    copies: int = 1  # of each helpful rule; any one of them does its work
    harm_everywhere: bool = False  # the harmful rule holds every task down to `low`
    flat: float | None = None  # the rate of the other tasks; by default drawn from Beta(.3, .3)
    hinted: int = 0  # rules named for each task, whether or not any matters there
    hints_right: float = 0.0  # the chance that the rule which moves a task is among them
    earlier: str | None = None  # "same" world, or an "unrelated" one
    jobs: int = 1
    missing: float = 0.0  # the chance that a run has no result
    alpha: float = 0.05


@dataclass(frozen=True)
class Cause:
    rules: frozenset[str]
    helps: bool


class World:
    def __init__(self, setting: Setting, seed: int) -> None:
        rng = random.Random(f"world {seed}")
        self.setting, self.seed = setting, seed
        self.rules = [f"rule {i}" for i in range(setting.rules)]
        self.tasks = [f"task {i}" for i in range(setting.tasks)]
        self.flat = {task: setting.flat or rng.betavariate(0.3, 0.3) for task in self.tasks}
        rules, tasks = rng.sample(self.rules, setting.rules), rng.sample(self.tasks, setting.tasks)
        self.causes: dict[str, Cause] = {}
        for i in range(setting.matter):
            cause = Cause(frozenset(rules.pop() for _ in range(setting.copies if i else 1)), helps=i > 0)
            self.causes.update({tasks.pop(): cause for _ in range(rng.randint(1, 2))})
        self.truth = {(rule, cause.helps) for cause in self.causes.values() for rule in cause.rules}

    def rate(self, task: str, rules: tuple[str, ...] | list[str]) -> float:
        if self.setting.harm_everywhere and any((rule, False) in self.truth for rule in rules):
            return min(self.setting.low, self.flat[task]) if task not in self.causes else self.setting.low
        if cause := self.causes.get(task):
            return self.setting.high if cause.rules.isdisjoint(rules) != cause.helps else self.setting.low
        return self.flat[task]

    def hints(self) -> dict[str, dict[str, float]]:
        rng = random.Random(f"hints {self.seed}")
        hints = {}
        for task in self.tasks:
            named = rng.sample(self.rules, self.setting.hinted)
            if task in self.causes and rng.random() < self.setting.hints_right:
                named = list(dict.fromkeys([*sorted(self.causes[task].rules), *named]))[: len(named)]
            hints[task] = dict.fromkeys(named, 1.0)
        return hints

    def earlier(self) -> dict[str, Earlier]:
        if not self.setting.earlier:
            return {}
        rng = random.Random(f"earlier {self.seed}")
        source = self if self.setting.earlier == "same" else World(self.setting, -1 - self.seed)

        def cell(task: str, rules: list[str]) -> Cell:
            passes = sum(rng.random() < source.rate(task, rules) for _ in range(EARLIER_REPEATS))
            return Cell(passes, EARLIER_REPEATS - passes)

        return {task: Earlier(full=cell(task, self.rules), none=cell(task, [])) for task in self.tasks}


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    estimate: int  # of the runs, before the first
    clock: float  # in mean run times


def search(world: World) -> Outcome:
    """A run takes 0.5 to 1.5 units of time, so results come back out of order. A pair shares one job."""
    setting, rng = world.setting, random.Random(f"runs {world.seed}")
    machine = RuleSearch(
        world.rules,
        world.tasks,
        alpha=setting.alpha,
        seed=world.seed,
        hints=world.hints(),
        earlier=world.earlier(),
    )
    estimate, clock, running = machine.runs_left(), 0.0, []
    while not machine.done:
        while len(running) < setting.jobs and (request := machine.ask()):
            results = [
                None if rng.random() < setting.missing else rng.random() < world.rate(request.task, subset)
                for subset in request.subsets
            ]
            heapq.heappush(running, (clock + sum(0.5 + rng.random() for _ in results), request.id, results))
        clock, request_id, results = heapq.heappop(running)
        machine.tell(request_id, results)
    return Outcome(machine.findings(), estimate, clock)
