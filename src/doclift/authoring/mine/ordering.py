"""The order in which commits are tried: good tasks for few setups."""

from datetime import date
from itertools import chain

from doclift.authoring.mine.candidates import mixed
from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.prompt import says_enough

_BARE_TITLE = 0.5  # the worth of such a commit, beside one with a description
_MANY_TEST_LINES = 150  # more are likely to check something that the message does not tell
_MANY_TESTS = 0.25  # the worth of such a commit
_HALF_LIFE_DAYS = 365  # old commits break more often, and today's instructions say less about them
_WORTH_A_SETUP = 0.5


def best_first(groups: list[list[Commit]], wanted: int) -> list[Commit]:
    """Orders commits, given in groups that share a setup. The groups that promise the most come first."""
    if not groups:
        return []
    newest = max(chain(*groups), key=lambda commit: commit.date)

    def worth(group: list[Commit]) -> float:
        return sum(sorted((_worth(commit, newest) for commit in group), reverse=True)[:wanted])

    shared = []
    others: list[Commit] = []
    for group in groups:
        if len(group) > 1 and worth(group) >= _WORTH_A_SETUP:
            shared.append(_described_first(group))
        else:
            others += group
    shared.sort(key=worth, reverse=True)
    return [*_with_setups_first(shared, wanted), *_described_first(others)]


def is_old(commit: Commit, newest: Commit) -> bool:
    """Whether a commit has lost half of its worth."""
    return _days_between(commit, newest) > _HALF_LIFE_DAYS


def _days_between(commit: Commit, newest: Commit) -> int:
    return (date.fromisoformat(newest.date) - date.fromisoformat(commit.date)).days


def _worth(commit: Commit, newest: Commit) -> float:
    days = _days_between(commit, newest)
    worth = 1 if says_enough(commit.text) else _BARE_TITLE
    if _has_many_tests(commit):
        worth *= _MANY_TESTS
    return float(worth * 0.5 ** (days / _HALF_LIFE_DAYS))


def _has_many_tests(commit: Commit) -> bool:
    return sum(commit.lines[path] for path in commit.files("test")) > _MANY_TEST_LINES


def _described_first(commits: list[Commit]) -> list[Commit]:
    """Those whose messages say what was wanted come before bare titles, and those with many tests last."""
    ranks: dict[tuple[bool, bool], list[Commit]] = {}
    for commit in commits:
        ranks.setdefault((_has_many_tests(commit), not says_enough(commit.text)), []).append(commit)
    return list(chain.from_iterable(mixed(ranks[rank]) for rank in sorted(ranks)))


def _with_setups_first(groups: list[list[Commit]], wanted: int) -> list[Commit]:
    """Starts with one commit of each group that is needed in any case, so that their setups run together."""
    commits = list(chain(*groups))
    leaders = [group[0] for group in groups if group[0] in commits[:wanted]]
    return leaders + [commit for commit in commits if commit not in leaders]
