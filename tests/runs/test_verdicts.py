from collections import Counter

from support.cli import doclift, doclift_json
from support.experiments import ARMS, OBEDIENT, make_experiment, outcomes, priced, run

from doclift.report.numbers import dollars, points


def test_a_rule_that_helps_and_its_report(tmp_path):
    tasks = {"a": {"tags": ["core"]}, "b": {"tags": ["core"]}, "c": {}}
    report = run(make_experiment(tmp_path, priced(0.5) + OBEDIENT, tasks=tasks, repeats=2))
    (comparison,) = report["comparisons"]
    assert (comparison["verdict"], comparison["lift"], comparison["flags"]) == ("helps", 1, ["too-few-tasks"])
    assert 0 < comparison["interval"][0] < 1
    assert comparison["general_interval"][0] < 0
    assert comparison["ratios"]["cost"]["value"] == 1
    text = doclift("report", report["run"]).stdout
    finding = "AGENTS.md helps: the agent passed 6 of 6 trials with it, and 0 of 6 without"
    assert f"What was found\n{finding}." in text
    assert comparison["sentence"].startswith(f"{finding} (very likely ")
    assert (
        text.index("task by task")
        < text.index("no pass")
        < text.index("12 planned trials: 6 passed, 6 failed")
    )

    reverse = doclift_json("report", report["run"], "--control", "with", "--tag", "core")
    assert (reverse["comparisons"][0]["lift"], len(reverse["trials"]), reverse["exploratory"]) == (
        -1,
        8,
        True,
    )
    assert "negative-delta" in reverse["comparisons"][0]["flags"]
    assert 'Did you mean "core"?' in doclift("report", report["run"], "--tag", "cor", status=2).stderr


def test_tasks_that_pass_in_both_arms_do_not_show_that_there_is_no_effect(tmp_path):
    report = run(make_experiment(tmp_path, "echo kumquat > result.txt", tasks="abcde"))
    (comparison,) = report["comparisons"]
    assert comparison["verdict"] == "inconclusive"
    assert comparison["interval"][0] < 0 < comparison["interval"][1]
    assert comparison["flags"] == ["no-lift", "saturated-all-pass", "one-repeat", "too-few-tasks"]
    assert "Add harder tasks" in doclift("report", report["run"]).stdout


def test_several_arms_share_alpha_and_an_a_a_arm_must_be_asked_for(tmp_path):
    arms = ARMS | {"again": ARMS["without"] | {"same_as_control": True}}
    report = run(make_experiment(tmp_path, arms=arms))
    assert [(c["arm"], c["alpha"], c["lift"]) for c in report["comparisons"]] == [
        ("with", 0.025, 1),
        ("again", 0.025, 0),
    ]


def test_each_arm_stops_early_on_its_own(tmp_path):
    arms = ARMS | {"placebo": {"edits": [{"placebo": "AGENTS.md"}]}}
    path = make_experiment(tmp_path, tasks="abcde", arms=arms, repeats=8, stop_early=True)
    report = run(path, "--jobs", "4")
    helped, placebo = report["comparisons"]
    assert (helped["verdict"], helped["stopped_after_repeats"]) == ("helps", 2)
    assert helped["alpha"] < 0.003
    assert Counter(outcomes(report, "with")) == {"pass": 10, "unneeded": 30}
    assert placebo["verdict"] == "inconclusive"
    assert outcomes(report, "without") == outcomes(report, "placebo")
    assert "may look larger than it is" in doclift("report", report["run"]).stdout
    assert run(path, "--out", report["run"])["trials"] == report["trials"]


def test_show_prints_what_an_agent_wrote_as_text(tmp_path):
    report = run(make_experiment(tmp_path, r"printf '\033[2J[bold]x[/bold]'; " + OBEDIENT))
    shown = doclift("show", report["run"], "a--with--").stdout
    assert r"\x1b[2J[bold]x[/bold]" in shown
    assert shown.index("Do a.") < shown.index("+kumquat") < shown.index("feature (feature): pass")
    assert "2 trials match" in doclift("show", report["run"], "a--", status=2).stderr


def test_what_is_not_zero_never_looks_like_it():
    assert [points(share) for share in (0, 1e-9, -1e-9, 0.006, 0.3)] == [
        "0",
        "just above 0",
        "just below 0",
        "+0.6",
        "+30",
    ]
    assert [dollars(amount) for amount in (None, 0, 0.004, 1.2)] == [
        "not known",
        "$0.00",
        "$0.0040",
        "$1.20",
    ]
