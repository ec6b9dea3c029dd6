import numpy as np
import pytest

from doclift.stats.lift import Cell, compare
from doclift.stats.looks import decide, plan_looks
from doclift.stats.quantiles import normal_reach

LOOKS = plan_looks(10, 16, 0.05)


def test_four_looks():
    assert [look.repeat for look in LOOKS] == [4, 8, 12, 16]
    assert [look.alpha for look in LOOKS] == pytest.approx([0.0028, 0.0120, 0.0232, 0.0346], abs=6e-5)
    assert [look.futile_above for look in LOOKS] == [None, 0.55, 0.25, None]


@pytest.mark.parametrize(("repeats", "alpha", "comparisons"), [(16, 0.01, 1), (5, 0.1, 2), (3, 0.2, 1)])
def test_the_looks_spend_alpha_and_no_more(repeats, alpha, comparisons):
    walks = np.random.default_rng(1).normal(size=(repeats, 200_000)).cumsum(axis=0)
    crossed = [
        abs(walks[look.repeat - 1]) > normal_reach(look.alpha) * look.repeat**0.5
        for look in plan_looks(30, repeats, alpha, comparisons)
    ]
    assert np.any(crossed, axis=0).mean() == pytest.approx(alpha / comparisons, rel=0.06)


@pytest.mark.parametrize(
    ("tasks", "repeats", "rounds"),
    [(10, 3, [1, 2, 3]), (3, 4, [2, 3, 4]), (5, 3, [2, 3]), (5, 2, [2]), (50, 1, [1]), (0, 4, [4])],
)
def test_small_plans_get_fewer_looks(tasks, repeats, rounds):
    looks = plan_looks(tasks, repeats, 0.05)
    assert [look.repeat for look in looks] == rounds
    assert [look.last for look in looks] == [done == repeats for done in rounds]
    assert (looks[-1].alpha == 0.05) == (len(rounds) == 1)


def test_a_clear_lift_stops_with_the_interval_at_that_alpha():
    tasks = [(Cell(4, 0), Cell(1, 3))] * 10
    assert decide(LOOKS[0], tasks, 0.1) == compare(tasks, LOOKS[0].alpha, 0.1)
    assert decide(LOOKS[0], tasks, 0.1).verdict == "helps"


def test_an_ordinary_alpha_is_not_enough_at_the_first_look():
    tasks = [(Cell(3, 1), Cell(2, 2))] * 10
    assert compare(tasks, 0.05, 0.1).verdict == "helps"
    assert decide(LOOKS[0], tasks, 0.1) is None


def test_no_difference_stops_at_the_second_look():
    assert decide(LOOKS[0], [(Cell(2, 2), Cell(2, 2))] * 10, 0.1) is None
    assert decide(LOOKS[1], [(Cell(4, 4), Cell(4, 4))] * 10, 0.1).verdict == "inconclusive"
    assert decide(LOOKS[1], [(Cell(8, 0), Cell(8, 0))] * 10, 0.1).verdict == "inconclusive"
    assert decide(LOOKS[1], [(Cell(5, 3), Cell(4, 4))] * 10, 0.1) is None


def test_it_goes_on_while_equivalence_is_within_reach():
    assert decide(LOOKS[1], [(Cell(4, 4), Cell(4, 4))] * 20, 0.1) is None
    assert decide(LOOKS[3], [(Cell(8, 8), Cell(8, 8))] * 20, 0.1).verdict == "equivalent"


def test_missing_trials_stop_a_run_early_only_if_they_cannot_change_the_verdict():
    even = [(Cell(4, 3, 1), Cell(4, 4))] * 10
    assert decide(LOOKS[1], even, 0.1) is None
    assert decide(LOOKS[3], even, 0.1).verdict == "withheld"
    assert decide(LOOKS[1], [(Cell(7, 0, 1), Cell(0, 8))] * 10, 0.1).verdict == "helps"
