"""What proving a commit costs, and what it tries when tests cannot run."""

import json
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from support.cli import doclift, doclift_json
from support.experiments import FILES, write_experiment
from support.repos import commit, git, make_repo, memory_tree, write

from doclift.authoring.mine.fail_to_pass import Unusable, WorkStates, find_fail_to_pass
from doclift.authoring.mine.history import Commit, one_commit
from doclift.authoring.mine.ordering import best_first
from doclift.authoring.mine.remedy import Remedy, lacks_something
from doclift.authoring.mine.stacks import Suite, find_suites
from doclift.git import Repo
from doclift.grading.junit import JunitCase

DESCRIBED = "Fix the total\n\n" + "A basket came to too little. " * 5


class ScriptedSandbox:
    """Gives one scripted report for each run, and notes whether the run had the change."""

    def __init__(self, *reports):
        self.reports = list(reports)
        self.runs = []

    def open(self, snapshot, changes):
        self.runs.append("with" if "a.py" in changes else "without")
        return nullcontext(SimpleNamespace(workspace="/workspace"))

    def run(self, box, command, seconds):
        report = self.reports.pop(0)
        status = int("failed" in report.values())
        done = SimpleNamespace(how="exited", status=status, seconds=1, stdout=b"", stderr=b"")
        return done, [JunitCase("", name, result) for name, result in report.items()]

    def prove(self):
        hidden = {"a.test.js": None}
        solved = hidden | {"a.py": None}
        [result] = find_fail_to_pass(self, None, [Suite("{junit}")], WorkStates(hidden, solved, solved))
        return result.fail_to_pass, result.keep_passing


def test_a_commit_whose_tests_pass_without_it_costs_one_run():
    sandbox = ScriptedSandbox({"old": "passed"})
    with pytest.raises(Unusable, match="no test goes from failing to passing"):
        sandbox.prove()
    assert sandbox.runs == ["without"]


def test_a_test_must_fail_twice_and_pass_twice():
    failing = dict.fromkeys(["fixed", "lucky", "unlucky"], "failed") | {"old": "passed", "shaky": "passed"}
    passing = dict.fromkeys(failing, "passed")
    again = {"fixed": "failed", "lucky": "passed", "unlucky": "failed", "shaky": "failed"}
    sandbox = ScriptedSandbox(failing, passing, passing | {"unlucky": "failed"}, again)
    assert sandbox.prove() == (["fixed"], ["old"])
    assert sandbox.runs == ["without", "with", "with", "without"]


def test_a_file_that_cannot_load_without_the_change_is_not_run_there_again():
    sandbox = ScriptedSandbox({"a.test.js": "failed"}, {"new": "passed"}, {"new": "passed"})
    assert sandbox.prove() == (["new"], [])
    assert sandbox.runs == ["without", "with", "with"]


def test_pytest_runs_again_only_the_tests_asked_for(tmp_path):
    write(tmp_path, {"test_a.py": "def test_old(): pass\nclass TestA:\n    def test_new(self): assert 0\n"})
    [suite] = find_suites(memory_tree({}), ["test_a.py"], {})
    command = suite.cheap_command(["test_a.py::TestA::test_new[a::b c]"])
    command = command.replace("python3", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable}")
    done = subprocess.run(command.format(junit="a.xml"), shell=True, cwd=tmp_path, capture_output=True)
    assert b"1 failed, 1 deselected" in done.stdout


def group(name, date, size, message=DESCRIBED):
    return [Commit(f"{name}{number}", date, [], message, {}) for number in range(size)]


def test_recent_commits_come_first_and_needed_setups_start_together():
    groups = [group("bare", "2026-06-01", 2, "Fix"), group("new", "2026-05-01", 3)]
    groups += [group("alone", "2026-04-01", 1), group("old", "2020-01-01", 9)]
    order = [commit.id for commit in best_first(groups, wanted=4)]
    assert order[:7] == ["new0", "bare0", "new1", "new2", "bare1", "alone0", "old0"]


def test_a_remedy_that_never_helps_is_given_up():
    tried = []

    def fail():
        tried.append("remedy")
        raise Unusable("second")

    remedy = Remedy(lacks_something, tries=2)
    for is_broken in (False, True, True, True):
        with pytest.raises(Unusable, match="first"):
            remedy.apply(Unusable("first", "Cannot find module", broken=is_broken), fail)
    assert len(tried) == 2


def test_a_remedy_is_not_tried_on_tests_that_lack_nothing():
    with pytest.raises(Unusable, match="first"):
        Remedy(lacks_something, tries=1).apply(
            Unusable("first", "SyntaxError: Invalid expression", broken=True), lambda: "ran"
        )


def test_commits_with_many_tests_come_last_in_their_group():
    many = Commit("many", "2026-06-01", [], DESCRIBED, {"tests/test_a.py": 200})
    order = best_first([[many, *group("bare", "2026-05-01", 1, "Fix")]], wanted=2)
    assert [commit.id for commit in order] == ["bare0", "many"]


def test_gits_list_of_conflicts_is_no_part_of_a_message(tmp_path):
    make_repo(tmp_path, FILES)
    git(tmp_path, "commit", "--allow-empty", "-m", "Merge branch 'a'\n\n# Conflicts:\n#\ta.py\n\nFix totals")
    assert one_commit(Repo(tmp_path), "HEAD").text == "Fix totals"


def mined_with(root, scripts, loaded):
    """Mines a Node project whose test loads the given file."""

    def price(number):
        check = f'require("node:assert").equal(require("../{loaded}"), {number})'
        return {
            "a.js": f"module.exports = {number};",
            "test/a.test.js": f'require("node:test")("is", () => {check});',
        }

    manifest = json.dumps({"scripts": {"test": "node --test"} | scripts})
    make_repo(root, FILES | price(0) | {"package.json": manifest})
    commit(root, price(1), "Fix the price")
    doclift("init", cwd=root)
    [task] = doclift_json("mine", cwd=root)["tasks"]
    return (root / ".doclift/tasks" / task["name"] / "task.toml").read_text()


@pytest.mark.long
def test_tests_that_need_a_build_get_one(tmp_path):
    assert "(npm run --silent build) && node --test" in mined_with(
        tmp_path, {"build": "cp a.js b.js"}, "b.js"
    )


@pytest.mark.long
@pytest.mark.parametrize(("loaded", "is_shared"), [("a.js", True), ("b.js", False)])
def test_install_scripts_are_skipped_unless_tests_need_them(tmp_path, loaded, is_shared):
    task = mined_with(tmp_path, {"postinstall": "test -f a.js && ln -s a.js b.js"}, loaded)
    assert ("setup_files" in task) == is_shared


def test_an_unknown_runner_ends_in_the_advice_to_name_one(tmp_path):
    make_repo(tmp_path, FILES)
    commit(tmp_path, {"a.rb": "A = 1\n", "test/a_test.rb": "A\n"}, "Fix the price")
    said = doclift("mine", write_experiment(tmp_path)).stdout
    assert " ".join(said.split()).endswith("or give --test.")


def test_tests_that_need_a_file_which_an_arm_removes_make_no_task(tmp_path):
    make_repo(tmp_path, FILES)
    fix = commit(tmp_path, {"app.py": "PRICE = 20\n", "tests/price": "20\n"}, "Fix the price")
    test = "grep -qf tests/price app.py && test -f AGENTS.md"
    mined = doclift_json("mine", write_experiment(tmp_path), "--test", test, "--commit", fix)
    assert mined["rejected"][0]["reason"].endswith("need a file that an arm removes")


def test_a_submodule_that_is_not_checked_out_ends_in_the_command_that_gets_it(tmp_path):
    make_repo(tmp_path, FILES)
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(tmp_path, "commit", "-m", "Add a library")
    commit(tmp_path, {"app.py": "PRICE = 20\n", "tests/price": "20\n"}, "Fix the price")
    said = doclift("mine", write_experiment(tmp_path), "--test", "true").stdout
    assert "cannot be checked out. Run `git submodule update" in " ".join(said.split())
