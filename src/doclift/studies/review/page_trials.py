"""The trials on a review's page: the text that each had, and those on which each action rests."""

from collections import defaultdict

from doclift.instructions.catalog import plain_words
from doclift.markdown import Rule, drop_rules
from doclift.records.plan import PlannedTrial
from doclift.records.results import read_results
from doclift.report.html.given import GivenText
from doclift.report.html.marks import Mark, MarkRow, rows_by_arm, rule_mark
from doclift.report.html.searches import SEARCH_ARM_NAMES, SEARCH_CONTROL, SearchTrials, stage_of
from doclift.report.html.trials import PageTrials
from doclift.spec.rules import RULES_FILE, load_rules
from doclift.stats.review.course import WORDINGS, wording_arm
from doclift.stats.review.steps import PROPOSED, REWORDED, WITH, WITHOUT
from doclift.studies.review.result import ReviewedRule
from doclift.studies.review.words import Review

ARM_NAMES = {
    WITHOUT: "without the instructions",
    WITH: "with the instructions",
    **{wording_arm(number): f"with new wording {number}" for number in range(1, WORDINGS + 1)},
    REWORDED: "with the best new wording",
    **SEARCH_ARM_NAMES,
    PROPOSED: "with the patch",
}


class ReviewTrials:
    def __init__(self, review: Review) -> None:
        self._review = review
        self.results = read_results(review.run, live=review.run.is_active())
        self._search = SearchTrials(review.run, self.results)
        self._entries = load_rules(review.run.path / "review" / RULES_FILE)
        self._marks: dict[tuple[str | None, str | None], list[Mark]] = defaultdict(list)  # by agent and check
        for result in self.results:
            trial = result.trial
            for check, adherence in result.rules.items():
                if adherence in ("followed", "broken") and trial.arm not in SEARCH_ARM_NAMES:
                    mark = rule_mark(trial, was_followed=adherence == "followed")
                    self._marks[trial.agent, check].append(mark)

    def for_page(self) -> PageTrials:
        controls = [WITHOUT, WITH, SEARCH_CONTROL]
        return PageTrials(self._review.run, self.results, controls, self._given, ARM_NAMES, stage_of)

    def _given(self, trial: PlannedTrial) -> list[GivenText]:
        result = self._review.result
        if trial.arm == WITHOUT:
            return []
        if trial.arm == WITH:
            return [GivenText(path, text) for path, text in result.texts.items()]
        if trial.arm in SEARCH_ARM_NAMES:
            return self._searched_texts(trial)
        note = "They are today's files with the changes that were being tested. The run has no copy."
        return [GivenText("The changed instruction files", None, note)]

    def _searched_texts(self, trial: PlannedTrial) -> list[GivenText]:
        result = self._review.result
        left_out = self._search.left_out_of(trial)
        given = []
        for path, text in result.texts.items():
            gone = {row.lines for row in result.rules if row.file == path and row.place in left_out}
            given.append(GivenText(path, drop_rules(text, [Rule("", lines) for lines in sorted(gone)])))
        return given

    def evidence(self, row: ReviewedRule) -> list[tuple[str, list[MarkRow]]]:
        """The trials that speak of one rule, each group after what its marks mean."""
        names = self._check_names(row)
        groups = []
        for name in names:
            part = f' (its check "{name}")' if len(names) > 1 else ""
            meaning = f"Every trial in which it came up{part}: ✓ followed the rule, ✕ broke it"
            groups.append((meaning, rows_by_arm(self._marks[row.agent, name], ARM_NAMES)))
        groups.append(("✓ passed the task, ✕ failed it", self._search.pairs_on(row.agent or "", row.place)))
        return [(meaning, rows) for meaning, rows in groups if rows]

    def _check_names(self, row: ReviewedRule) -> list[str]:
        """A rule's checks that have trials. The result names only its first entry."""
        words = plain_words(row.text)
        names = []
        for entry in self._entries:
            is_its_own = entry.name == row.name or (
                entry.file == row.file and plain_words(entry.rule) in words
            )
            if is_its_own and self._marks[row.agent, entry.name]:
                names.append(entry.name)
        return names
