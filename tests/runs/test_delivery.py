"""What reached the model, with the real Claude Code and a scripted model."""

import shutil
from pathlib import Path

from support.cli import doclift
from support.experiments import CHECK, make_experiment, outcomes, run, trial
from support.repos import write
from support.solver import Read, Shell, solver

from doclift.gateway.standin import StandIn

DECISION = "We decided against retries in the payment client, because the bank charges twice."
FILES = {
    "AGENTS.md": "Keep every function short and plain.\n",
    "docs/adr/0007-no-retries.md": f"# No retries\n\n{DECISION}\n",
    "pay.py": f"# {DECISION}\n",
}
CHECKS = [CHECK, {"name": "record", "reads": "docs/adr/*"}]
SOLVE = Shell("echo kumquat > result.txt")
STEPS = {
    "opens": [Read("docs/adr/0007-no-retries.md"), SOLVE],
    "cites": [Shell("true ADR-7")],
    "stumbles": [Read("pay.py")],
    "skips": [Shell("curl -s https://elsewhere.invalid/ || true")],
}


def claude(model, **keys):
    return {"claude": {"model": "claude-sonnet-4-5", "base_url": model.url, **keys}}


def test_never_read_differs_from_read_and_removed_text_is_a_leak(tmp_path):
    def script(request):
        return solver(*next((steps for task, steps in STEPS.items() if f"Do {task}." in request.text), []))(
            request
        )

    arms = {"without": {"edits": [{"remove": "@docs"}]}, "with": {}}
    tasks = {name: {"checks": CHECKS} for name in STEPS}
    with StandIn(script) as model:
        path = make_experiment(
            tmp_path,
            files=FILES,
            tasks=tasks,
            arms=arms,
            agents=claude(model),
            sandbox={"allow_hosts": ["allowed.invalid"]},
        )
        report = run(path)

    assert trial(report, "with", "opens")["delivered"] == ["AGENTS.md", "docs/adr/0007-no-retries.md"]
    assert (
        trial(report, "with", "skips")["delivered"]
        == trial(report, "without", "opens")["delivered"]
        == ["AGENTS.md"]
    )
    assert [trial(report, "with", task)["checks"]["record"] for task in ("opens", "cites", "skips")] == [
        True,
        True,
        False,
    ]
    assert not trial(report, "without", "opens")["checks"]["record"]
    assert [(t["task"], t["arm"], t["leaks"]) for t in report["trials"] if t["leaks"]] == [
        ("stumbles", "without", ["docs/adr/0007-no-retries.md:3"])
    ]
    funnel = report["arms"][1]["funnel"]
    assert (funnel["available"], funnel["at_start"], funnel["passed"]) == (4, 0, 1)
    assert 1 <= funnel["delivered"] <= 2  # the comment holds the record's whole text too
    text = doclift("report", report["run"]).stdout
    assert 'Text that "without" (claude) removed' in text
    assert "elsewhere.invalid" in text
    assert "calls Read" in doclift("show", report["run"], "opens--with--").stdout


def test_another_version_of_the_agent_pauses_the_run_until_the_planned_one_is_back(tmp_path):
    program, real = tmp_path / "bin/claude", Path(shutil.which("claude")).resolve()

    def install(version):
        script = f'#!/bin/sh\n[ "$1" = --version ] && exec echo {version}\nexec {real} "$@"\n'
        write(tmp_path, {"bin/claude": script})
        program.chmod(0o755)

    def script(request):
        if len(model.requests) == 1:
            install("2.1.999")  # it updates itself during the first trial
        return solver(answer="Done.")(request)

    install("2.1.358")
    with StandIn(script) as model:
        path = make_experiment(
            tmp_path / "repo",
            agents=claude(model, executable=str(program)),
            sandbox={"mounts": [str(real.parent)]},
        )
        paused = run(path, "--jobs", "1", status=3)
        assert [(t["outcome"], t["reason"]) for t in paused["trials"]] == [
            ("fail", None),
            ("blocked", "version-changed"),
        ]
        install("2.1.358")
        assert outcomes(run(path)) == ["fail", "fail"]


def test_text_that_was_never_opened_is_not_called_useless_whatever_a_third_arm_changes(tmp_path):
    arms = {
        "without": {},
        "page": {"edits": [{"write": "docs/new.md", "text": "A page that nobody opens."}]},
        "bare": {"edits": [{"remove": "@instructions"}]},
    }
    with StandIn(solver(answer="Done.")) as model:
        report = run(make_experiment(tmp_path, files=FILES, arms=arms, agents=claude(model)))
    page, bare = report["comparisons"]
    assert page["sentence"].startswith("The text never reached the model")
    assert "not-delivered" not in bare["flags"]
