import shutil
import signal
from pathlib import Path

import pytest
from support.cli import doclift, doclift_json, start
from support.experiments import RULE, make_experiment, outcomes, run, trial, write_experiment, write_task
from support.judges import DECISION, KEYS, RECALL, judge_by, on, quoted
from support.repos import Link, commit, write
from support.solver import Write, solver, when_told

from doclift.gateway.standin import Reply, StandIn
from doclift.records.run import Run

HIDDEN = [{"name": "feature", "run": "sh check.sh"}]
MISSPELT = {"checks": HIDDEN, "files": {"hidden/check.sh": "grep -q cumquat result.txt\n"}}
REPAIRED = {"checks": HIDDEN, "files": {"hidden/check.sh": "grep -q kumquat result.txt\n"}}
REFERENCE = "--- /dev/null\n+++ b/result.txt\n@@ -0,0 +1 @@\n+kumquat\n"


def regrade(folder, *flags, **settings):
    return doclift_json("regrade", folder, "--reason", "The check had a typo.", *flags, **settings)


def contents(folder):
    """Without the HTML report, which is made afresh."""
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and p.name != "report.html"}


def test_repaired_checks_grade_the_stored_work_and_the_raw_results_stay(tmp_path):
    with StandIn(when_told("kumquat", solver(Write("result.txt", "kumquat\n")))) as model:
        path = make_experiment(tmp_path, tasks={"a": MISSPELT}, agents={"c": on(model, "claude")})
        folder = run(path, env=KEYS)["run"]
        before, asked = contents(folder), len(model.requests)
        write_task(tmp_path, "a", **REPAIRED)
        commit(tmp_path, {"app.py": "PRICE = 2\n"}, "Repair the check")  # so HEAD has moved
        report = regrade(folder)
        assert len(model.requests) == asked
    assert (trial(report, "with")["raw_outcome"], trial(report, "with")["outcome"]) == ("fail", "pass")
    assert trial(report, "without")["outcome"] == "fail"
    assert (report["comparisons"][0]["raw"]["lift"], report["comparisons"][0]["lift"]) == (0, 1)
    assert before.items() <= contents(folder).items()
    assert "kumquat" in Path(folder, "regrades/1/tasks/a/hidden/check.sh").read_text()
    text = doclift("report", folder).stdout
    for shown in ("Before corrections", "had a typo", "-grep -q cumquat", "+grep -q kumquat", "Only a hint"):
        assert shown in text
    assert regrade(folder)["deviations"] == report["deviations"]


def test_work_is_graded_on_the_files_that_its_trial_had(tmp_path):
    root = tmp_path / "repo"
    arms = {
        "without": {"edits": [{"remove": "@instructions"}]},
        "with": {"edits": [{"instructions": "worktree"}]},
    }
    path = make_experiment(root, "test -f AGENTS.md && echo Seen >> AGENTS.md; echo done", arms=arms)
    write(root, {"AGENTS.md": f"- {RULE}\n- Uncommitted.\n", "CLAUDE.md": Link("AGENTS.md")})
    moved = shutil.move(run(path)["run"], tmp_path / "moved")
    write(root, {"AGENTS.md": "All new.\n", "CLAUDE.md": None})
    check = "test -L CLAUDE.md && grep -q Uncommitted AGENTS.md && grep -q Seen AGENTS.md"
    write_task(root, "a", checks=[{"name": "feature", "run": check}])
    root = root.rename(tmp_path / "elsewhere")
    assert "--experiment" in doclift("regrade", moved, "--reason", "x", status=2).stderr
    report = regrade(moved, "--experiment", root, env={"DOCLIFT_CACHE": str(tmp_path / "new-cache")})
    assert (outcomes(report, "with"), outcomes(report, "without")) == (["pass"], ["fail"])


def test_a_changed_task_or_invalid_checks_change_nothing(tmp_path):
    folder = run(make_experiment(tmp_path, tasks={"a": MISSPELT}))["run"]
    before = contents(folder)
    for key, value in {"prompt": "Do more.", "base": commit(tmp_path, {"new.py": ""})}.items():
        write_task(tmp_path, "a", **REPAIRED, **{key: value})
        assert (
            f"{key}: has changed since the run"
            in doclift("regrade", folder, "--reason", "x", status=2).stderr
        )
    files = {"hidden/check.sh": "grep -q quince result.txt\n", "solutions/reference.patch": REFERENCE}
    write_task(tmp_path, "a", files, checks=HIDDEN)
    assert "fails with its reference" in regrade(folder, status=1)["tasks"][0]["problems"][0]
    assert contents(folder) == before


@pytest.fixture
def judged_later(tmp_path):
    """A run, and a judge that was added to its task afterwards."""
    script = "grep -qs kumquat AGENTS.md && echo 'Mind the zebra ledger. It was rejected.' || echo Fine."
    arms = {
        "without": {"edits": [{"remove": "@instructions"}]},
        "with": {"prompt_prefix": "Mind the zebra ledger."},
    }
    folder = run(make_experiment(tmp_path, script, arms=arms))["run"]
    with StandIn(judge_by({"rejected": "conflict-surfaced"})) as model:
        write_experiment(tmp_path, script, judges={"judge": on(model)}, retries=0)
        write_task(tmp_path, "a", lesson=DECISION, checks=[RECALL])
        yield folder, model


def test_a_new_judge_is_blind_and_its_rubbish_blocks_until_the_regrade_is_resumed(judged_later):
    folder, model = judged_later
    sound = model.script
    model.script = lambda request: Reply("Hm.") if quoted(request) == "Fine." else sound(request)
    assert outcomes(regrade(folder, "--yes", env=KEYS, status=3)) == ["blocked", "pass"]
    model.script = sound
    report = regrade(folder, "--yes", env=KEYS)
    assert (outcomes(report), len(report["deviations"]), len(model.requests)) == (["fail", "pass"], 1, 3)
    assert report["judges"]["labels"][0]["labels"]["silent-restart"] == 1
    assert not any("zebra" in request.text for request in model.requests)


@pytest.mark.long
def test_a_regrade_that_is_killed_mixes_no_grades_and_resumes(judged_later):
    folder, model = judged_later
    sound = model.script

    def kill_at_the_second(request):
        if len(model.requests) == 2:
            process.send_signal(signal.SIGKILL)
        return sound(request)

    model.script = kill_at_the_second
    with start("regrade", folder, "--reason", "x", "--yes", "--jobs", 1, env=KEYS) as process:
        assert "--with" not in process.communicate()[1]
    report = doclift_json("report", folder)
    assert (outcomes(report).count("pending"), report["comparisons"][0]["verdict"]) == (1, "withheld")
    assert outcomes(regrade(folder, "--yes", env=KEYS)) == ["fail", "pass"]
    assert (len(Run(Path(folder)).deviations()), len(model.requests)) == (1, 3)
