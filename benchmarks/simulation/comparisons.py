"""Ordinary comparisons: coverage beside the task bootstrap, early stopping, and promised power."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from statistics import fmean

import numpy as np

from doclift.stats.lift import Cell, Lift, compare
from doclift.stats.looks import decide, plan_looks
from doclift.stats.power import detectable_lift
from simulation.report import Report

ALPHA, MARGIN = 0.05, 0.1
RESAMPLES = 1000
CONTROL_LAWS = ((0.3, 0.3), (5, 5), (3, 0.15))  # of Beta
EVERYWHERE = "+.15 everywhere"
EFFECTS = {  # (share of tasks, control's rate, arm's rate)
    "none": (),
    "20% .1 to .9, 20% the reverse": ((0.2, 0.1, 0.9), (0.2, 0.9, 0.1)),
    "10% .95 to .05, 45% .4 to .6": ((0.1, 0.95, 0.05), (0.45, 0.4, 0.6)),
    "20% .05 to .95": ((0.2, 0.05, 0.95),),
    "60% .05 to .95": ((0.6, 0.05, 0.95),),
    EVERYWHERE: (),
}


def _rates(
    effect: str, law: tuple[float, float], shape: tuple[int, ...], rng
) -> tuple[np.ndarray, np.ndarray]:
    """The (arm, control) pass rates of tasks drawn independently."""
    control = rng.beta(*law, shape)
    arm = np.minimum(1, control + 0.15) if effect == EVERYWHERE else control.copy()
    lot = rng.random(shape)
    for share, before, after in EFFECTS[effect]:
        chosen = (lot >= 0) & (lot < share)
        control[chosen], arm[chosen] = before, after
        lot -= share
    return arm, control


@cache
def _general_lift(effect: str, law: tuple[float, float]) -> float:
    if effect != EVERYWHERE:
        return round(sum(share * (after - before) for share, before, after in EFFECTS[effect]), 9)
    arm, control = _rates(effect, law, (1_000_000,), np.random.default_rng(0))
    return float((arm - control).mean())


def _cells(passes, repeats: int) -> list[tuple[Cell, Cell]]:
    return [(Cell(x, repeats - x), Cell(y, repeats - y)) for x, y in passes]


@lru_cache(maxsize=20_000)
def _compare_sorted(passes: tuple[tuple[int, int], ...], repeats: int) -> Lift:
    return compare(_cells(passes, repeats), ALPHA, MARGIN)


def _compare_all(arm: np.ndarray, control: np.ndarray, repeats: int) -> list[Lift]:
    """One result for each world. The order of tasks does not matter, and small worlds recur."""
    worlds = zip(arm.tolist(), control.tolist(), strict=True)
    return [_compare_sorted(tuple(sorted(zip(xs, ys, strict=True))), repeats) for xs, ys in worlds]


@dataclass(frozen=True)
class Coverage:
    these: float
    general: float
    false: float  # the share of worlds whose interval lies on a side of zero where the truth does not


def _coverage(these: np.ndarray, general: np.ndarray, truth: np.ndarray, general_truth: float) -> Coverage:
    def covers(intervals: np.ndarray, value) -> float:
        return float(((intervals[:, 0] <= value + 1e-12) & (value - 1e-12 <= intervals[:, 1])).mean())

    wrong = ((these[:, 0] > 1e-12) & (truth < 1e-12)) | ((these[:, 1] < -1e-12) & (truth > -1e-12))
    return Coverage(covers(these, truth), covers(general, general_truth), float(wrong.mean()))


def _grid_cell(tasks, repeats, law, effect, count: int, rng) -> tuple[Coverage, Coverage]:
    """Ours and the percentile bootstrap's, on the same worlds."""
    arm, control = _rates(effect, law, (count, tasks), rng)
    x, y = rng.binomial(repeats, arm), rng.binomial(repeats, control)
    lifts = _compare_all(x, y, repeats)
    these, general = np.array([(lift.interval, lift.general_interval) for lift in lifts]).swapaxes(0, 1)
    resampled = np.einsum("wt,rt->wr", x - y, rng.multinomial(tasks, [1 / tasks] * tasks, RESAMPLES))
    resampled.sort(axis=1)
    cut = int(RESAMPLES * ALPHA / 2)
    bootstrap = resampled[:, [cut - 1, -cut]] / (tasks * repeats)
    truths = (arm - control).mean(axis=1), _general_lift(effect, law)
    return _coverage(these, general, *truths), _coverage(bootstrap, bootstrap, *truths)


def measure_intervals(report: Report, count: int) -> None:
    """The lowest of many noisy figures is too low, so cells near the target get ten times the worlds."""
    report.table(
        f"95% intervals, the worst of 54 cells a row, {count} or more worlds a cell",
        *("Tasks", "These tasks", "Tasks like these", "False verdicts", "Bootstrap: these", "like", "false"),
    )
    everywhere = []
    for tasks in (3, 5, 10, 30):
        cells = []
        for seed, cell in enumerate(product([tasks], (1, 3, 5), CONTROL_LAWS, EFFECTS)):
            rng = np.random.default_rng([tasks, seed])
            cells.append(_grid_cell(*cell, count, rng))
            if min(cells[-1][0].these, cells[-1][0].general) < 0.945:
                cells[-1] = _grid_cell(*cell, 10 * count, rng)
        ours, bootstrap = (_worst(column) for column in zip(*cells, strict=True))
        report.row(tasks, *(f"{n:.1%}" for c in (ours, bootstrap) for n in (c.these, c.general, c.false)))
        everywhere.append(ours)
    report.at_least("coverage, these tasks", _worst(everywhere).these, 0.93)
    report.at_least("coverage, tasks like these", _worst(everywhere).general, 0.93)
    report.at_most("false verdicts on the grid", _worst(everywhere).false, ALPHA)


def _worst(cells) -> Coverage:
    return Coverage(min(c.these for c in cells), min(c.general for c in cells), max(c.false for c in cells))


@dataclass(frozen=True)
class Stopping:
    saved: float
    false: float
    decided: float  # the share of worlds that end in "helps" or "harms"
    decided_in_full: float  # the same, had the whole plan been run and looked at once


def _stopping(arm: np.ndarray, control: np.ndarray, repeats: int, rng) -> Stopping:
    x, y = ((rng.random((repeats, *rates.shape)) < rates).cumsum(axis=0) for rates in (arm, control))
    verdicts, spent = [], []
    for world in range(len(arm)):
        for look in plan_looks(arm.shape[1], repeats, ALPHA):
            passes = zip(x[look.repeat - 1, world].tolist(), y[look.repeat - 1, world].tolist(), strict=True)
            if lift := decide(look, _cells(passes, look.repeat), MARGIN):
                verdicts.append(lift.verdict)
                spent.append(look.repeat / repeats)
                break
    truths = (arm - control).mean(axis=1).round(12).tolist()
    return Stopping(
        saved=1 - fmean(spent),
        false=fmean(_is_false(verdict, truth) for verdict, truth in zip(verdicts, truths, strict=True)),
        decided=fmean(verdict in ("helps", "harms") for verdict in verdicts),
        decided_in_full=fmean(
            lift.verdict in ("helps", "harms") for lift in _compare_all(x[-1], y[-1], repeats)
        ),
    )


def _is_false(verdict: str, truth: float) -> bool:
    return {"helps": truth <= 0, "harms": truth >= 0, "equivalent": abs(truth) > MARGIN}.get(verdict, False)


def measure_stopping(report: Report, count: int) -> None:
    count *= 4  # error rates lie close to their target here
    report.table(
        f"Early stopping, 10 tasks x 16 repeats x 2 arms; by control law, {count} worlds each",
        *("Effect", "Runs saved", "False verdicts", "Helps or harms", "The same, without early stopping"),
    )
    rng, rows, saved = np.random.default_rng(1), [], []
    for effect in EFFECTS:
        row = [_stopping(*_rates(effect, law, (count, 10), rng), 16, rng) for law in CONTROL_LAWS]
        columns = zip(*((r.saved, r.false, r.decided, r.decided_in_full) for r in row), strict=True)
        report.row(effect, *(" / ".join(f"{n:.1%}" for n in column) for column in columns))
        rows += row
        saved.append(fmean(case.saved for case in row))
    report.at_least("runs saved by early stopping, worst effect, mean of the control laws", min(saved), 0.2)
    report.at_most("false verdicts with early stopping", max(row.false for row in rows), ALPHA)
    _measure_small_plans(report, count, rng)


def _measure_small_plans(report: Report, count: int, rng) -> None:
    report.table(
        f"Early stopping in small plans, {count} worlds a figure",
        *("Tasks x repeats", "Looks after", "Coin tosses: false verdicts", "runs saved"),
        *("Detectable lift: found", "without early stopping", "runs saved"),
    )
    worst = 0.0
    for tasks, repeats in (
        (1, 16),
        (2, 8),
        (3, 4),
        (5, 2),
        (5, 3),
        (6, 5),
        (10, 2),
        (10, 3),
        (10, 4),
        (30, 4),
    ):
        even, lift = np.full((count, tasks), 0.5), detectable_lift(tasks, repeats, ALPHA)
        null, real = (_stopping(even + shift, even - shift, repeats, rng) for shift in (0, lift / 2))
        looks = ", ".join(str(look.repeat) for look in plan_looks(tasks, repeats, ALPHA))
        figures = (null.false, null.saved, real.decided, real.decided_in_full, real.saved)
        report.row(f"{tasks} x {repeats}", looks, *(f"{n:.1%}" for n in figures))
        worst = max(worst, null.false)
    report.at_most("false verdicts with early stopping, small plans", worst, ALPHA)


def measure_power(report: Report, count: int) -> None:
    report.table(
        f"The lift promised at 80% power, and how often it is found, {count} worlds a figure",
        *("Tasks x repeats", "Rates unknown", "Control passes 5%", "Control passes 10% or 90%"),
    )
    rng, powers = np.random.default_rng(2), []
    for tasks, repeats in ((6, 1), (4, 3), (6, 3), (10, 3), (30, 1), (30, 3), (10, 16)):
        row = [_power(tasks, repeats, rates, count, rng) for rates in ((), (0.05,), (0.1, 0.9))]
        report.row(
            f"{tasks} x {repeats}", *("{:.3f}: {:.0%}".format(*cell) if cell else "none" for cell in row)
        )
        powers += [cell[1] for cell in row if cell]
    report.at_least("power at the promised lift, worst case", min(powers), 0.75)


def _power(tasks: int, repeats: int, rates: tuple[float, ...], count: int, rng) -> tuple[float, float] | None:
    lift = detectable_lift(tasks, repeats, ALPHA, rates)
    if lift is None:
        return None
    control = np.resize(rates or (1 - lift) / 2, (count, tasks))
    arm = np.minimum(1, control + (1 - control) * lift / (1 - control.mean()))
    results = _compare_all(rng.binomial(repeats, arm), rng.binomial(repeats, control), repeats)
    return lift, fmean(result.verdict == "helps" for result in results)
