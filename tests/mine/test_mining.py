import json
import os
import signal
import subprocess
import sys
import tomllib

import pytest
from support.cli import doclift, doclift_json
from support.experiments import FILES, write_experiment
from support.histories import FIXED, add_feature, make_shop, merge_feature, shop_experiment
from support.repos import commit, git, make_repo, write

from doclift.analysis.comparison import ENOUGH_TASKS
from doclift.authoring.mine.mining import mine
from doclift.runner.prepared import prepare
from doclift.spec.load import load_experiment

QUICK = (
    "PYTHONPATH=. python3 -S -c 'import runpy, sys; [t() for f in sys.argv[1:] for n, "
    't in runpy.run_path(f).items() if n[:5] == "test_"]\' {tests}'
)


def task_of(experiment, mined):
    folder = experiment.parent / "tasks" / mined["name"]
    return folder, tomllib.loads((folder / "task.toml").read_text())


def reasons(mined):
    return {rejected["commit"]: rejected["reason"] for rejected in mined["rejected"]}


@pytest.mark.long
def test_a_fix_becomes_a_valid_task_and_is_not_mined_twice(tmp_path):
    fix, experiment = shop_experiment(tmp_path)
    [mined] = doclift_json("mine", experiment)["tasks"]
    folder, task = task_of(experiment, mined)
    assert (mined["commit"], task["base"]) == (fix, git(tmp_path, "rev-parse", "HEAD~"))
    assert {check["role"]: check["tests"] for check in task["checks"]} == {
        "feature": ["tests/test_shop.py::test_first_price_counts"],
        "regression": ["tests/test_shop.py::test_empty"],
    }
    assert task["prompt"].startswith("Fix the total of a basket\n\nA basket of [1, 2] came to 2.")
    assert "generator" not in task["prompt"]
    assert (folder / "hidden/tests/test_shop.py").exists()
    assert "test_shop" not in (folder / "solutions/reference.patch").read_text()

    [validated] = doclift_json("validate", experiment)["tasks"]
    assert validated["valid"]
    assert "the prompt is a draft" in validated["warnings"][0]

    folder.rename(folder.with_name("renamed"))
    assert reasons(doclift_json("mine", experiment))[fix] == "it is already a task"


def test_it_mixes_kinds_and_gives_each_rejection_its_reason(tmp_path):
    fix = make_shop(tmp_path)
    wanted = [fix, merge_feature(tmp_path, "shipping"), add_feature(tmp_path, "tax", "feat: tax (#4)")]
    wanted.append(add_feature(tmp_path, "tip", "Refactor tips into a module"))
    passing = {"shop.py": FIXED + "A = 1\n", "tests/test_a.py": "def test_a():\n    pass\n"}
    failing = {"shop.py": FIXED + "A = 2\n", "tests/test_a.py": "raise SystemExit(1)\n"}
    spaced = {"shop.py": FIXED + "\nA  =  2\n", "tests/test_a.py": "raise  SystemExit(1)\n"}
    timed = {"shop.py": FIXED, "tests/test_a.py": "from time import perf_counter\n"}
    expected = {
        commit(tmp_path, {"README.md": "# Shop\n"}, "Shorten"): "only docs",
        commit(tmp_path, {"requirements.txt": "six==1.17\n"}, "Newer six"): "dependency bump",
        commit(tmp_path, passing, "Add A"): "no test goes from failing to passing",
        commit(tmp_path, failing, "Change A"): "do not pass on the commit itself",
        commit(tmp_path, spaced, "Tidy"): "formatting",
        commit(tmp_path, timed, "Speed up"): "measure time",
        commit(tmp_path, {"app.py": "PRICE = 2\n"}, "Raise the price"): "no tests",
    }
    mined = doclift_json("mine", write_experiment(tmp_path), "--test", QUICK)
    assert {task["commit"] for task in mined["tasks"]} == set(wanted)
    assert [task["kind"] for task in mined["tasks"]] == ["fix", "refactor", "feature", "feature"]
    for id, reason in expected.items():
        assert reason in reasons(mined)[id]
    _, merged = task_of(
        tmp_path / ".doclift/experiment.toml", next(t for t in mined["tasks"] if t["commit"] == wanted[1])
    )
    assert merged["prompt"].startswith("Add shipping rates")
    assert "`shipping_rate(weight)`, importable from `shipping.py`" in merged["prompt"]


def test_count_and_commit_choose_what_is_tried(tmp_path):
    fix = make_shop(tmp_path)
    feature = add_feature(tmp_path, "tax", "Add tax")
    experiment = write_experiment(tmp_path)
    assert [
        t["commit"] for t in doclift_json("mine", experiment, "--test", QUICK, "--count", 1)["tasks"]
    ] == [fix]
    mined = doclift_json("mine", experiment, "--test", QUICK, "--commit", feature[:8])
    assert ([task["commit"] for task in mined["tasks"]], mined["rejected"]) == ([feature], [])
    assert 'no revision "nonsense"' in doclift("mine", experiment, "--commit", "nonsense", status=2).stderr


def test_a_test_that_passes_only_sometimes_is_left_out(tmp_path):
    root, flag = tmp_path / "shop", tmp_path / "flag"
    make_repo(root, FILES)
    commit(root, {"app.py": "PRICE = 2\n", "tests/test_a.py": ""}, "Fix the price")
    cases = (
        f'<testcase name="steady">$f</testcase><testcase name="once">$f$(mkdir {flag}$(grep -c 2 app.py) '
        '|| echo "<error/>")</testcase>'
    )
    script = (
        f"f=$(grep -q 2 app.py || echo '<failure/>'); cat > {{junit}} <<E\n<testsuite>{cases}</testsuite>\nE"
    )
    [task] = doclift_json("mine", write_experiment(root, sandbox={"kind": "process"}), "--test", script)[
        "tasks"
    ]
    assert task["fail_to_pass"] == ["steady"]


def test_new_tests_that_fail_either_way_are_shown_as_a_fault_of_setup(tmp_path):
    make_repo(tmp_path, FILES)
    commit(tmp_path, {"app.py": "PRICE = 2\n", "tests/test_a.py": ""}, "Fix the price")
    report = '<testsuite><testcase name="old"/><testcase name="new"><failure/></testcase></testsuite>'
    script = f"echo wrong version; echo '{report}' > {{junit}}"
    [rejected, _] = doclift_json("mine", write_experiment(tmp_path), "--test", script)["rejected"][::-1]
    assert "some fail on the commit itself" in rejected["reason"]
    assert rejected["detail"] == "wrong version"


def test_the_prompt_comes_from_the_issue_that_gh_gives(tmp_path):
    _, experiment = shop_experiment(tmp_path / "shop")
    issue = {
        "title": "Totals are too low",
        "body": "I pay 2 for [1, 2].\r\n\r\n## Proposed fix\r\nDrop the slice.",
    }
    write(
        tmp_path,
        {"bin/gh": f'#!/bin/sh\n[ "$1 $2 $3" = "issue view 7" ] && cat <<\'E\'\n{json.dumps(issue)}\nE\n'},
    )
    (tmp_path / "bin/gh").chmod(0o755)
    mined = doclift_json(
        "mine", experiment, "--test", QUICK, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    )
    assert (
        task_of(experiment, mined["tasks"][0])[1]["prompt"] == "Totals are too low\n\nI pay 2 for [1, 2].\n"
    )


def test_histories_without_a_task_say_why(tmp_path):
    make_shop(tmp_path / "shop")
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{tmp_path}/shop", "shallow")
    assert "git fetch --unshallow" in doclift("mine", write_experiment(tmp_path / "shallow"), status=2).stderr
    assert "No task was found" in doclift("mine", write_experiment(make_repo(tmp_path / "new", FILES))).stdout
    said = doclift("mine", write_experiment(tmp_path / "shop", setup="echo no such package; false")).stdout
    assert "setup fails on its parent" in said
    assert "| no such package" in said


def test_the_default_gives_a_run_enough_tasks_and_holds_the_rest_out(tmp_path):
    make_repo(tmp_path, FILES)
    for number in range(9):
        commit(tmp_path, {"app.py": f"PRICE = {number}0\n", "tests/price": f"{number}0\n"}, "Fix the price")
    done = doclift("mine", write_experiment(tmp_path), "--test", "grep -qf tests/price app.py", "--json")
    held_out = [task["holdout"] for task in json.loads(done.stdout)["tasks"]]
    assert held_out == [False] * ENOUGH_TASKS + [True, True]
    assert done.stderr.count("Proved ") == len(held_out)


def test_a_setup_that_keeps_failing_is_shown_at_once_and_stops_it(tmp_path):
    make_repo(tmp_path, FILES)
    for number in range(8):
        add_feature(tmp_path, f"tax{number}", "Add a tax")
    experiment = write_experiment(tmp_path, setup="echo no such package at $(date +%N); false")
    done = doclift("mine", experiment, "--jobs", 1, "--json")
    said = done.stderr.split("\n")
    first = next(number for number, line in enumerate(said) if line.startswith("Rejected"))
    assert said[first + 2].startswith("| no such package")
    assert done.stderr.count("Setting up") <= 3
    assert json.loads(done.stdout)["stopped"] == "setup"


def test_ctrl_c_keeps_the_tasks_and_the_reasons(tmp_path):
    make_repo(tmp_path, FILES)
    scripts = {"hangs": "sleep 60", "passes": "true", "works": "grep -q works app.py"}
    ids = {
        name: commit(tmp_path, {"app.py": f"{name} = 1\n", "tests/run.sh": script}, f"Fix what {name}")
        for name, script in scripts.items()
    }
    command = [sys.executable, "-m", "doclift", "mine", write_experiment(tmp_path), "--test", "sh {tests}"]
    with subprocess.Popen([*command, "-j1", "--json"], stdout=-1, stderr=-1, text=True) as process:
        next(line for line in process.stderr if line.startswith(f"Trying {ids['hangs'][:7]}"))
        process.send_signal(signal.SIGINT)
        mined = json.loads(process.stdout.read())
    assert (process.returncode, mined["stopped"]) == (130, "interrupted")
    assert [task["commit"] for task in mined["tasks"]] == [ids["works"]]
    assert reasons(mined)[ids["passes"]] == "no test goes from failing to passing"
    assert ids["hangs"] not in reasons(mined)


def test_commits_with_the_same_dependencies_share_one_setup(tmp_path):
    def price(number):
        test = (
            f'require("node:test")("it is", () => require("node:assert").equal(require("../a"), {number}));'
        )
        return {"a.js": f"module.exports = {number};", "test/a.test.js": test}

    make_repo(tmp_path, FILES | price(0) | {"package.json": '{"scripts": {"test": "node --test"}}'})
    for number in (1, 2):
        commit(tmp_path, price(number), "Fix the price")
    doclift("init", cwd=tmp_path)
    done = doclift("mine", "--json", cwd=tmp_path)
    tasks = json.loads(done.stdout)["tasks"]
    assert (len(tasks), done.stderr.count("Setting up")) == (2, 1)
    assert "/package.json" in task_of(tmp_path / ".doclift/experiment.toml", tasks[0])[1]["setup_files"]


def test_commits_whose_dependencies_break_the_tests_make_way_for_others(tmp_path):
    make_repo(tmp_path, FILES | {"requirements.txt": "good\n"})
    for number in range(10):
        files = {"app.py": f"PRICE = {number}0\n", "tests/price": f"{number}0\n"}
        commit(tmp_path, files | {"requirements.txt": "bad\n" if number else "good\n"}, "Fix the price")
    experiment = write_experiment(tmp_path, setup="cp requirements.txt got", setup_files=["requirements.txt"])
    test = "grep -q good got && grep -qf tests/price app.py"
    mined = doclift_json("mine", experiment, "--test", test, "--count", 2, "--jobs", 1)
    assert (len(mined["tasks"]), mined["stopped"]) == (2, None)


def test_one_task_does_not_keep_it_with_dependencies_that_break_most_tests(tmp_path):
    make_repo(tmp_path, FILES | {"requirements.txt": "good\n"})
    for number in range(16):
        files = {"app.py": f"PRICE = {number}0\n", "tests/price": f"{number}0\n"}
        commit(tmp_path, files | {"requirements.txt": "bad\n" if number else "good\n"}, "Fix the price")
    experiment = write_experiment(tmp_path, setup="cp requirements.txt got", setup_files=["requirements.txt"])
    test = "{ grep -q good got || grep -qx 150 tests/price; } && grep -qf tests/price app.py"
    mined = doclift_json("mine", experiment, "--test", test, "--count", 2, "--jobs", 1)
    assert len(mined["tasks"]) == 2


@pytest.mark.parametrize(("count", "expected"), [(1, ["quick"]), (2, ["quick", "slow"])])
def test_slow_tests_are_waited_for_only_if_no_other_commit_will_do(tmp_path, monkeypatch, count, expected):
    monkeypatch.setattr("doclift.authoring.mine.fail_to_pass._FIRST_RUN_SECONDS", 1)
    make_repo(tmp_path, FILES)
    scripts = {"quick": "grep -q quick app.py", "slow": "grep -q slow app.py || { sleep 1.5; false; }"}
    for name, script in scripts.items():
        commit(tmp_path, {"app.py": f"{name} = 1\n", "tests/run.sh": script}, f"Fix {name}")
    said = []
    with prepare(load_experiment(write_experiment(tmp_path), need_tasks=False), said.append) as prepared:
        mined = mine(prepared, count=count, jobs=1, test_command="sh {tests}")
    assert [task.commit.subject for task in mined.tasks] == [f"Fix {name}" for name in expected]
    assert sum(line.startswith("Postponed") for line in said) == 1


def test_product_code_in_a_folder_named_spec_is_left_to_the_agent(tmp_path):
    cart = "from shop.spec.limits import most\n"
    make_repo(tmp_path, FILES | {"shop/cart.py": cart, "shop/spec/limits.py": "def most(): return 5\n"})
    test = "from shop import cart\ndef test_most(): assert cart.most() == 9\n"
    commit(tmp_path, {"shop/spec/limits.py": "def most(): return 9\n", "tests/test_cart.py": test}, "Fix it")
    experiment = write_experiment(tmp_path)
    [mined] = doclift_json("mine", experiment, "--test", QUICK)["tasks"]
    folder, _ = task_of(experiment, mined)
    assert [path.name for path in folder.glob("hidden/**/*.py")] == ["test_cart.py"]


def test_a_workspace_is_tested_with_its_sibling_built_again(tmp_path):
    def package(name, **keys):
        return json.dumps({"name": name} | keys)

    def test(expected):
        return (
            'require("node:test")("it doubles", () => require("node:assert").equal(require("core")(2), '
            f"{expected}));"
        )

    files = {
        "package.json": package("root", workspaces=["packages/*"]),
        "packages/core/package.json": package(
            "core", main="dist/index.js", scripts={"build": "cp -r src dist"}
        ),
        "packages/core/src/index.js": "module.exports = (n) => n;\n",
        "packages/app/package.json": package(
            "app", dependencies={"core": "*"}, scripts={"test": "node --test"}
        ),
        "packages/app/app.test.js": test(2),
    }
    make_repo(tmp_path, FILES | files)
    fix = {
        "packages/core/src/index.js": "module.exports = (n) => 2 * n;\n",
        "packages/app/app.test.js": test(4),
    }
    commit(tmp_path, fix, "Fix doubling")
    experiment = write_experiment(
        tmp_path, setup="mkdir node_modules; ln -s ../packages/core node_modules/core"
    )
    [task] = doclift_json("mine", experiment)["tasks"]
    assert [name.rpartition("::")[2] for name in task["fail_to_pass"]] == ["it doubles"]
