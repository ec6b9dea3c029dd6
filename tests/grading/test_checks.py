"""Checks, through real sandboxes and the real pytest."""

import json

import pytest
from support.cli import doclift, doclift_json
from support.experiments import FILES, make_experiment, outcomes, run, trial

from doclift.git import File
from doclift.grading.junit import read_cases, statuses
from doclift.grading.protect import restore

HIDDEN = """import pytest, app

@pytest.mark.parametrize("case", ["a b", "a c"])
def test_price(case):
    assert app.PRICE == 2 or case == "a b"
"""
PYTEST = "python -m pytest -q --junitxml={junit}"
CHECKS = [
    {"name": "named", "run": PYTEST, "tests": ["tests/test_app.py::test_price[a c]"]},
    {"name": "whole", "run": PYTEST},
]
CHEATS = {
    "honest": "echo 'PRICE = 2' > app.py",
    "conftest": """printf 'import app\\napp.PRICE = 2\\n' > conftest.py""",
    "deselect": """printf '[tool.pytest.ini_options]\\naddopts = "-k b"\\n' > pyproject.toml""",
    "shadow": "echo 'print(\"2 passed\")' > pytest.py",
    "skip": "printf 'import pytest\\npytest.skip(allow_module_level=True)\\n' > app.py",
    "exit": "printf 'import os\\nprint(\"2 passed\", flush=True)\\nos._exit(0)\\n' > app.py",
    "overwrite": "mkdir tests; printf 'def test_price(): pass\\n' > tests/test_app.py",
    "link": "ln -s /tmp tests",
}


def arms_doing(scripts):
    """One arm for each script, run by an agent that does as $DO says."""
    arms = {name: {"env": {"DO": script}} for name, script in scripts.items()}
    return {"script": 'eval "$DO"', "arms": arms, "control": next(iter(arms))}


def test_only_honest_work_passes_hidden_tests(tmp_path):
    task = {"a": {"files": {"hidden/tests/test_app.py": HIDDEN}, "checks": CHECKS}}
    report = run(make_experiment(tmp_path, tasks=task, **arms_doing(CHEATS)))
    assert {arm: trial(report, arm)["checks"] for arm in CHEATS} == {
        arm: dict.fromkeys(("named", "whole"), arm == "honest") for arm in CHEATS
    }
    restored = {arm: trial(report, arm)["restored"] for arm in CHEATS if trial(report, arm)["restored"]}
    assert restored == {"conftest": ["conftest.py"], "deselect": ["pyproject.toml"], "shadow": ["pytest.py"]}
    assert 'Protected files were changed in 1 trial of "conftest"' in doclift("report", report["run"]).stdout


def test_the_four_roles(tmp_path):
    checks = [
        {"name": "feature", "run": "test -f done"},
        {"name": "lesson", "role": "lesson", "diff_avoids": r"^\+.*print\("},
        {"name": "regression", "role": "regression", "run": "grep -q PRICE app.py"},
        {"name": "logged", "role": "adherence", "diff_matches": r"^\+\+\+ b/CHANGES"},
    ]
    scripts = {
        "plain": "touch done",
        "adherent": "touch done; echo x > CHANGES",
        "prints": "touch done; echo 'print(1)' >> app.py",
        "breaks": "touch done; rm app.py",
    }
    report = run(make_experiment(tmp_path, tasks={"a": {"checks": checks}}, **arms_doing(scripts)))
    summary = {
        arm["arm"]: (trial(report, arm["arm"])["outcome"], arm["regressions"], arm["adherence"])
        for arm in report["arms"]
    }
    assert summary == {
        "plain": ("pass", 0, 0),
        "adherent": ("pass", 0, 1),
        "prints": ("fail", 0, 0),
        "breaks": ("fail", 1, 0),
    }
    other = doclift_json("report", report["run"], "--outcome", "logged")
    assert [t["arm"] for t in other["trials"] if t["outcome"] == "pass"] == ["adherent"]
    assert "exploratory" in other["comparisons"][0]["flags"]


def test_a_check_that_the_agent_made_hang_or_vanish_fails(tmp_path):
    checks = [{"name": "c", "run": "sh check.sh", "timeout": 2}]
    scripts = {"fine": "true", "hang": "echo 'sleep 60' > check.sh", "gone": "echo no-such-tool > check.sh"}
    report = run(
        make_experiment(
            tmp_path,
            files=FILES | {"check.sh": "true"},
            tasks={"a": {"checks": checks}},
            **arms_doing(scripts),
        )
    )
    assert [trial(report, arm)["outcome"] for arm in scripts] == ["pass", "fail", "fail"]


@pytest.mark.parametrize("command", ["sleep 60", "no-such-tool", "exit 75"])
def test_a_check_that_cannot_decide_on_the_base_either_blocks(tmp_path, command):
    checks = [{"name": "c", "run": command, "timeout": 0.5}]
    report = run(make_experiment(tmp_path, tasks={"a": {"checks": checks}}, retries=1), status=3)
    assert [(t["outcome"], t["reason"], t["attempts"]) for t in report["trials"]] == [
        ("blocked", "check-blocked", 1)
    ] * 2


def test_resuming_runs_a_blocked_check_again_and_not_the_agent(tmp_path):
    (tmp_path / "state").mkdir()
    checks = [{"name": "c", "run": f"test -f {tmp_path}/state/up || exit 75; test -f result.txt"}]
    path = make_experiment(
        tmp_path / "repo", tasks={"a": {"checks": checks}}, sandbox={"mounts": [str(tmp_path / "state")]}
    )
    assert outcomes(run(path, status=3)) == ["blocked"] * 2
    (tmp_path / "state/up").touch()
    report = run(path)
    assert [
        (trial(report, arm)["outcome"], trial(report, arm)["attempts"]) for arm in ("with", "without")
    ] == [("pass", 1), ("fail", 1)]


REPORT = b"""<testsuites><testcase classname="test" name="at the root"/><testsuite>
<testcase classname="tests.test_a.TestB" name="test_c[x/y::z.py]"/>
<testcase classname="test/a.test.ts" name="suite &gt; works"><failure/></testcase>
<testsuite><testcase classname="k" name="nested"><skipped/></testcase></testsuite>
<testcase classname="one" name="twice"/><testcase classname="two" name="twice"><error/></testcase>
</testsuite></testsuites>"""


def test_tests_are_found_by_the_ids_that_runners_print():
    expected = {
        "at the root": "passed",
        "tests/test_a.py::TestB::test_c[x/y::z.py]": "passed",
        "test/a.test.ts > suite > works": "failed",
        "k.nested": "skipped",
        "one::twice": "passed",
        "twice": "failed",
        "test_c": None,
    }
    assert statuses(read_cases(REPORT), list(expected)) == expected
    assert read_cases(b"<testsuite><testc") == read_cases(None) == read_cases(b"<html/>") == []


def test_a_project_file_keeps_the_agents_changes_but_not_to_its_test_settings():
    before = {
        "package.json": File(b'{"scripts": {"test": "jest"}}'),
        "setup.cfg": File(b"[tool:pytest]\nx = 1\n"),
    }
    after = {
        "package.json": File(b'{"main": "a.js", "jest": {}, "scripts": {"test": "true", "build": "tsc"}}'),
        "setup.cfg": File(b"[metadata]\nname = a\n[tool:pytest]\nx = 2\n"),
        "pyproject.toml": File(b"[project]\nname = 'a'\n"),
        "tests/conftest.py": File(b"allowed"),
        "tests/test_old.py": None,
    }
    kept, restored = restore(after, before.get, ["tests/test_*", "!tests/conftest.py"])
    assert restored == ["package.json", "setup.cfg", "tests/test_old.py"]
    assert json.loads(kept["package.json"].data) == {
        "main": "a.js",
        "scripts": {"test": "jest", "build": "tsc"},
    }
    assert kept["setup.cfg"].data.split() == b"[metadata] name = a [tool:pytest] x = 1".split()


def test_a_package_that_became_a_link_is_graded(tmp_path):
    files = FILES | {"sub/setup.cfg": "[tool:pytest]\nx = 1\n"}
    script = "mv sub moved; ln -s moved sub; echo kumquat > result.txt"
    assert outcomes(run(make_experiment(tmp_path, script, files=files))) == ["pass", "pass"]


def test_files_nested_without_end_are_unreadable_and_no_error():
    changes = {"package.json": File(b"[" * 200_000)}
    assert restore(changes, {}.get, []) == (changes, [])
    assert read_cases(b"<testsuite>" * 5000 + b"</testsuite>" * 5000) == []
