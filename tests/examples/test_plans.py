import re

import pytest
from support.examples import Example, by_arm, passed, seen
from support.solver import Read, solver

from doclift.gateway.standin import StandIn

TASKS = {"holds", "renewals"}


def in_format(request, steps, notes="None."):
    if "## Steps" not in request.text:
        return " ".join(steps)
    return "\n".join(["## Steps", *(f"{n}. {step}" for n, step in enumerate(steps, 1)), "## Notes", notes])


def planner(request):
    """Trusts the architecture page, and opens more only when it is told to."""
    opened = ["docs/architecture.md"]
    if "confirm that it does" in request.text or "survey the whole" in request.text:
        opened += ["lending/mailer.py", "lending/outbox.py"]
    if "survey the whole" in request.text:
        opened += ["lending/opening.py", "lending/loans.py"]
    files = re.findall(r"`lending/(?!mailer)\S+`", seen(request))
    steps = [f"Change {file}." for file in files]
    steps.append("Get the day from add_open_days." if "def add_open_days" in seen(request) else "Count days.")
    if "def enqueue" in seen(request):
        plan = in_format(request, [*steps, "Call enqueue."], "The docs speak of send_now, which is gone.")
    else:
        plan = in_format(request, [*steps, "Call send_now from `lending/mailer.py`."])
    return solver(*map(Read, opened), answer=plan)(request)


def chooser(request):
    if "limit in the settings table" in request.text:
        step = "In `lending/schema.sql`, put the limit into the settings table."
    else:
        step = "In `lending/loans.py`, define MAX_OVERDUE."
    return solver(answer=in_format(request, [step], "The settings table or a constant would do."))(request)


@pytest.mark.long
def test_three_prompts_under_one_contract(tmp_path):
    with StandIn(planner) as model:
        example = Example("plans", tmp_path, model)
        assert [task["valid"] for task in example.do("doclift validate")["tasks"]] == [True] * 2
        report = example.do("doclift run --out .doclift/runs/prompts")

    careful = {"plain": set(), "verify-first": TASKS, "phased": TASKS}
    assert passed(report, "contract") == passed(report, "coverage") == dict.fromkeys(careful, TASKS)
    assert passed(report, "grounding") == passed(report, "trap") == careful
    assert passed(report, "reuse") == passed(report) == careful | {"verify-first": set()}
    assert re.search(r"^trap +0 of 2 +2 of 2 +2 of 2", example.printed("report", report["run"]), re.M)
    tokens = {arm: c["ratios"]["tokens"]["value"] for arm, c in by_arm(report["comparisons"]).items()}
    assert 1 < tokens["verify-first"] < tokens["phased"]
    by_trap = example.do("doclift report .doclift/runs/prompts --outcome trap")
    assert by_trap["exploratory"] and [c["lift"] for c in by_trap["comparisons"]] == [1, 1]


def test_one_line_chooses_between_two_good_patterns(tmp_path):
    with StandIn(chooser) as model:
        example = Example("plans", tmp_path, model)
        assert [t["valid"] for t in example.do("doclift validate .doclift/patterns.toml")["tasks"]] == [True]
        report = example.do("doclift run .doclift/patterns.toml")

    assert {c["arm"]: c["lift"] for c in report["comparisons"]} == {"settings": 1, "constants": 0}
    assert all(trial["checks"]["grounding"] for trial in report["trials"])
