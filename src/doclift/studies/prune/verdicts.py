"""From a search's findings and the adherence trials to a verdict for each rule."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from doclift.analysis.cells import cell
from doclift.records.attempt import Grade
from doclift.records.plan import Plan
from doclift.records.results import Result
from doclift.stats.agreement import rate_interval
from doclift.stats.lift import Cell, compare
from doclift.stats.rules.findings import Effect, Findings
from doclift.studies.prune.steps import FULL, NONE
from doclift.studies.prune.subject import PrunedFile, SubjectRule
from doclift.studies.prune.survey import ADHERENCE_SHARE

RuleVerdictName = Literal[
    "keep", "harmful", "substitute", "followed-anyway", "ignored", "undelivered", "not-detected", "untested"
]
NOTHING_RELEVANT = "It is relevant to no task or check."
NOTHING_FOUND = "No strong effect on the tasks that it is relevant to. A weak one would be missed."
FOLLOWED_ANYWAY_FROM = 0.8  # the lower bound of adherence without the file
IGNORED_BELOW = 0.5  # the upper bound of adherence with it


@dataclass(frozen=True)
class RuleVerdict:
    agent: str
    rule: SubjectRule
    verdict: RuleVerdictName
    evidence: str
    tasks: list[str] = field(default_factory=list)
    advice: str | None = None
    substitutes: list[str] = field(default_factory=list)  # the names of its group, itself included


class RuleVerdicts:
    """The verdicts for one agent."""

    def __init__(
        self, plan: Plan, subject: PrunedFile, agent: str, findings: Findings, adherence: Sequence[Result]
    ) -> None:
        self._plan = plan
        self._subject = subject
        self._agent = agent
        self._findings = findings
        self._grades: dict[tuple[str, str], list[Grade | None]] = defaultdict(list)
        for result in adherence:
            if result.trial.agent == agent:
                self._grades[result.trial.task, result.trial.arm].append(result.grade)
        self._measured = not any(result.resumable for result in adherence)

    def verdict(self, rule: SubjectRule) -> RuleVerdict:
        if why := rule.undelivered.get(self._agent):
            return self._said(rule, "undelivered", f"It is never sent: {why}.")
        if rule.pinned:
            return self._said(rule, "keep", "Pinned: it was in every trial, and was not measured.")
        return self._by_success(rule) or self._by_adherence(rule) or self._without_a_find(rule)

    def _said(
        self, rule: SubjectRule, verdict: RuleVerdictName, evidence: str, tasks: Sequence[str] = ()
    ) -> RuleVerdict:
        return RuleVerdict(self._agent, rule, verdict, evidence, sorted(tasks))

    def _by_success(self, rule: SubjectRule) -> RuleVerdict | None:
        effects = [effect for effect in self._findings.effects if effect.rule == rule.name]
        if not effects:
            return None
        evidence = " ".join(map(_effect_words, effects))
        tasks = sorted({effect.task for effect in effects})
        helped = [effect.task for effect in effects if effect.helps]
        if not helped:
            return self._said(rule, "harmful", evidence, tasks)
        group = next((list(group) for group in self._findings.substitutes if rule.name in group), [])
        if group and rule.name not in self._findings.kept:
            advice = f"Keep at least one of {', '.join(group)}. Other tasks were searched with the first."
            return RuleVerdict(self._agent, rule, "substitute", evidence, tasks, advice, group)
        mixed = (
            "It helps some tasks and harms others: say where it applies."
            if len(helped) < len(effects)
            else None
        )
        return RuleVerdict(self._agent, rule, "keep", evidence, tasks, self._narrowing(rule, helped) or mixed)

    def _narrowing(self, rule: SubjectRule, helped: list[str]) -> str | None:
        """Advise narrowing a rule to a folder or a tag, if no task elsewhere may need it."""
        searched = {name: task.spec for name, task in self._plan.tasks.items() if not task.spec.holdout}
        folders = self._subject.folders
        concerned = {*helped, *rule.checks, *rule.relevance}
        places = {}
        for folder in filter(None, map(folders.get, helped)):
            inside = {name for name in searched if f"{folders.get(name, '')}/".startswith(f"{folder}/")}
            places[f"in {folder}/"] = inside
        for tag in searched[helped[0]].tags:
            places[f'tagged "{tag}"'] = {name for name in searched if tag in searched[name].tags}
        for place, tasks in places.items():
            if concerned <= tasks < searched.keys() and not rule.file.startswith(place.removeprefix("in ")):
                return (
                    f"It helped a task {place}, and none elsewhere seems to need it. "
                    "Consider narrowing it to there, and confirm that with a run."
                )
        return None

    def _cells(self, rule: SubjectRule) -> list[tuple[Cell, Cell]]:
        def followed(grade: Grade | None, names: list[str]) -> bool | None:
            results = [grade.passed(name) if grade else None for name in names]
            return None if None in results else all(results)

        def of(task: str, arm: str) -> Cell:
            return cell(followed(grade, rule.checks[task]) for grade in self._grades[task, arm])

        return [(of(task, FULL), of(task, NONE)) for task in rule.checks]

    def _by_adherence(self, rule: SubjectRule) -> RuleVerdict | None:
        if not (rule.checks and self._measured):
            return None
        spec = self._plan.experiment
        cells = self._cells(rule)
        tied = sum(bool(other.checks) and not other.pinned for other in self._subject.rules)
        full = _total([full for full, _ in cells])
        none = _total([none for _, none in cells])
        if full.planned == full.missing or none.planned == none.missing:
            return None
        evidence = (
            f"Its check passed {full.passes}/{full.planned} with the file and "
            f"{none.passes}/{none.planned} without."
        )
        verdict: RuleVerdictName = "not-detected"
        # A missing trial counts against each claim.
        if compare(cells, spec.alpha * ADHERENCE_SHARE / tied, spec.margin).verdict == "helps":
            verdict = "keep"
            evidence = f"{evidence} That shows that the agent follows it, not that tasks go better."
        elif rate_interval(none.passes, none.planned, spec.alpha)[0] >= FOLLOWED_ANYWAY_FROM:
            verdict = "followed-anyway"
        elif rate_interval(full.passes + full.missing, full.planned, spec.alpha)[1] < IGNORED_BELOW:
            verdict = "ignored"
        else:
            evidence += " More repeats or tasks would tell."
        return self._said(rule, verdict, evidence, list(rule.checks))

    def _without_a_find(self, rule: SubjectRule) -> RuleVerdict:
        relevance = {*rule.relevance, *rule.checks}
        found = self._findings
        if not relevance:
            return self._said(rule, "untested", NOTHING_RELEVANT)
        if searched := relevance.difference(found.unfinished, found.unresolved, found.failing):
            return self._said(rule, "not-detected", NOTHING_FOUND, list(searched))
        if relevance.intersection(found.unfinished):
            why = "have not been searched yet"
        elif relevance.intersection(found.unresolved):
            why = "varied too much, or could not be measured"
        else:
            why = "failed with it and without it, so they show nothing"
        return self._said(rule, "untested", f"The tasks that it is relevant to {why}.", list(relevance))


def _total(cells: Sequence[Cell]) -> Cell:
    return Cell(sum(c.passes for c in cells), sum(c.fails for c in cells), sum(c.missing for c in cells))


def _effect_words(effect: Effect) -> str:
    instead = f", in place of {', '.join(effect.instead_of)}" if effect.instead_of else ""
    with_it, without = (f"{passes}/{effect.pairs}" for passes in (effect.passes_with, effect.passes_without))
    return f'"{effect.task}" passed {with_it} with it and {without} without{instead}.'
