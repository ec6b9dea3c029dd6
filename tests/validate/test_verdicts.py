from support.cli import doclift, doclift_json
from support.experiments import make_experiment
from support.solutions import SOLVED, new_file

from doclift.authoring.validate import validate_tasks
from doclift.runner.prepared import prepare
from doclift.spec.load import load_experiment


def problems_by_task(experiment):
    return {
        t["name"]: "\n".join(t["problems"]) for t in doclift_json("validate", experiment, status=1)["tasks"]
    }


def check(run, **keys):
    return {"name": keys.get("role", "feature"), "run": run} | keys


def test_each_fault_has_its_own_reason(tmp_path):
    solved = "grep -q kumquat result.txt"
    tasks = {
        "good": {"files": SOLVED},
        "untouched": {"files": SOLVED, "checks": [check("true")]},
        "wrong": {"files": {"solutions/reference.patch": new_file("result.txt", "lemon")}},
        "strict": {"files": SOLVED | {"solutions/alternative.patch": new_file("result.txt", "KUMQUAT")}},
        "readme": {"files": SOLVED, "checks": [check(f"{solved} && cat README.md")]},
        "hangs": {"files": SOLVED, "checks": [check("sleep 60", timeout=0.3)]},
        "missing": {"files": SOLVED, "checks": [check("no-such-runner")]},
        "stale": {
            "files": {"solutions/reference.patch": "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-A\n+B\n"}
        },
        "protected": {
            "files": {"solutions/reference.patch": new_file("conftest.py", "x")},
            "checks": [check("test -f conftest.py")],
        },
    }
    arms = {"without": {"edits": [{"remove": "@instructions"}, {"remove": "@docs"}]}, "with": {}}
    found = problems_by_task(make_experiment(tmp_path, tasks=tasks, arms=arms))
    assert found["good"] == ""
    assert found["untouched"].startswith("it passes untouched:")
    assert found["wrong"].startswith("it fails with its reference")
    assert found["strict"].startswith("it fails with its alternative")
    assert found["readme"].startswith('it needs README.md, which arm "without" removes')
    assert found["hangs"].startswith('check "feature" hangs on the untouched base')
    assert found["missing"].startswith('check "feature" cannot start')
    assert "no-such-runner" in found["missing"]
    assert "the patch does not apply" in found["stale"]
    assert 'protect = ["!conftest.py"]' in found["protected"]


def test_a_check_that_alternates_is_rejected(tmp_path):
    flag = tmp_path / "flag"  # the process sandbox lets a check keep state
    flips = check(f"grep -q kumquat result.txt && (rm {flag} || ! touch {flag})")
    tasks = {"a": {"files": SOLVED, "checks": [flips]}}
    experiment = make_experiment(tmp_path / "repo", tasks=tasks, sandbox={"kind": "process"})
    text = doclift("validate", experiment, "--jobs", 1, status=1).stdout
    assert 'check "feature" is flaky: it alternates with solutions/reference.patch' in text


def test_naive_must_do_the_task_and_miss_the_lesson(tmp_path):
    checks = [check("test -f result.txt"), check("grep -q kumquat result.txt", role="lesson")]
    naive = {
        "good": ("result.txt", "lemon"),
        "idle": ("other.txt", "lemon"),
        "wise": ("result.txt", "a kumquat"),
    }
    tasks = {
        name: {"checks": checks, "files": SOLVED | {"solutions/naive.patch": new_file(*made)}}
        for name, made in naive.items()
    }
    found = problems_by_task(make_experiment(tmp_path, tasks=tasks))
    assert found["good"] == ""
    assert 'solutions/naive.patch fails check "feature"' in found["idle"]
    assert "passes every lesson check" in found["wise"]


def test_answers_are_graded_as_the_last_message_or_the_answer_file(tmp_path):
    answer = {"checks": [{"name": "feature", "answer_matches": "app\\.py"}]}
    right = {"solutions/reference.md": "It is in app.py.\r\n".encode("utf-16")}
    tasks = {
        "message": answer | {"files": right},
        "file": {"answer_file": "A.md", "files": right, "checks": [check("grep -q app.py A.md")]},
        "patch": answer
        | {"answer_file": "A.md", "files": {"solutions/reference.patch": new_file("A.md", "app.py")}},
        "wrong": answer | {"files": {"solutions/reference.md": "No idea."}},
    }
    found = problems_by_task(make_experiment(tmp_path, tasks=tasks))
    assert [name for name, problem in found.items() if problem] == ["wrong"]


def test_a_reference_may_also_edit_a_file_that_an_arm_removes(tmp_path):
    edit = "--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1,2 +1,2 @@\n-# Rules\n+# House rules\n \n"
    tasks = {"a": {"files": {"solutions/reference.patch": edit + SOLVED["solutions/reference.patch"]}}}
    assert doclift_json("validate", make_experiment(tmp_path, tasks=tasks))["tasks"][0]["valid"]


def test_it_needs_no_agent_or_key_and_leaves_judges_undecided(tmp_path):
    judge = {
        "by": "claude",
        "question": "Is it right?",
        "labels": {"yes": "Right", "no": "Wrong"},
        "pass": ["yes"],
    }
    tasks = {
        "a": {"files": {"solutions/reference.md": "Yes."}, "checks": [{"name": "right", "judge": judge}]}
    }
    agents = {"claude": {"model": "claude-sonnet-4-5", "executable": "/no/such/claude"}}
    [task] = doclift_json("validate", make_experiment(tmp_path, tasks=tasks, agents=agents))["tasks"]
    assert task["valid"]
    assert task["warnings"] == ['check "right" is left undecided, since a judge costs money']


def test_plan_knows_until_the_task_changes(tmp_path):
    experiment = make_experiment(tmp_path, tasks={"a": {"files": SOLVED}})
    assert "validate" in doclift("plan", experiment).stdout
    doclift("validate", experiment)
    assert "validate" not in doclift("plan", experiment).stdout
    (experiment.parent / "tasks/a/solutions/reference.patch").write_text(new_file("result.txt", "lemon"))
    assert "validate" in doclift("plan", experiment).stdout


def test_identical_arms_and_unknown_tasks_are_bad_input(tmp_path):
    experiment = make_experiment(
        tmp_path, tasks={"alpha": {"files": SOLVED}}, arms={"without": {}, "with": {}}
    )
    assert "come out identical" in doclift("validate", experiment, status=2).stderr
    assert 'Did you mean "alpha"?' in doclift("validate", experiment, "--task", "alpah", status=2).stderr


def test_each_verdict_is_told_at_once_and_none_after_an_interruption(tmp_path):
    tasks = {"good": {"files": SOLVED}, "untouched": {"files": SOLVED, "checks": [check("true")]}}
    experiment = load_experiment(make_experiment(tmp_path, tasks=tasks))
    said = []
    with prepare(experiment, said.append) as prepared:
        validate_tasks(prepared, list(experiment.tasks.values()), jobs=1)
        prepared.host.cancelled.set()
        validate_tasks(prepared, [experiment.tasks["good"]], jobs=1)
    verdicts = [line for line in said if line.startswith("Checked")]
    assert verdicts == ["Checked good: valid", "Checked untouched: invalid"]
