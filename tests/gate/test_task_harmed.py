"""`--fail-on task-harmed` through real sandboxes, with shell scripts as agents."""

from collections import Counter
from pathlib import Path

import pytest
from junitparser import JUnitXml
from support.cli import doclift, doclift_json
from support.experiments import OBEDIENT, make_experiment, priced, run, write_experiment
from support.repos import commit, git, write
from support.words import assert_plain

from doclift.records.run import Run
from doclift.studies.kinds import read_report

GATE = ("--against", "HEAD", "--fail-on", "task-harmed")
SEAL = "- Seal invoices with the amber stamp.\n"
SIGN = "- Sign your work in signed.txt.\n"
FILES = {"AGENTS.md": f"# Rules\n\n{SEAL}{SIGN}"}
TASKS = {"a": {}, "b": {}, "invoice": {"prompt": "Seal the invoices."}}
SEALER = (
    "grep -q Sign AGENTS.md && touch signed.txt; "
    "if ! grep -q invoice || grep -q amber AGENTS.md; then echo kumquat > result.txt; fi"
)
RULES = """format = 1
[[rules]]
name = "signs"
file = "AGENTS.md"
rule = "Sign your work"
must = { edited = "signed.txt" }
"""


def drop(root, line):
    write(root, {"AGENTS.md": FILES["AGENTS.md"].replace(line, "")})


def test_the_relevant_task_runs_first_and_its_drop_is_confirmed_across_a_budget_stop(tmp_path):
    script = priced(1) + SEALER
    keys = {"repeats": 3, "max_cost_usd": 1}
    experiment = make_experiment(tmp_path, script, files=FILES, tasks=TASKS, budget_usd=4, **keys)
    drop(tmp_path, SEAL)
    early = run(experiment, *GATE, "--jobs", "1", status=3)
    assert early["spend_usd"] <= 4
    assert [ruling["status"] for ruling in early["gate"]] == ["undecided"]
    assert "stopped before it had finished" in early["gate"][0]["why"]
    doclift("report", early["run"], "--fail-on", "task-harmed", status=3)

    write_experiment(tmp_path, script, **keys)
    report = run(experiment, *GATE, "--jobs", "1", "--junit", tmp_path / "gate.xml", status=1)
    assert report["run"] == early["run"]
    assert {(trial["task"], trial["attempts"]) for trial in report["trials"]} == {("invoice", 1)}
    assert report["comparisons"][0]["harmed_tasks"] == ["invoice"]
    assert report["gate"][0]["why"] == (
        'the task "invoice" was harmed: it passed 3 of 3 fresh trials before the change, '
        "and 0 of 3 after it. Not settled, as the gate stops at the first harm: a, b"
    )
    assert report["comparisons"][0]["headline"].startswith("The change to AGENTS.md harmed one task, invoice")
    assert JUnitXml.fromfile(str(tmp_path / "gate.xml")).failures == 1
    assert "was harmed" in Path(report["run"], "report.html").read_text()
    assert doclift_json("report", report["run"], "--fail-on", "task-harmed", status=1) == report
    doclift("override", report["run"], "invoice", "--exclude", "--reason", "It is broken.")
    doclift("report", report["run"], "--fail-on", "task-harmed", status=3)


def test_a_harmless_change_passes_in_fewer_trials_than_the_plan_has(tmp_path):
    experiment = make_experiment(tmp_path, SEALER, files=FILES, tasks=TASKS, repeats=3)
    write(tmp_path, {"AGENTS.md": FILES["AGENTS.md"] + "- Be brief.\n"})
    report = run(experiment, *GATE)
    assert Counter(trial["arm"] for trial in report["trials"]) == {"before": 3, "after": 6}
    assert report["gate"][0]["why"] == "no task or rule was shown to be harmed"
    doclift("report", report["run"], "--csv", tmp_path / "card.csv", "--fail-on", "harms", status=3)
    doclift("report", tmp_path / "card.csv", "--fail-on", "task-harmed")


@pytest.mark.parametrize(
    "flags", [(), pytest.param(("--config-from", "HEAD"), marks=pytest.mark.long)], ids=["own", "trusted"]
)
def test_a_rule_that_is_deleted_with_its_check_is_newly_broken(tmp_path, flags):
    experiment = make_experiment(tmp_path, SEALER, files=FILES)
    commit(tmp_path, {".doclift/rules.toml": RULES})
    drop(tmp_path, SIGN)
    write(tmp_path, {".doclift/rules.toml": None})
    report = run(experiment, *GATE, *flags, status=1)
    assert {trial["outcome"] for trial in report["trials"]} == {"pass"}
    assert report["comparisons"][0]["headline"].endswith('breaks the rule "signs".')
    without_the_gate = read_report(Run(Path(report["run"])))
    assert_plain(without_the_gate)
    assert without_the_gate.summary().advice.startswith("Do not merge")
    assert 'class="card summary harms"' in without_the_gate.html()
    assert report["gate"][0]["why"].startswith(
        'the rule "signs" is newly broken: it was broken in 0 of 3 fresh'
    )


def test_planned_trials_that_show_a_newly_broken_rule_need_no_confirmation(tmp_path):
    experiment = make_experiment(tmp_path, SEALER, files=FILES, repeats=4)
    commit(tmp_path, {".doclift/rules.toml": RULES})
    drop(tmp_path, SIGN)
    report = run(experiment, *GATE, "--fail-on", "harms", status=1)
    assert len(report["trials"]) == 8
    assert "broken in 0 of 4 trials before the change, and in 4 of 4 after it" in report["gate"][0]["why"]


def test_beside_a_released_condition_the_plan_runs_whole_and_a_suspect_gets_fresh_pairs(tmp_path):
    tasks = {name: TASKS[name] for name in ("a", "invoice")}
    experiment = make_experiment(tmp_path, SEALER, files=FILES, tasks=tasks, repeats=2)
    drop(tmp_path, SEAL)
    plain = run(experiment, "--against", "HEAD", "--fail-on", "harms")
    at_hand = doclift_json("report", plain["run"], "--fail-on", "task-harmed")
    assert 'Not proved: the task "invoice" may be harmed' in at_hand["gate"][0]["why"]

    report = run(experiment, *GATE, "--fail-on", "harms", "--out", plain["run"], status=1)
    assert [ruling["status"] for ruling in report["gate"]] == ["failed", "passed"]
    assert Counter(trial["task"] for trial in report["trials"]) == {"a": 4, "invoice": 4 + 10}
    assert report["comparisons"][0]["interval"] == plain["comparisons"][0]["interval"]
    assert report["comparisons"][0]["harmed_tasks"] == ["invoice"]


@pytest.mark.long
def test_a_blocked_trial_is_never_green_and_can_be_tried_again(tmp_path):
    keys = {"on_crash": "block", "retries": 0, "sandbox": {"kind": "process"}}
    experiment = make_experiment(tmp_path, f"test -e {tmp_path}/up || exit 9; {OBEDIENT}", **keys)
    write(tmp_path, {"AGENTS.md": "Always write kumquat.\n"})
    blocked = run(experiment, *GATE, status=3)
    assert blocked["gate"][0]["status"] == "undecided"
    (tmp_path / "up").touch()
    report = run(experiment, *GATE, "--retry-blocked")
    assert (report["run"], report["gate"][0]["status"]) == (blocked["run"], "passed")


@pytest.mark.long
def test_a_page_that_is_named_outside_the_docs_is_gated_and_may_be_renamed(tmp_path):
    script = "cat $(grep -o '[A-Z]*\\.md' AGENTS.md) | grep -q kumquat && echo kumquat > result.txt; true"
    files = {"AGENTS.md": "Follow STYLE.md.\n", "STYLE.md": "Write kumquat.\n"}
    experiment = make_experiment(tmp_path, script, files=files)
    write(tmp_path, {"STYLE.md": "Write nothing.\n"})
    run(experiment, *GATE, status=1)
    git(tmp_path, "checkout", "STYLE.md")
    git(tmp_path, "mv", "STYLE.md", "RULES.md")
    write(tmp_path, {"AGENTS.md": "Follow RULES.md.\n"})
    assert {trial["outcome"] for trial in run(experiment, *GATE)["trials"]} == {"pass"}
