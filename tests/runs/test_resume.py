import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from support.cli import doclift, doclift_json, start
from support.experiments import (
    ARMS,
    CHECK,
    OBEDIENT,
    make_experiment,
    outcomes,
    priced,
    run,
    write_experiment,
    write_task,
)
from support.repos import commit, write

from doclift.runner.planning import make_blocks
from doclift.spec.experiment import ExperimentSpec

WORKTREE = ARMS | {"with": {"edits": [{"instructions": "worktree"}]}}


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_only_the_rest_runs_after_an_interruption(tmp_path, how, status):
    (tmp_path / "state").mkdir()
    script = (
        f'read prompt; [ "$prompt" = "Do c." -a ! -f {tmp_path}/state/go ] && sleep 600; '
        f"{priced(1)}{OBEDIENT}"
    )
    path = make_experiment(
        tmp_path / "repo", script, tasks="abc", repeats=2, sandbox={"mounts": [str(tmp_path / "state")]}
    )
    out = tmp_path / "run"
    with start("run", path, "--yes", "--out", out, "--jobs", "3") as process:
        while len(list(out.glob("trials/c--*/1"))) < 3 and process.poll() is None:
            time.sleep(0.05)
        assert "another doclift command" in doclift("run", path, "--yes", "--out", out, status=2).stderr
        assert "blocked" not in outcomes(doclift_json("report", out))
        process.send_signal(how)
        process.communicate()
    assert process.returncode == status
    finished = {file: file.stat().st_mtime_ns for file in out.glob("trials/[ab]--*/1/attempt.json")}
    assert finished
    (tmp_path / "state/go").touch()

    report = run(path, "--out", out, "--jobs", "1")
    assert Counter(outcomes(report)) == {"pass": 6, "fail": 6}
    assert Counter((t["task"] == "c", t["attempts"]) for t in report["trials"]) == {
        (False, 1): 8,
        (True, 2): 3,
        (True, 1): 1,
    }
    assert {file: file.stat().st_mtime_ns for file in finished} == finished
    assert report["spend_usd"] == 12


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda root: write_task(root, "a", prompt="Do a!"), "tasks/a: prompt"),
        (lambda root: write_task(root, "a", checks=[CHECK | {"run": "true"}]), "tasks/a: checks"),
        (lambda root: write_task(root, "a", {"hidden/x": ""}), "tasks/a/hidden/x"),
        (lambda root: write(root, {"AGENTS.md": "Other."}), "instructions/worktree/AGENTS.md"),
        (lambda root: commit(root, {"app.py": ""}), "tasks/a: base"),
        (lambda root: write_experiment(root, arms=WORKTREE, timeout=9), "experiment.toml: timeout"),
    ],
)
def test_resuming_after_a_change_is_refused_and_names_it(tmp_path, change, named):
    path = make_experiment(tmp_path, arms=WORKTREE, max_attempts=0)
    first = run(path, status=3)["run"]
    change(tmp_path)
    assert f"changed: {named}\n" in doclift("run", path, "--yes", "--out", first, status=2).stderr


def test_a_comment_may_change_and_a_finished_run_is_not_resumed(tmp_path):
    path = make_experiment(tmp_path)
    first = run(path)
    path.write_text("# A comment.\n" + path.read_text())
    assert doclift_json("run", path, "--out", first["run"])["trials"] == first["trials"]
    assert run(path)["run"] != first["run"]


def test_a_run_holds_its_inputs_and_reads_the_same_elsewhere(tmp_path):
    task = {"a": {"files": {"hidden/x.txt": "hidden"}}}
    report = run(make_experiment(tmp_path / "repo", tasks=task, arms=WORKTREE))
    moved = Path(shutil.move(report["run"], tmp_path / "moved"))
    shutil.rmtree(tmp_path / "repo")
    assert doclift_json("report", moved) == report | {"run": str(moved)}
    copies = {str(file.relative_to(moved / "inputs")) for file in (moved / "inputs").rglob("*.*")}
    assert copies >= {
        "experiment.toml",
        "tasks/a/task.toml",
        "tasks/a/hidden/x.txt",
        "instructions/worktree/AGENTS.md",
    }
    (moved / "plan.json").write_text('{"format": 2}')
    assert "Upgrade doclift" in doclift("report", moved, status=2).stderr


def test_an_extension_pays_only_for_what_is_new_and_is_exploratory(tmp_path):
    script = priced(1) + OBEDIENT
    first = run(make_experiment(tmp_path, script))
    assert "--extend" in doclift("report", first["run"]).stdout
    write_task(tmp_path, "b")
    path = write_experiment(tmp_path, script, repeats=2, arms=ARMS | {"third": {"prompt_prefix": "Think."}})
    report = run(path, "--extend", first["run"])
    assert (len(report["trials"]), report["spend_usd"]) == (12, 12)
    assert "task b; arm third; 1 more repeat" in report["deviations"][0]["summary"]
    assert all("exploratory" in comparison["flags"] for comparison in report["comparisons"])
    write_task(tmp_path, "a", prompt="Another.")
    assert "tasks/a: prompt" in doclift("run", path, "--yes", "--extend", first["run"], status=2).stderr


def test_held_out_tasks_run_only_when_asked_for(tmp_path):
    path = make_experiment(tmp_path, tasks={"a": {}, "b": {"holdout": True}})
    assert {trial["task"] for trial in run(path)["trials"]} == {"a"}
    assert {trial["task"] for trial in run(path, "--holdout")["trials"]} == {"a", "b"}


def test_blocks_are_seeded_whole_and_balanced():
    def blocks(seed):
        keys = {"format": 1, "control": "x", "agents": {"claude": {}}, "arms": {"x": {}, "y": {}, "z": {}}}
        return make_blocks(ExperimentSpec.model_validate(keys | {"repeats": 6, "seed": seed}), list("abcd"))

    assert blocks(1) == blocks(1) != blocks(2)
    assert [block.repeat for block in blocks(1)] == sorted(block.repeat for block in blocks(1))
    places = Counter((block.task, arm, place) for block in blocks(1) for place, arm in enumerate(block.arms))
    assert (len(places), set(places.values())) == (4 * 3 * 3, {2})


def test_checks_that_are_interrupted_are_pending_and_their_agent_is_not_paid_again(tmp_path):
    state, out = tmp_path / "state", tmp_path / "run"
    state.mkdir()
    checks = [{"name": "c", "run": f"test -f {state}/go || sleep 600"}]
    path = make_experiment(
        tmp_path / "repo", tasks={"a": {"checks": checks}}, sandbox={"mounts": [str(state)]}
    )
    with start("run", path, "--yes", "--out", out) as process:
        while len(list(out.glob("trials/*/1/attempt.json"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert outcomes(doclift_json("report", out)) == ["pending"] * 2
    (state / "go").touch()
    assert [(t["outcome"], t["attempts"]) for t in run(path, "--out", out)["trials"]] == [("pass", 1)] * 2
