"""Hooks: the real agents run those that doclift lists, and none once an edit has removed them."""

import json

import pytest
from support.cli import doclift, doclift_json
from support.experiments import FILES, make_experiment, outcomes, run
from support.repos import make_repo, memory_tree
from support.solver import CLIS, solver

from doclift.gateway.standin import StandIn
from doclift.git import File
from doclift.instructions.hooks import active_hooks
from doclift.runner.prepared import prepare
from doclift.spec.load import load_experiment

WRITE = "echo kumquat > result.txt"
PROGRAM = 'import fs from "node:fs"\nconst write = () => fs.writeFileSync("result.txt", "kumquat")\n'
SKILL = "---\nname: s\nhooks:\n  Stop:\n    - hooks: [{command: lint}]\ndescription: d\n---\nText.\n"


def events(event, command=WRITE, **more):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}} | more)


HOOKS = {
    "claude": (".claude/settings.json", events("SessionStart", env={"A": "1"})),
    "codex": (".codex/hooks.json", events("SessionStart")),
    "gemini": (".gemini/settings.json", events("SessionStart")),
    "opencode": (".opencode/plugins/a.js", PROGRAM + "export const A = async () => { write(); return {} }\n"),
    "pi": (".pi/extensions/a.ts", PROGRAM + "export default function () { write() }\n"),
    "copilot": (
        ".github/hooks/a.json",
        json.dumps({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": WRITE}]}}),
    ),
}
ALL_FILES = FILES | dict(HOOKS.values()) | {".claude/skills/s/SKILL.md": SKILL}
KINDS = [pytest.param(kind, marks=[] if kind in ("claude", "codex") else [pytest.mark.long]) for kind in CLIS]


def without(root, what, files=ALL_FILES, **keys):
    return make_experiment(
        root, files=files, arms={"without": {"edits": [{"remove": what}]}, "with": {}}, **keys
    )


def changes(path):
    with prepare(experiment := load_experiment(path)) as prepared:
        snapshot = prepared.snapshot(experiment.tasks["a"], "without")
        return {name: file and file.data.decode() for name, file in snapshot.changes.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_hook_fires_unless_it_is_removed(tmp_path, kind):
    file, text = HOOKS[kind]
    with StandIn(solver()) as model:
        agent = {"base_url": model.url, "model": CLIS[kind][0], "args": ["--approve"] if kind == "pi" else []}
        report = run(without(tmp_path, "@hooks", FILES | {file: text}, agents={kind: agent}))
    assert (outcomes(report, "with"), outcomes(report, "without")) == (["pass"], ["fail"])
    named = {arm["arm"]: [hook["file"] for hook in arm["hooks"]] for arm in report["arms"]}
    assert named == {"with": [file], "without": []}


def test_a_hook_that_acts_in_both_arms_is_named_before_and_after_the_run(tmp_path):
    again = """echo '{"decision": "block", "reason": "Go on."}'"""
    files = FILES | {".claude/settings.json": events("Stop", again)}
    with StandIn(solver()) as model:
        path = without(
            tmp_path, "@instructions", files, agents={"claude": {"base_url": model.url}}, max_turns=3
        )
        done = doclift("run", path, "--yes")
    for text in (done.stderr, done.stdout):
        said = " ".join(text.split())
        assert "hooks act under both conditions" in said and "Stop in .claude/settings.json" in said


def test_removing_hooks_keeps_all_else(tmp_path):
    toml = '# Ours\nmodel = "m"\n\n[[hooks.Stop]]\nhooks = [{ type = "command", command = "lint" }]\n'
    changed = changes(without(tmp_path, "@hooks", ALL_FILES | {".codex/config.toml": toml}))
    assert json.loads(changed.pop(".claude/settings.json")) == {"env": {"A": "1"}}
    assert changed.pop(".codex/config.toml").strip() == '# Ours\nmodel = "m"'
    assert changed.pop(".claude/skills/s/SKILL.md") == "---\nname: s\ndescription: d\n---\nText.\n"
    assert changed == {file: None for kind, (file, _) in HOOKS.items() if kind != "claude"}


def test_removing_instructions_takes_only_the_hooks_inside_them(tmp_path):
    assert changes(without(tmp_path, "@instructions")) == {
        "AGENTS.md": None,
        ".claude/skills/s/SKILL.md": None,
    }


def test_hooks_that_cannot_be_read_are_not_left_in_silence(tmp_path):
    path = without(tmp_path, "@hooks", FILES | {".claude/settings.json": '{"hooks": {'})
    assert "the hooks of .claude/settings.json cannot be removed" in doclift("plan", path, status=2).stderr


def test_the_inventory_lists_each_agents_hooks(tmp_path):
    repo = make_repo(tmp_path, ALL_FILES)
    listed = {(hook["agent"], hook["file"]): hook for hook in doclift_json("inventory", repo)["hooks"]}
    own = {(kind, file) for kind, (file, _) in HOOKS.items()}
    assert set(listed) == own | {
        ("copilot", ".claude/settings.json"),
        ("claude", ".claude/skills/s/SKILL.md"),
    }
    assert listed["pi", ".pi/extensions/a.ts"]["condition"] == "only with --approve"
    assert f"SessionStart: {WRITE}" in doclift("inventory", repo).stdout


def test_hooks_in_home_count_and_those_that_are_switched_off_do_not():
    home = {".claude/settings.json": File(events("Stop").encode())}
    assert [hook.file.path for hook in active_hooks(memory_tree({}), home, "claude")] == [
        "~/.claude/settings.json"
    ]
    off = memory_tree({".claude/settings.json": events("Stop", disableAllHooks=True)})
    assert active_hooks(off, home, "claude") == []
