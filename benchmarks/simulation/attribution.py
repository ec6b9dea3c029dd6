"""The rule search's runs, recall and false verdicts, beside leave-one-out."""

from dataclasses import dataclass
from statistics import fmean

from simulation import leave_one_out
from simulation.report import Report
from simulation.worlds import Setting, World, search

MAIN = "40 rules, 15 tasks, 3 matter"
SIZES = {
    "20 rules, 10 tasks, 2 matter": Setting(rules=20, tasks=10, matter=2),
    MAIN: Setting(),
    "100 rules, 20 tasks, 4 matter": Setting(rules=100, tasks=20, matter=4),
}
BESIDE_LEAVE_ONE_OUT = SIZES | {
    "two copies of each helpful rule": Setting(copies=2),
    "weak effects, .2 to .8": Setting(low=0.2, high=0.8),
    "weak effects, .5 to .9": Setting(low=0.5),
}
OTHERS = {
    "no effect": Setting(matter=0),
    "no effect, every task a coin toss": Setting(matter=0, flat=0.5),
    "the harmful rule breaks every task": Setting(harm_everywhere=True),
    "four jobs": Setting(jobs=4),
    "alpha .025": Setting(alpha=0.025),
    "5% of results missing": Setting(missing=0.05),
    "right hints": Setting(hinted=3, hints_right=1),
    "hints right half the time": Setting(hinted=3, hints_right=0.5),
    "random hints": Setting(hinted=3),
    "earlier runs": Setting(earlier="same"),
    "earlier runs and right hints": Setting(hinted=3, hints_right=1, earlier="same"),
    "unrelated earlier runs and random hints": Setting(hinted=3, earlier="unrelated"),
}


@dataclass(frozen=True)
class Score:
    """`false` is the share of worlds with any false verdict; `recall` counts rules."""

    runs: float
    high_runs: float
    estimate: float
    clock: float
    recall: float | None
    false: float


def measure(report: Report, count: int) -> None:
    report.table(
        f"Rule search, {count} worlds a row",
        *(
            "World",
            "Runs",
            "9 in 10 within",
            "Estimate",
            "Clock",
            "Recall",
            "False",
            "Leave-one-out: runs, recall",
        ),
    )
    scores = {}
    for name, setting in (BESIDE_LEAVE_ONE_OUT | OTHERS).items():
        worlds = [World(setting, seed) for seed in range(count)]
        scores[name] = score = _score(worlds)
        rival = ""
        if name in BESIDE_LEAVE_ONE_OUT:
            rival = "{:,}, {:.1%}".format(*leave_one_out.cheapest(worlds, min(0.95, score.recall)))
        amounts = (f"{n:.0f}" for n in (score.runs, score.high_runs, score.estimate, score.clock))
        recall = "" if score.recall is None else f"{score.recall:.1%}"
        report.row(name, *amounts, recall, f"{score.false:.1%}", rival)
    _check(report, scores)


def _score(worlds: list[World]) -> Score:
    outcomes = [search(world) for world in worlds]
    found = [{(effect.rule, effect.helps) for effect in outcome.findings.effects} for outcome in outcomes]
    recalled = [fact in claims for world, claims in zip(worlds, found, strict=True) for fact in world.truth]
    runs = [outcome.findings.runs for outcome in outcomes]
    return Score(
        runs=fmean(runs),
        high_runs=sorted(runs)[len(runs) * 9 // 10],
        estimate=fmean(outcome.estimate for outcome in outcomes),
        clock=fmean(outcome.clock for outcome in outcomes),
        recall=fmean(recalled) if recalled else None,
        false=fmean(not claims <= world.truth for world, claims in zip(worlds, found, strict=True)),
    )


def _check(report: Report, scores: dict[str, Score]) -> None:
    for name in (MAIN, "four jobs"):
        report.at_most(f"runs, {name}", scores[name].runs, 220)
    for name in (*SIZES, "four jobs", "right hints", "random hints"):
        report.at_least(f"recall, {name}", scores[name].recall, 0.95)
    report.at_most("false verdicts on rules, worst row", max(score.false for score in scores.values()), 0.05)
    report.at_most("runs, earlier runs and right hints", scores["earlier runs and right hints"].runs, 150)
    print(f"\nWith right hints alone the aim is 150 runs; reached: {scores['right hints'].runs:.0f}.")
    for name in ("random hints", "unrelated earlier runs and random hints"):
        report.at_most(f"runs against no hints, {name}", scores[name].runs / scores[MAIN].runs, 1.1)
