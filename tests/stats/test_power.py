import random

import pytest

from doclift.stats.lift import Cell, compare
from doclift.stats.power import Needed, detectable_lift, likely_rates, needed_for_half_width, needed_for_lift


def draw(rng, rate, repeats):
    passes = sum(rng.random() < rate for _ in range(repeats))
    return Cell(passes, repeats - passes)


@pytest.mark.parametrize(("tasks", "repeats", "rates"), [(10, 3, []), (30, 1, []), (10, 5, [0.1])])
def test_the_promised_lift_is_found_four_times_in_five(tasks, repeats, rates):
    lift, rng = detectable_lift(tasks, repeats, 0.05, rates), random.Random(1)
    control = rates[0] if rates else (1 - lift) / 2
    worlds = [
        [(draw(rng, control + lift, repeats), draw(rng, control, repeats)) for _ in range(tasks)]
        for _ in range(600)
    ]
    assert 0.76 < sum(compare(world, 0.05, 0.1).verdict == "helps" for world in worlds) / 600 < 0.87


@pytest.mark.parametrize(
    ("tasks", "repeats", "rates"),
    [(0, 3, []), (3, 0, []), (5, 1, []), (2, 2, []), (30, 5, [1.0]), (5, 3, [0.95])],
)
def test_some_designs_detect_nothing(tasks, repeats, rates):
    assert detectable_lift(tasks, repeats, 0.05, rates) is None


def test_a_tie_with_alpha_can_be_detected():
    assert compare([(Cell(3, 0), Cell(0, 3))], 0.1, 0.1).verdict == "helps"
    assert detectable_lift(1, 3, 0.1) > 0.9


def test_more_runs_and_known_rates_detect_less():
    lift = detectable_lift(10, 3, 0.05)
    assert detectable_lift(20, 3, 0.05) < lift < detectable_lift(10, 3, 0.025)
    assert detectable_lift(10, 6, 0.05) < lift
    assert detectable_lift(10, 3, 0.05, [0.0, 1.0]) < lift


def test_what_is_needed_is_just_enough():
    needed = needed_for_lift(0.2, 10, 3, 0.05)
    assert detectable_lift(needed.tasks, 3, 0.05) <= 0.2 < detectable_lift(needed.tasks - 1, 3, 0.05)
    assert detectable_lift(10, needed.repeats, 0.05) <= 0.2 < detectable_lift(10, needed.repeats - 1, 0.05)
    assert needed_for_lift(0.9, 10, 3, 0.05) == Needed(10, 3)


def test_a_lift_without_room_is_out_of_reach_but_that_harm_is_not():
    assert needed_for_lift(0.2, 10, 3, 0.05, [0.9]) == needed_for_lift(0, 10, 3, 0.05) == Needed(None, None)
    assert needed_for_lift(-0.2, 10, 3, 0.05, [0.9]) == needed_for_lift(0.2, 10, 3, 0.05, [0.1])


def test_the_needed_design_gives_that_half_width():
    repeats, rng = needed_for_half_width(0.1, 10, 3, 0.05, [0.2]).repeats, random.Random(1)
    worlds = [[(draw(rng, 0.2, repeats), draw(rng, 0.2, repeats)) for _ in range(10)] for _ in range(50)]
    intervals = [compare(world, 0.05, 0.1).interval for world in worlds]
    assert 0.093 < sum(high - low for low, high in intervals) / 100 < 0.102


def test_likely_rates_are_never_certain():
    assert likely_rates([Cell(0, 3), Cell(3, 0), Cell(0, 0, 2)]) == pytest.approx([1 / 12, 11 / 12, 0.5])
