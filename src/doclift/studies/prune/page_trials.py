"""The trials on a pruning's page: the text that each had, and those on which each verdict rests."""

from collections.abc import Collection, Iterator

from doclift.files import decode
from doclift.records.plan import PlannedTrial
from doclift.report.html.given import GivenText
from doclift.report.html.marks import Mark, MarkRow, rows_by_arm, rule_mark
from doclift.report.html.searches import SEARCH_ARM_NAMES, SEARCH_CONTROL, SearchTrials
from doclift.report.html.trials import PageTrials
from doclift.studies.prune.outcome import Pruning
from doclift.studies.prune.steps import FULL, NONE, ORIGINAL, PROPOSED
from doclift.studies.prune.verdicts import RuleVerdict

ARM_NAMES = {
    NONE: "without the rules",
    FULL: "with all the rules",
    **SEARCH_ARM_NAMES,
    ORIGINAL: "with today's file",
    PROPOSED: "with the patch",
}
_STAGES = {NONE: "checks", FULL: "checks", ORIGINAL: "patch", PROPOSED: "patch"}


class PruneTrials:
    def __init__(self, pruning: Pruning) -> None:
        self._pruning = pruning
        self._files = pruning.subject.read_files(pruning.run)
        self._search = SearchTrials(pruning.run, pruning.results)
        self._texts: dict[frozenset[str], list[GivenText]] = {}  # by the rules that were kept

    def for_page(self) -> PageTrials:
        return PageTrials(
            self._pruning.run,
            self._pruning.results,
            controls=[NONE, ORIGINAL, SEARCH_CONTROL],
            given=self._given,
            arm_names=ARM_NAMES,
            stage_of=lambda arm: _STAGES.get(arm, "search"),
        )

    def _given(self, trial: PlannedTrial) -> list[GivenText]:
        rules = self._rules_of(trial)
        if rules is None:
            return [GivenText(self._pruning.subject.file, None, "The run does not say which rules it had.")]
        kept = frozenset(rules)
        if kept not in self._texts:
            files = self._files | self._pruning.subject.keeping(self._files, kept)
            self._texts[kept] = [GivenText(path, decode(file.data)) for path, file in files.items()]
        return self._texts[kept]

    def _rules_of(self, trial: PlannedTrial) -> Collection[str] | None:
        subject = self._pruning.subject
        if trial.arm in SEARCH_ARM_NAMES:
            return self._search.rules_of(trial)
        if trial.arm in (FULL, NONE):
            return [rule.name for rule in subject.sent_to(trial.agent) if trial.arm == FULL or rule.pinned]
        removed = self._pruning.removed if trial.arm == PROPOSED else []
        return [rule.name for rule in subject.rules if rule.name not in removed]

    def evidence(self, verdict: RuleVerdict) -> list[tuple[str, list[MarkRow]]]:
        """The trials that speak of one rule, each group after what its marks mean."""
        pairs = self._search.pairs_on(verdict.agent, verdict.rule.name)
        checks = rows_by_arm(self._check_marks(verdict), ARM_NAMES)
        groups = [("✓ passed the task, ✕ failed it", pairs), ("✓ followed the rule, ✕ broke it", checks)]
        return [(meaning, rows) for meaning, rows in groups if rows]

    def _check_marks(self, verdict: RuleVerdict) -> Iterator[Mark]:
        for result in self._pruning.results:
            trial = result.trial
            names = verdict.rule.checks.get(trial.task)
            if names and result.grade and trial.agent == verdict.agent and trial.arm in (FULL, NONE):
                passed = [result.grade.passed(name) for name in names]
                if None not in passed:
                    yield rule_mark(trial, was_followed=all(passed))
