"""The exit statuses and the JSON of every command, from real invocations.

These tests wrote the files in `pins`, with the first release that had their keys. No line ever changes.
"""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from release.pinning.additions import CASES
from release.pinning.command import doclift, doclift_json
from release.pinning.model import TABS
from release.pinning.pins import assert_pinned
from release.pinning.shop import (
    FEATURE,
    agent_table,
    chat_table,
    judged,
    make_shop,
    write_experiment,
    write_task,
)
from release.pinning.stored import unpack
from support.logs import ClaudeLog, save
from support.repos import commit, git, write

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
LESSONS = ".doclift/lessons.toml"
SECOND_RELEASE = [
    "review",
    "review-free",
    "rules",
    "rewrite",
    "triggers",
    "triggers-rewrite",
    "compare-harm",
    "compare-cost",
]


def key_lines(value, place):
    """Each path into some JSON, and its type unless it is null."""
    yield place
    if value is not None:
        yield f"{place}: {JSON_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_lines(inner, f"{place}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_lines(inner, f"{place}[]")


def pinned(name, *args, status=0):
    """Run a command with --json, and require its status and the keys in pins/json-NAME.txt."""
    document = doclift_json(*args, status=status)
    assert_pinned(f"json-{name}", key_lines(document, "$"))
    return document


@pytest.fixture
def shop(tmp_path, monkeypatch, model):
    root = make_shop(tmp_path / "shop")
    write_experiment(root, model.url)
    write_task(root, "a", tags=["small"])
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def stored(tmp_path, monkeypatch, model):
    """Unpacks a stored study, and enters its repository. Its finished run is then ../finished."""

    def enter(name):
        released = unpack(name, tmp_path, model.url)
        monkeypatch.chdir(tmp_path / "shop")
        return released

    return enter


def interrupt_next_call(model):
    """Press Ctrl-C once, while a call is under way."""

    def interrupt():
        model.refuses = lambda: False
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
        return False

    model.refuses = interrupt


BAD_COMMAND_LINES = [
    "inventory missing",
    "lint missing",
    "init missing",
    "mine missing.toml",
    "validate missing.toml",
    "doctor missing.toml",
    "plan missing.toml",
    "run missing.toml",
    "prune missing.toml --file AGENTS.md",
    "report missing",
    "show missing trial",
    "regrade missing --reason Why",
    "override missing a --exclude --reason Why",
    "agreement missing",
    "audit --experiment missing.toml",
    "lessons census --experiment missing.toml",
    "lessons delivery --experiment missing.toml",
    "draft --experiment missing.toml",
    "context search fees --repo missing",
    "context serve --repo missing",
    "export missing.toml --harbor out",
    "demo --sandbox missing",
    "clean --missing",
    "missing",
    "review missing.toml",
    "review missing.toml --free",
    "rules missing",
    "rules missing --write",
    "observe missing",
    "triggers missing.toml",
    "import missing",
    "runs missing",
    "report",
    "show",
]


@pytest.mark.parametrize("command", BAD_COMMAND_LINES)
def test_bad_input_is_status_2(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert doclift(*command.split(), status=2) == ""


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "prune --file AGENTS.md",
        "audit",
        "lessons census",
        f"lessons delivery {LESSONS}",
        f"draft {LESSONS}",
    ],
)
def test_a_paid_command_is_status_2_unasked_3_when_refused_and_130_when_interrupted(shop, model, command):
    words = command.split()
    name = words[words[0] == "lessons"]
    if name == "delivery":
        words += ["--source", "rules"]
    doclift(*words, status=2)
    assert model.calls == []
    model.refuses = lambda: True
    pinned(f"{name}-incomplete", *words, "--yes", "--jobs", 1, status=3)
    interrupt_next_call(model)
    doclift(*words, "--yes", "--jobs", 1, status=130)


def test_inventory_lint_and_init(shop):
    pinned("inventory", "inventory")
    doclift("lint", "--errors-only")
    commit(shop, {"CLAUDE.md": "@gone.md\n\nSee [the guide](docs/gone.md).\n"})
    pinned("inventory-imports", "inventory")
    pinned("lint", "lint", status=1)
    pinned("init", "init", "--out", shop.parent / "new")


def test_mine(shop):
    commit(
        shop, {"pay.py": "TRIES = 2\n", "test_pay.py": "import pay\nassert pay.TRIES == 2\n"}, "Fix the tries"
    )
    commits = ["--commit", "HEAD", "--commit", "HEAD~"]
    mined = pinned("mine", "mine", *commits, "--test", "python3 -S {tests}")
    assert (len(mined["tasks"]), len(mined["rejected"])) == (1, 1)


def test_validate(shop):
    pinned("validate", "validate")
    write_task(shop, "a", checks=[{"name": "feature", "run": "true"}])
    pinned("validate-invalid", "validate", status=1)


def test_doctor(shop, model):
    pinned("doctor", "doctor")
    write_experiment(shop, model.url, agents={"coder": agent_table(model.url) | {"command": ["missing"]}})
    pinned("doctor-error", "doctor", status=1)


def test_plan_run_and_clean(shop, model):
    checks = [FEATURE, {"name": "kept", "role": "regression", "run": "test -f pay.py"}]
    checks.append({"name": "rule", "role": "adherence", "run": "test -f result.txt"})
    write_task(shop, "a", tags=["small"], checks=checks)
    write_experiment(shop, model.url, budget_usd=100)
    pinned("plan", "plan")
    pinned("run", "run", "--yes")
    pinned("plan-with-costs", "plan")
    pinned("clean", "clean")


def test_run_against_a_revision(shop, model):
    write_experiment(shop, model.url, arms={"without": {}, "with": {"prompt_suffix": "Please."}})
    git(shop, "add", "-A")
    git(shop, "commit", "-q", "-m", "Add an experiment")
    pinned("run-unchanged", "run", "--against", "HEAD", "--yes")
    write(shop, {"AGENTS.md": "# Rules\n\n- Be kind to those who review your work.\n"})
    revisions = ["--against", "HEAD", "--config-from", "HEAD"]
    report = pinned("run-gate", "run", *revisions, "--yes", "--fail-on", "cost:0.5", status=1)
    options = json.loads(Path(report["run"], "plan.json").read_text())["options"]
    head = git(shop, "rev-parse", "HEAD")
    assert {"against": head, "config-from": head}.items() <= options.items()


def test_report_and_show(stored):
    released = stored("compare-stop-early")
    pinned("report", "report", "../finished", "--csv", "rows.csv", "--fail-on", "harms")
    pinned("report-gate", "report", "../finished", "--control", "with", "--fail-on", "harms", status=1)
    pinned("report-incomplete", "report", released["unfinished"], "--fail-on", "harms", status=3)
    pinned("report-since", "report", "../finished", "--since", released["unfinished"])
    pinned("report-scorecard", "report", "rows.csv", "--control", "without")
    pinned("show", "show", "../finished", "a--with--coder--1")


@pytest.mark.parametrize(
    "name", ["compare-judged", "prune", "audit", "census", "delivery", "draft", *SECOND_RELEASE]
)
def test_report_of_each_kind(stored, name):
    """test_stored_studies.py holds what each study's own command prints against the release's."""
    stored(name)
    pinned(f"report-{name}", "report", "../finished")


def test_a_draft_that_keeps_no_task_is_status_1(shop):
    write(shop, {LESSONS: f'format = 1\n[[lessons]]\nname = "tabs"\nlesson = "{TABS}"\n'})
    pinned("draft-none", "draft", LESSONS, "--yes", status=1)


def test_an_audit_without_a_mismatch_is_status_0(shop):
    pinned("audit-match", "audit", "docs/tries.md", "--yes")


def test_override_and_regrade(stored):
    stored("compare")
    reason = ["--reason", "The check was wrong."]
    pinned("override", "override", "../finished", "a--without", "--outcome", "pass", *reason)
    pinned("override-exclude", "override", "../finished", "b", "--exclude", *reason)
    prompt = "Do it, and think twice."
    write_task(Path(), "a", prompt=prompt, checks=[{"name": "feature", "run": "true"}])
    pinned("regrade-invalid", "regrade", "../finished", *reason, status=1)
    write_task(Path(), "a", prompt=prompt, checks=[{"name": "feature", "run": "test -f result.txt"}])
    pinned("regrade", "regrade", "../finished", *reason)


def test_a_regrade_that_is_stopped(stored, model):
    stored("compare-judged")
    write_task(Path(), "a", checks=[FEATURE, judged("kind")])
    write(Path(), {".doclift/tasks/a/solutions/reference.md": "kumquat\n"})
    command = ["regrade", "../finished", "--reason", "Another question.", "--yes", "--jobs", 1]
    model.refuses = lambda: True
    doclift(*command, status=3)
    interrupt_next_call(model)
    doclift(*command, status=130)


def test_agreement(stored, model):
    stored("compare-judged")
    pinned("agreement-write", "agreement", "../finished", "--write", "sheet.csv")
    rows = list(csv.DictReader(Path("sheet.csv").read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    Path("sheet.csv").write_text("id,label\n" + "".join(f"{row['id']},yes\n" for row in rows))
    pinned("agreement-read", "agreement", "../finished", "--read", "sheet.csv")

    write_experiment(Path(), model.url, judges={name: chat_table(model.url) for name in ("judge", "second")})
    command = ["agreement", "../finished", "--judge", "second", "--yes", "--jobs", 1]
    model.refuses = lambda: True
    doclift(*command, status=3)
    interrupt_next_call(model)
    doclift(*command, status=130)
    model.refuses = lambda: False
    pinned("agreement-judge", *command)
    pinned("report-agreement", "report", "../finished")


def test_export(stored):
    stored("compare-judged")
    pinned("export-atif", "export", "../finished", "--atif", "../atif")
    pinned("export-nothing", "export", "--harbor", "../none", status=1)
    write_task(Path(), "b")
    pinned("export-harbor", "export", "--harbor", "../harbor")


def test_context(shop):
    pinned("context-search", "context", "search", "How are fees rounded?", "--path", "pay.py")
    serve = [sys.executable, "-m", "doclift", "context", "serve"]
    assert subprocess.run(serve, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def test_demo():
    """A whole demo prints what `run` does."""
    pinned("demo-download", "demo", "--download-only")


def test_report_since_a_run_with_other_inputs(tmp_path):
    unpack("compare", tmp_path / "old")
    unpack("compare-judged", tmp_path / "new")
    report = pinned(
        "report-changes", "report", tmp_path / "new/finished", "--since", tmp_path / "old/finished"
    )
    assert report["since"]["changes"]


def test_inventory_of_files_that_are_set_apart_or_cut(shop):
    commit(shop, {"tests/fixtures/a/AGENTS.md": "- A fixture.\n", "AGENTS.md": "- Be kind.\n" * 4000})
    assert pinned("inventory-set-apart", "inventory")["set_apart"]


@pytest.mark.parametrize("name", ["review", "rules", "rewrite", "triggers"])
def test_a_later_study_is_status_2_unasked_3_when_refused_and_130_when_interrupted(stored, model, name):
    command = stored(name)["command"]
    doclift(*(word for word in command if word != "--yes"), status=2)
    assert model.calls == []
    model.refuses = lambda: True
    pinned(f"{name}-incomplete", *command, status=3)
    interrupt_next_call(model)
    doclift(*command, status=130)


@pytest.fixture
def logs(stored, tmp_path):
    """A repository with checked rules and a skill, and a conversation in which one rule was broken."""
    stored("review-free")
    commit(Path(), {".claude/skills/pay/SKILL.md": "---\nname: pay\ndescription: Pays.\n---\nPay.\n"})
    log = ClaudeLog(Path.cwd(), datetime.now(UTC)).call("Skill", {"skill": "pay"})
    save(tmp_path / "logs/one.jsonl", log.edit("result.txt", "kumquat").answer().records)
    write(tmp_path, {"logs/broken.jsonl": "{\n"})
    return tmp_path / "logs"


def test_rules_observe_and_a_free_review(logs):
    pinned("rules", "rules")
    observed = pinned("observe", "observe", "--logs", logs)
    assert [rule["broken"] for rule in observed["rules"]] == [0, 0, 1]
    assert pinned("review-free", "review", "--free", "--lean", "--logs", logs)["conversations"] == 1


def test_triggers_as_a_gate(stored):
    stored("triggers-rewrite")
    command = ["triggers", "--skill", "deploy", "--cases", CASES, "--yes"]
    assert pinned("triggers-gate", *command, "--fail-on", "missed:0.2", status=1)["gate"]
    doclift(*command, "--fail-on", "misused:0.9")


def test_import(shop):
    evals = [
        {"id": 1, "prompt": "Ship it.", "expected_output": "Shipped.", "timeout": 9},
        {"id": 2, "prompt": "Go."},
    ]
    write(shop, {"evals.json": json.dumps({"skill_name": "deploy", "evals": evals, "owner": "me"})})
    pinned("import", "import", "evals.json")
    pinned("import-nothing", "import", "evals.json", status=1)


def test_runs_and_the_list_of_trials(stored):
    released = stored("compare-cost")
    shutil.copytree("../finished", ".doclift/runs/finished")
    assert {run["state"] for run in pinned("runs", "runs")["runs"]} == {"finished", "unfinished"}
    pinned("show-trials", "show", "finished")
    pinned("show-rules", "show", released["unfinished"], "a--with--coder--1")
    pinned("plan-cost", "plan")


def test_a_live_doctor(shop, model):
    pinned("doctor-live", "doctor", "--live")
    assert len(model.calls) == 1
    model.refuses = lambda: True
    pinned("doctor-live-refused", "doctor", "--live", status=1)


def test_lint_with_a_baseline(shop):
    commit(shop, {"CLAUDE.md": "See [the guide](docs/gone.md).\n"})
    pinned("lint-write-baseline", "lint", "--write-baseline", "known.toml")
    pinned("lint-baseline", "lint", "--baseline", "known.toml")
    commit(shop, {"CLAUDE.md": "See [the guide](docs/gone.md).\n\n@gone.md\n"})
    pinned("lint-beyond-baseline", "lint", "--instructions-only", "--baseline", "known.toml", status=1)


def test_a_gate_on_a_harmed_task(stored):
    stored("compare-harm")
    report = pinned("report-task-harmed", "report", "../finished", "--fail-on", "task-harmed", status=1)
    assert report["comparisons"][0]["harmed_tasks"] == ["a"]


def test_the_verdicts_of_ratios_and_the_helped_tasks(shop, model):
    write_experiment(shop, model.url, repeats=6)
    [comparison] = pinned("run-helped-tasks", "run", "--yes")["comparisons"]
    assert (comparison["helped_tasks"], comparison["ratios"]["cost"]["verdict"]) == (["a"], "same")
