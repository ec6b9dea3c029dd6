"""The time and the money that are left."""

import io
import math
import threading
from functools import partial

import pytest
from rich.console import Console

from doclift.cli.progress import ProgressDisplay
from doclift.runner.budget import Budget
from doclift.runner.pace import Rate, RunPace, left_words, limit_words
from doclift.runner.pool import JobPool, Progress
from doclift.runner.stops import StopRules


def budget_of(usd=math.inf, attempts=math.inf, spent=None):
    return Budget(limit_usd=usd, each_usd=1, max_attempts=attempts, spent_usd=spent)


def test_the_rate_leaves_out_earlier_spend_and_sleep_and_counts_jobs_side_by_side():
    budget = budget_of(spent=50)
    pace = RunPace(budget)
    rates = []
    for _ in range(2):
        pace.pass_time(3600, running=0)
        pace.pass_time(60, running=2)
        pace.count_job(60)
        pace.count_job(60)
        budget.spent_usd += 3
        rates.append(pace.rate())
    assert rates == [None, Rate(seconds=30, usd=1.5)]
    budget.unpriced += 1
    assert pace.rate() == Rate(seconds=30, usd=None)


@pytest.mark.parametrize(
    ("kind", "usd", "budget", "words"),
    [
        ("exact", 2, 100, "about 5 min and $20.00, for 10 more."),
        ("exact", None, 100, "about 5 min, for 10 more."),
        ("exact", 2, 8, "about 5 min and $20.00, for 10 more. The budget has only $8.00."),
        ("limit", 2, 100, "about 5 min and $20.00, for at most 10 more."),
        ("guess", 2, 100, "perhaps 5 min and $20.00, but at most $100.00."),
        ("guess", 2, math.inf, "perhaps 5 min and $20.00."),
        ("guess", 2, 8, "at most $8.00, which lasts about 2 min at this pace."),
    ],
)
def test_an_estimate_says_no_more_than_is_known(kind, usd, budget, words):
    assert left_words(10, kind, Rate(30, usd), budget_of(budget)) == f"Left: {words}"


def test_work_of_unknown_length_has_the_nearer_limit_or_no_estimate():
    assert "at most 6 more, which lasts about 3 min" in limit_words(Rate(30, 2), budget_of(100, attempts=6))
    assert "at most $90.00, which lasts about 7.5 h" in limit_words(Rate(600, 2), budget_of(100, spent=10))
    assert limit_words(Rate(30, 2), budget_of()) is None


class Questions:
    """Five whose answers are stored, and then five that cost $1."""

    total = 10
    total_kind = "exact"

    def __init__(self, budget):
        self.budget = budget
        self.done = 0
        self.jobs = [partial(self.ask, usd) for usd in [0] * 5 + [1] * 5]

    def ask(self, usd):
        self.budget.settled += usd
        self.budget.spent_usd += usd

    def next_job(self, is_idle):
        return self.jobs.pop(0) if self.jobs else None

    def finish(self, result):
        self.done += 1
        return "done"


def test_stored_answers_give_no_estimate():
    budget = budget_of(spent=0)
    news = []
    JobPool(1, StopRules(threading.Event()), budget, news.append).drain(Questions(budget))
    estimates = {one.done: one.left.partition(" and ")[2] for one in news if one.left}
    assert estimates == {8: "$2.00, for 2 more.", 9: "$1.00, for 1 more."}


def test_a_log_gets_an_estimate_once_a_minute_and_a_terminal_at_once():
    def shown(seconds, **settings):
        file = io.StringIO()
        now = 0
        display = ProgressDisplay(Console(file=file, **settings), lambda: now)
        with display.showing("trials"):
            for now in range(0, seconds, 25):
                display.update(Progress(1, 9, 2, 1.0, "a: pass", f"Left: {now}."))
        return file.getvalue()

    assert [line for line in shown(200).splitlines() if "Left" in line] == ["Left: 75.", "Left: 150."]
    assert "Left: 25." in shown(50, force_terminal=True, highlight=False, _environ={"TERM": "xterm"})
