"""Runs whose outcome is a measure."""

from collections import Counter

from support.cli import doclift, doclift_json
from support.experiments import CHECK, OBEDIENT, make_experiment, outcomes, priced, run

THRIFTY = f"if test -e AGENTS.md; then {priced(0.3)} else {priced(0.6)} fi; echo kumquat > result.txt"


def test_cost_as_the_outcome_is_planned_for_stops_early_and_leaves_the_gate_on_passes(tmp_path):
    path = make_experiment(tmp_path, THRIFTY, tasks="abcd", repeats=8, outcome="cost", stop_early=True)
    plan = doclift_json("plan", path)
    assert (plan["measure"], plan["deviation"]) == ("cost", None) and 0.6 < plan["detectable_ratio"] < 0.75
    report = run(path, "--jobs", "4")
    (comparison,) = report["comparisons"]
    cost = comparison["ratios"]["cost"]
    assert (report["outcome"], cost["verdict"], cost["secondary"]) == ("cost", "lower", False)
    assert (comparison["verdict"], comparison["lift"], comparison["stopped_after_repeats"]) == (
        "inconclusive",
        0,
        2,
    )
    assert Counter(outcomes(report)) == {"pass": 16, "unneeded": 48}
    assert comparison["headline"].startswith("With AGENTS.md the agent cost 50% less")
    assert "The pass rate may be anywhere from" in comparison["headline"]
    doclift("report", report["run"], "--fail-on", "harms,cost:0.6")
    doclift("report", report["run"], "--fail-on", "worse-than:0.05", status=1)
    assert "1% in cost, going by earlier trials" in " ".join(doclift("plan", path).stdout.split())


def test_a_check_with_a_measures_name_stays_the_outcome(tmp_path):
    checks = [CHECK, {"name": "time", "run": "false"}]
    path = make_experiment(tmp_path, OBEDIENT, tasks={"a": {"checks": checks}}, outcome="time")
    report = run(path)
    assert outcomes(report) == ["fail", "fail"]
    assert report["comparisons"][0]["ratios"]["time"]["secondary"]
