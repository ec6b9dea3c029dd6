"""A review in sentences and tables, the same in the terminal, on the page and in the comment."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from doclift.analysis.comparison import ArmComparison
from doclift.analysis.design import Analysis
from doclift.records.run import Run
from doclift.records.spend import Spend
from doclift.report.headline import points_range
from doclift.report.measures import (
    change_words,
    changed_measures,
    measure_certainty,
    seen_words,
    without_empty_ratios,
)
from doclift.report.numbers import dollars
from doclift.report.spend import spend_sentences
from doclift.report.summary import paragraph
from doclift.report.table import Table
from doclift.stats.review.steps import PROPOSED, WITH, WITHOUT
from doclift.studies.review.result import ReviewedRule, ReviewOptions, ReviewResult
from doclift.wording import count, one_line, some

ACTIONS = {
    "fix": "It is out of date, or the agent is never sent it.",
    "cut": "The agent does it anyway, or it harms, is repeated or says nothing.",
    "rewrite": "It was ignored, and a new wording was followed.",
    "move": "It is needed in one folder only.",
    "enforce": "It is ignored, so it needs a hook or a linter.",
    "keep": "It is broken less often with the instructions, or it is marked to stay, or it is about safety.",
    "unknown": "There is too little evidence. That is no reason to delete it.",
}
BASES = {
    "measured": "from trials with the instructions and without",
    "observed": "from your agents' logs, which show no cause",
    "static": "from reading the repository",
    "judged": "an opinion in rules.toml",
}
SHORT_BASES = {
    "measured": "from trials",
    "observed": "from logs",
    "static": "from the files",
    "judged": "an opinion",
}
_TO_DO = {
    "fix": "to fix",
    "cut": "to cut",
    "rewrite": "to reword",
    "move": "to move",
    "enforce": "to enforce with a hook or a linter",
    "keep": "to keep",
}
_SKILL_FINDINGS = {"never-listed": "never offered", "never-used": "never used", "tested": "tested"}
SOURCES = {  # of a quote, by its arm
    None: "in your logs",
    WITH: "with the instructions",
    WITHOUT: "without the instructions",
    PROPOSED: "with the patch",
}
_SIDES = {WITH: ("with the instructions", "without"), PROPOSED: ("with the patch", "with today's files")}
_RULE_WIDTH = 90
_MOST_ALIKE = 5  # rules that are listed one by one, each with the same reason


@dataclass(frozen=True)
class Review:
    """A review's run, as its reports read it."""

    run: Run
    result: ReviewResult
    analyses: list[Analysis]  # today's files against none, then the edited ones against today's
    spend: Spend
    trials: int = 0  # that have begun

    @property
    def options(self) -> ReviewOptions:
        return self.run.plan.options_as(ReviewOptions)

    @property
    def rules(self) -> list[ReviewedRule]:
        """One row for each rule. Where agents differ, it is the row that calls for most."""
        by_place: dict[str, ReviewedRule] = {}
        for row in self.result.rules:
            known = by_place.setdefault(row.place, row)
            if list(ACTIONS).index(row.action) < list(ACTIONS).index(known.action):
                by_place[row.place] = row
        return list(by_place.values())

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter[str](row.action for row in self.rules)
        return {action: counts[action] for action in ACTIONS if counts[action]}

    @property
    def has_several_agents(self) -> bool:
        return len({row.agent for row in self.result.rules}) > 1


def headline(review: Review) -> str:
    """What to do, in one sentence."""
    if not review.rules:
        return "The review has not begun."
    parts = []
    for action, number in review.counts.items():
        if action == "cut" and (lean := cut_only_if_lean(review)):
            parts.append(f"{number} to cut ({len(lean)} by opinion only)")
        elif action != "unknown":
            parts.append(f"{number} {_TO_DO[action]}")
    whole = count(len(review.rules), "rule")
    opening = f"Of {whole}" if review.result.is_final else f"So far, of {whole}"
    unknown = review.counts.get("unknown", 0)
    if not parts:
        return f"{opening}, none has enough evidence yet."
    rest = f" For {unknown} there is too little evidence." if unknown else ""
    return f"{opening}: {', '.join(parts)}.{rest}"


def cut_only_if_lean(review: Review) -> list[ReviewedRule]:
    if review.options.lean:
        return []
    return [row for row in review.rules if row.basis == "judged" and row.action == "cut"]


def patch_words(review: Review) -> Iterator[str]:
    """What the patch does and saves."""
    result = review.result
    if not result.is_final:
        return
    if not result.patch:
        yield "There is no patch: nothing calls for an edit that doclift can make."
        return
    edited = sum(row.in_patch for row in review.rules)
    saving = result.saving
    words = (
        f"The patch changes {count(edited, 'rule')}"
        if edited
        else "The patch corrects faults outside the rules"
    )
    if saving.tokens > 0:
        words += (
            f", and takes about {saving.tokens:,} of {count(saving.of_tokens, 'token')} out of every request"
        )
        if saving.usd_per_month:
            words += f": about {dollars(saving.usd_per_month)} a month, at the pace of your logs"
    yield f"{words}."


def effect_words(review: Review) -> Iterator[str]:
    """What whole tasks showed of success, cost and time."""
    for analysis in review.analyses:
        for comparison in without_empty_ratios(analysis).comparisons:
            here, _ = _SIDES[comparison.arm]
            sentences = [_passes(comparison), _gap(comparison)]
            for direction, tasks in (
                ("helped", comparison.helped_tasks),
                ("harmed", comparison.harmed_tasks),
            ):
                if tasks:
                    sentences.append(f"Tasks that were {direction}: {some(tasks, 3)}.")
            ratios = changed_measures(comparison)
            if (cost := comparison.ratios["cost"]) and cost.verdict == "same":
                ratios["cost"] = cost
            if changes := [change_words(name, ratio) for name, ratio in ratios.items()]:
                sentences.append(f"{here.capitalize()} it {' and '.join(changes)}.")
            yield paragraph(*sentences, *seen_words(comparison), *measure_certainty(comparison))


def _gap(comparison: ArmComparison) -> str:
    interval = comparison.lift.interval or comparison.lift.bounds
    if interval is None:
        return ""
    if comparison.verdict in ("helps", "harms"):
        return f"By these trials, the pass rate is {points_range(interval)}."
    return f"A real difference is not shown: the pass rate may be {points_range(interval)}."


def _passes(comparison: ArmComparison) -> str:
    scores = []
    for cells in ([pair.arm for pair in comparison.tasks], [pair.control for pair in comparison.tasks]):
        scores.append(
            f"{sum(cell.passes for cell in cells)} of {sum(cell.passes + cell.fails for cell in cells)}"
        )
    here, there = _SIDES[comparison.arm]
    passed = f"passed {scores[0]} trials {here}, and {scores[1]} {there}"
    return f"On full tasks, the agent ({comparison.agent}) {passed}."


def remarks(review: Review) -> Iterator[str]:
    if freed := [row.place for row in review.rules if row.no_longer_needed]:
        yield f"The earlier model needed these rules, and this one no longer does: {some(freed, 20)}."
    if judged := cut_only_if_lean(review):
        tokens = count(sum(row.tokens for row in judged), "token")
        yield (
            f"--lean would also cut {count(len(judged), 'rule')} ({tokens}) that, "
            "in the opinion of rules.toml, only state a fact or say nothing."
        )


def spend_words(review: Review) -> str:
    return "Nothing was spent." if review.options.free else spend_sentences(review.spend)


def action_table(review: Review, title: str, actions: Sequence[str], *, with_quotes: bool = False) -> Table:
    """The rules that got some actions. Logs are private, so no quote of one is in it.

    Many rules of a file with one reason share a row, unless trials measured them.
    """
    alike: dict[tuple[str, str, str, str], list[ReviewedRule]] = defaultdict(list)
    wanted = [row for row in review.result.rules if row.action in actions]
    for row in sorted(wanted, key=_rank):
        why = row.evidence
        if row.new_text:
            why += f" New wording: {row.new_text}"
        if with_quotes and (quote := next((one for one in row.quotes if one.arm), None)):
            why += f' Broken like this: "{quote.text}"'
        action = f"{row.action} ({SHORT_BASES[row.basis]})" if row.basis else row.action
        if row.action == "unknown":  # the table's title says so
            action = ""
        agent = row.agent or "" if review.has_several_agents else ""
        alike[row.place if row.basis == "measured" else row.file, agent, action, why].append(row)
    rows = []
    for (file, *cells), rules in alike.items():
        if len(rules) > _MOST_ALIKE:
            lines = some([str(rule.lines[0]) for rule in rules])
            rows.append([file, f"{len(rules)} rules, at lines {lines}", *cells])
        else:
            rows += [
                [rule.place, one_line(rule.text, _RULE_WIDTH).removeprefix("- "), *cells] for rule in rules
            ]
    return Table(title, ["where", "rule", "agent", "action", "why"], rows)


def _rank(row: ReviewedRule) -> tuple[bool, int, bool]:
    """Opinions come after all that has evidence."""
    return row.basis == "judged", list(ACTIONS).index(row.action), row.basis is None


def other_tables(review: Review) -> Iterator[Table]:
    result = review.result
    if result.skills:
        rows = []
        for skill in result.skills:
            finding = f"{_SKILL_FINDINGS[skill.finding]} ({SHORT_BASES[skill.basis]})"
            rows.append([skill.name, finding, skill.evidence])
        yield Table("Skills", ["skill", "finding", "why"], rows)
    if result.lint:
        yield Table("Faults outside the rules", ["finding"], [[finding] for finding in result.lint])
