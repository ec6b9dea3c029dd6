import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.experiments import make_experiment
from support.repos import commit, git, make_repo

ROOT = Path(__file__).parents[2]
ACTION = (ROOT / "action.yml").read_text()


def actionlint(folder, workflows):
    files = {f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)}
    make_repo(folder, files | {"action.yml": ACTION})
    return subprocess.run(["actionlint", "-no-color"], cwd=folder, capture_output=True, text=True)


def as_workflow(action):
    """actionlint reads the steps of workflows only."""
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: output["value"] for name, output in action["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": action["runs"]["steps"]}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})


def test_the_action_and_the_documented_workflows_pass_actionlint(tmp_path):
    documented = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())
    assert len(documented) == 3
    workflows = [text.replace("uses: OWNER/doclift@COMMIT", "uses: ./") for text in documented]
    workflows.append(as_workflow(yaml.safe_load(ACTION)))
    done = actionlint(tmp_path / "sound", workflows)
    assert done.returncode == 0, done.stdout + done.stderr
    mistyped = actionlint(tmp_path / "mistyped", [text.replace("fail-on", "failon", 1) for text in workflows])
    assert mistyped.stdout.count("is not defined") == 2


def test_only_the_gate_sees_the_key_and_no_value_is_pasted_into_a_script():
    steps = yaml.safe_load(ACTION)["runs"]["steps"]
    assert "refuse-forks" in steps[0]["run"]
    assert [step.get("id") for step in steps if "inputs.api-key }}" in str(step)] == ["gate"]
    assert not any("${{" in step.get("run", "") for step in steps)


@pytest.mark.parametrize(("head", "status"), [("shop/fruit", 0), ("stranger/fruit", 1), ("", 1)])
def test_forks_are_refused(head, status):
    env = {"HEAD_REPOSITORY": head, "GITHUB_REPOSITORY": "shop/fruit"}
    assert (
        subprocess.run([ROOT / "scripts/action/refuse-forks"], env=env, capture_output=True).returncode
        == status
    )


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [({"AGENTS.md": "Be brief.\n"}, 1, "(gate failed)"), ({"app.py": ""}, 0, "nothing was run")],
)
def test_the_gate_script_reports_on_the_branch_alone(tmp_path, change, status, said):
    root = make_experiment(tmp_path / "repo").parents[1]
    start = commit(root, {})
    base = commit(root, {"CLAUDE.md": "The base has moved on.\n"})
    git(root, "checkout", "-q", "--detach", start)
    commit(root, change)
    env = {
        "BASE": base,
        "KEY": "made-up",
        "KEY_VARIABLE": "KEY",
        "FAIL_ON": "harms worse-than:0.1",
        "JOBS": "2",
        "EXPERIMENT": ".doclift/experiment.toml",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
    }
    command = [ROOT / "scripts/action/gate", shutil.which("doclift")]
    done = subprocess.run(command, cwd=root, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert said in (tmp_path / "summary").read_text()
    assert Path((tmp_path / "output").read_text().strip().removeprefix("folder="), "junit.xml").exists()


def test_lint_comes_before_the_trials_and_needs_no_key():
    action = yaml.safe_load(ACTION)
    names = [step.get("name") for step in action["runs"]["steps"]]
    assert names.index("Lint the instructions") < names.index("Compare the instructions")
    with_key = f"${{{{ inputs.api-key != '{action['inputs']['api-key']['default']}' }}}}"
    paid = [step["name"] for step in action["runs"]["steps"] if step.get("if") == with_key]
    assert paid == ["Refuse forks", "Compare the instructions"]


def test_the_lint_script_fails_on_what_the_branch_broke(tmp_path):
    files = {"AGENTS.md": "See `src/a.py`.\n\nSee `src/b.py`.\n", "src/a.py": "a", "src/b.py": "b"}
    root = make_repo(tmp_path / "repo", files)
    base = commit(root, {"src/a.py": None})
    commit(root, {"src/b.py": None, "README.md": "[a](a.md)"})

    def run(folder=root, **inputs):
        env = os.environ | {"BASE": base, "LEVEL": "errors", "MAX_SIZE": ""} | inputs
        command = [ROOT / "scripts/action/lint", shutil.which("doclift")]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        return done.returncode, re.findall(r"^::error file=(.+?),line=(\d+)", done.stdout, re.M)

    assert run() == (1, [("AGENTS.md", "3")])
    assert run(BASE="", MAX_SIZE="2 lines") == (
        1,
        [("AGENTS.md", "1"), ("AGENTS.md", "1"), ("AGENTS.md", "3")],
    )
    assert run(LEVEL="off") == (0, [])
    assert run(LEVEL="yes") == (2, [])
    git(root, "clone", "-q", "--depth=1", root.as_uri(), str(tmp_path / "shallow"))
    assert run(tmp_path / "shallow") == (2, [])


def test_python_is_shown_its_library_in_each_step_that_runs_it():
    steps = [step for step in yaml.safe_load(ACTION)["runs"]["steps"] if "PYTHON" in step.get("env", {})]
    assert ["with-python" in step["run"] for step in steps] == [True] * 3
    command = [ROOT / "scripts/action/with-python", "printenv", "LD_LIBRARY_PATH"]
    env = {"PYTHON": "/runner/bin/_tool/x64/bin/python"}
    # An empty entry would stand for the current folder, which is the pull request's.
    assert subprocess.check_output(command, env=env, text=True) == "/runner/bin/_tool/x64/lib\n"
    env["LD_LIBRARY_PATH"] = "/theirs"
    assert subprocess.check_output(command, env=env, text=True) == "/runner/bin/_tool/x64/lib:/theirs\n"
