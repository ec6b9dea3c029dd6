from support.cli import doclift, doclift_json
from support.experiments import OBEDIENT, make_experiment, outcomes, priced, run, write_experiment


def test_money_is_reserved_for_whole_blocks_before_they_start(tmp_path):
    script, keys = priced(2) + OBEDIENT, {"max_cost_usd": 2, "repeats": 3}
    path = make_experiment(tmp_path, script, budget_usd=3, **keys)
    stopped = doclift("run", path, "--yes", "--jobs", "4", status=3)
    assert "Raise budget_usd. The same command will resume it." in stopped.stderr
    assert "6 not run yet" in stopped.stdout

    report = run(write_experiment(tmp_path, script, budget_usd=7, **keys), "--jobs", "4", status=3)
    assert (report["spend_usd"], outcomes(report)) == (4, ["fail", "pass", *["pending"] * 4])
    assert report["comparisons"][0]["verdict"] == "withheld"

    finished = run(write_experiment(tmp_path, script, budget_usd=12, **keys), "--jobs", "4")
    assert (finished["spend_usd"], finished["run"], finished["deviations"]) == (12, report["run"], [])


def test_money_that_was_reserved_and_not_spent_comes_back(tmp_path):
    report = run(make_experiment(tmp_path, priced(0.25) + OBEDIENT, budget_usd=11, repeats=3), "--jobs", "4")
    assert report["spend_usd"] == 1.5


def test_failed_attempts_count_against_the_budget(tmp_path):
    report = run(
        make_experiment(tmp_path, priced(1) + "exit 75", budget_usd=3, max_cost_usd=1, retries=9), status=3
    )
    assert report["spend_usd"] == sum(trial["attempts"] for trial in report["trials"]) == 3


def test_max_attempts(tmp_path):
    report = run(make_experiment(tmp_path, max_attempts=5, repeats=4), status=3)
    assert outcomes(report).count("pending") == 4


def test_a_cost_that_is_not_reported_is_unavailable_and_never_free(tmp_path):
    report = run(make_experiment(tmp_path, budget_usd=15, repeats=2), status=3)
    assert outcomes(report).count("pending") == 2
    assert {
        report["spend_usd"],
        *(trial[key] for trial in report["trials"] for key in ("cost_usd", "input_tokens")),
    } == {None}
    text = doclift("report", report["run"]).stdout
    assert "Spend: not known" in text
    assert "$0" not in text


def test_a_pilot_prices_the_plan_and_is_not_paid_for_twice(tmp_path):
    path = make_experiment(tmp_path, priced(0.5) + OBEDIENT, tasks="abcd", repeats=2)
    assert "Likely cost: unknown" in doclift("plan", path).stdout
    assert "The other 10 trials will likely cost: $5.00" in doclift("run", path, "--yes", "--pilot").stderr
    planned = doclift_json("plan", path)
    assert planned["likely_cost_usd"] == 5
    assert planned["detectable_lift"] > planned["larger_designs"][0]["lift"]
    assert run(path)["spend_usd"] == 8
