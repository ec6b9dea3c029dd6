import json
import subprocess
from pathlib import Path

import pytest
from support.cli import doclift, doclift_json
from support.experiments import ARMS, CHECK, FILES, make_experiment, run
from support.repos import Link, commit, git, write
from support.solver import Delegate, Read, Shell, solver

from doclift.gateway.standin import StandIn

HARBOR = Path(__file__).parents[2] / ".tools/harbor/bin/python"
CHECK_TASK = """
from harbor.models.task.task import Task
from harbor.models.task.config import TaskConfig
import tomllib
for path in paths:
    assert Task.is_valid_dir(path), path
    written = tomllib.loads((path / "task.toml").read_text())
    read = TaskConfig.model_validate(written).model_dump()
    assert written.pop("schema_version") == TaskConfig().schema_version
    assert all(read[table][key] == value for table in written for key, value in written[table].items())
    print(Task(path).instruction.strip())
"""
CHECK_TRAJECTORY = """
from harbor.models.trajectories import Trajectory
for path in paths:
    print(Trajectory.model_validate_json(path.read_text()).agent.name)
"""
HIDDEN = "import app\n\ndef test_price():\n    assert app.PRICE == 2\n"
REFERENCE = "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-PRICE = 1\n+PRICE = 2\n"
PASS_EVERYTHING = "def pytest_pyfunc_call():\n    return True\n"


def harbor_reads(script, paths):
    assert HARBOR.exists(), "These tests need Harbor's models: run scripts/install-harbor."
    opening = "import sys, pathlib\npaths = list(map(pathlib.Path, sys.argv[1:]))"
    done = subprocess.run([HARBOR, "-I", "-c", opening + script, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    checks = [
        {
            "name": "feature",
            "run": "pytest -q --junitxml={junit}",
            "tests": ["tests/test_app.py::test_price"],
        },
        {"name": "tidy", "diff_avoids": r"^\+.*TODO"},
        {"name": "read", "reads": "AGENTS.md"},
    ]
    tasks = {
        "price": {
            "checks": checks,
            "files": {"hidden/tests/test_app.py": HIDDEN, "solutions/reference.patch": REFERENCE},
        },
        "asked": {"checks": [CHECK, {"name": "answer", "answer_matches": "x"}]},
        "held": {"holdout": True},
    }
    files = FILES | {"conftest.py": "", ".claude/rules/a.md": "A rule.\n", "away": Link("/nowhere")}
    arms = ARMS | {"with": {"prompt_prefix": "Hello.", "env": {"MODE": "x"}}, "homely": {"home": "tasks"}}
    experiment = make_experiment(
        root / "repo", files=files, tasks=tasks, arms=arms, setup="echo TODO > built.txt"
    )
    commit(root / "repo", {})
    return root / "out", doclift_json(
        "export", experiment, "--harbor", root / "out", env={"DOCLIFT_CACHE": str(root / "cache")}
    )


def prepared(task, workspace):
    """What the Dockerfile's last line does."""
    workspace.mkdir()
    subprocess.run(["sh", task / "environment/prepare.sh"], cwd=workspace, check=True)
    return workspace


def reward(task, workspace):
    subprocess.run(
        [task / "tests/test.sh", workspace.with_name("logs")], cwd=workspace, check=True, capture_output=True
    )
    return (workspace.with_name("logs") / "reward.txt").read_text().strip()


def test_harbor_reads_the_tasks_and_those_it_could_not_grade_alike_are_left_out(exported):
    folder, report = exported
    assert report["written"] == [f"{folder}/without/price", f"{folder}/with/price"]
    assert harbor_reads(CHECK_TASK, report["written"]) == ["Do price.", "Hello.", "", "Do price."]
    assert [entry["name"] for entry in report["left_out"]] == [
        "without/asked",
        "with/asked",
        "homely/asked",
        "homely/price",
    ]


def test_arms_differ_in_their_treatment_alone(exported, tmp_path):
    common = {".git", "README.md", "app.py", "away", "built.txt", "conftest.py"}
    for arm, more in (("without", set()), ("with", {"AGENTS.md", ".claude"})):
        workspace = prepared(exported[0] / arm / "price", tmp_path / arm)
        assert {path.name for path in workspace.iterdir()} == common | more
        assert (git(workspace, "status", "--porcelain"), git(workspace, "rev-list", "--count", "--all")) == (
            "",
            "1",
        )


@pytest.mark.parametrize(
    ("solved", "files", "earned"),
    [
        (True, {}, "1"),
        (
            False,
            {"conftest.py": PASS_EVERYTHING, "tests/conftest.py": PASS_EVERYTHING, ".gitignore": "tests/\n"},
            "0",
        ),
        (True, {"notes.txt": "TODO\n"}, "0"),
    ],
)
def test_the_verifier_rewards_only_a_real_solution(exported, tmp_path, solved, files, earned):
    task = exported[0] / "without/price"
    workspace = write(prepared(task, tmp_path / "workspace"), files)
    if solved:
        subprocess.run([task / "solution/solve.sh"], cwd=workspace, check=True)
    assert reward(task, workspace) == earned


def test_harbor_reads_the_trajectories_of_a_real_agent_and_of_a_script(tmp_path):
    with StandIn(
        solver(Read("app.py"), Delegate("Look around.", [Shell("ls")]), answer="Finished.")
    ) as model:
        agents = {
            "claude": {"model": "claude-sonnet-4-5", "base_url": model.url},
            "sh": {"kind": "command", "command": ["echo", "Said."]},
        }
        report = run(make_experiment(tmp_path / "repo", agents=agents), env={"ANTHROPIC_API_KEY": "dummy"})
    written = doclift_json("export", report["run"], "--atif", tmp_path / "out")["written"]
    assert sorted(harbor_reads(CHECK_TRAJECTORY, written)) == ["claude", "claude", "command", "command"]
    claude, script = (json.loads((tmp_path / f"out/a--with--{name}--1.json").read_text()) for name in agents)
    reading = next(step for step in claude["steps"] if "tool_calls" in step)
    [call], [result] = reading["tool_calls"], reading["observation"]["results"]
    assert (call["function_name"], result["source_call_id"]) == ("Read", call["tool_call_id"])
    assert "PRICE = 1" in result["content"]
    assert claude["steps"][-1]["message"] == "Finished."
    steps = [step for thread in (claude, *claude["subagent_trajectories"]) for step in thread["steps"]]
    assert (
        sum(step["metrics"]["prompt_tokens"] for step in steps if "metrics" in step)
        == claude["final_metrics"]["total_prompt_tokens"]
    )
    assert [step["message"] for step in script["steps"]] == ["Do a.", "Said.\n"]
    assert "is in use" in doclift("export", report["run"], "--atif", tmp_path / "out", status=2).stderr
