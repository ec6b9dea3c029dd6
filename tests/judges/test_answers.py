from support.experiments import make_experiment, run, stored, trial
from support.judges import KEYS, on
from support.solver import Read, Write, solver, when_told

from doclift.gateway.standin import StandIn

CHECKS = [
    {"name": "reuse", "answer_matches": r"^Reuse .*round_price"},
    {"name": "trap", "answer_avoids": "legacy_round"},
    {"name": "grounded", "paths_exist": True},
]


def test_a_plan_in_a_file_is_graded_on_facts_that_the_task_planted(tmp_path):
    task = {
        "answer_file": "PLAN.md",
        "checks": CHECKS,
        "edits": [{"write": "shop/money.py", "text": "def round_price(): ...\n"}],
    }
    good = Write("PLAN.md", "# Plan\nReuse `shop/money.py` for round_price.\nCreate `shop/tax.py`.\n")
    bad = Write("PLAN.md", "# Plan\nCall legacy_round from `shop/legacy.py`.\n")
    script = when_told("kumquat", solver(Read("shop/money.py"), good, answer="legacy_round"), solver(bad))
    with StandIn(script) as model:
        report = run(
            make_experiment(tmp_path, tasks={"a": task}, agents={"c": on(model, "claude")}), env=KEYS
        )
    assert any("def round_price" in part.text for request in model.requests for part in request.results)
    assert trial(report, "with")["checks"] == {"reuse": True, "trap": True, "grounded": True}
    assert trial(report, "without")["checks"] == {"reuse": False, "trap": False, "grounded": False}
    assert "def round_price" not in stored(report, "with", "patch")


def test_the_last_message_is_the_answer_unless_a_file_is_named(tmp_path):
    tasks = {"said": {"checks": CHECKS}, "unwritten": {"checks": CHECKS, "answer_file": "PLAN.md"}}
    report = run(make_experiment(tmp_path, "echo 'Reuse `app.py` for round_price.'", tasks=tasks))
    assert [trial(report, "with", task)["outcome"] for task in tasks] == ["pass", "fail"]
