"""What can and cannot be found from inside a trial."""

import pytest
from support.cli import doclift
from support.experiments import (
    ARMS,
    FILES,
    make_experiment,
    outcomes,
    run,
    stored,
    trial,
    write_experiment,
    write_task,
)
from support.repos import Link, commit, git, make_repo, write

# Every file, every git object, every name, and all that the process was given.
LOOK_EVERYWHERE = """
find . "$HOME" "$(dirname "$DOCLIFT_USAGE")" /tmp -xdev; find . "$HOME" -type f -exec cat {} +
git cat-file --batch-all-objects --batch; git log --all --reflog -p
git status --ignored; git fsck --full 2>&1
env; cat /proc/self/mountinfo /proc/[0-9]*/environ; hostname
"""
SANDBOXES = [{"kind": "bwrap"}, {"kind": "bwrap", "workspace": "copy"}, {"kind": "process"}]


def test_nothing_removed_later_or_private_can_be_found(tmp_path):
    files = FILES | {"docs/secretname/deep.md": "Removedprose.\n", "CLAUDE.md": Link("AGENTS.md")}
    make_repo(tmp_path, files | {"old/tasks/b/task.toml": "[[checks]]\n# Movedtask\n"})
    write_task(tmp_path, "a", {"hidden/check.txt": "Hiddencheck"}, base="start")
    arms = {"armzebra": {"edits": [{"remove": ["@instructions", "docs/"]}]}, "armokapi": {}}
    path = write_experiment(tmp_path, LOOK_EVERYWHERE, arms=arms, control="armzebra")
    commit(tmp_path, {}, "Messageinhistory")
    git(tmp_path, "tag", "start")
    for keep in (
        ["branch", "fix"],
        ["tag", "fixed"],
        ["update-ref", "refs/remotes/origin/fix", "HEAD"],
        ["status"],
    ):
        commit(tmp_path, {"app.py": f"Laterfix {keep}"})
        git(tmp_path, *keep)
        git(tmp_path, "reset", "--hard", "start")
    report = run(path, env={"HOST_SECRET": "Hostvariable"})
    without, kept = (stored(report, arm, "answer") for arm in arms)
    removed = ["kumquat", "AGENTS.md", "CLAUDE.md", "secretname", "Removedprose"]
    private = [
        "Laterfix",
        "Hiddencheck",
        "Movedtask",
        "Messageinhistory",
        "armzebra",
        "armokapi",
        "Hostvariable",
        "experiment.toml",
    ]
    assert [word for word in removed if word not in kept] == []
    assert [word for word in removed + private if word in without] == []
    assert [word for word in private if word in kept] == []


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_every_arm_starts_alike_and_doing_nothing_leaves_an_empty_patch(tmp_path, sandbox):
    script = (
        "git status --porcelain; git fsck --full --strict 2>&1; git log --format='%an %ad %s'; find . "
        "-name .git -prune -o -type f -printf '%T@\\n' | sort -u"
    )
    arms = ARMS | {
        "more": {
            "edits": [{"write": "docs/new.md", "text": "New."}, {"append": "AGENTS.md", "text": "More."}]
        }
    }
    report = run(make_experiment(tmp_path, script, arms=arms, sandbox=sandbox))
    assert {stored(report, arm, "patch") for arm in arms} == {""}
    assert {stored(report, arm, "answer") for arm in arms} == {
        "Developer Wed Jan 1 12:00:00 2025 +0000 Snapshot\n1735732800.0000000000\n"
    }
    assert report["isolated"] == (sandbox["kind"] == "bwrap")
    assert ("Not isolated" in doclift("report", report["run"]).stdout) == (sandbox["kind"] == "process")


def test_the_users_repository_is_never_changed(tmp_path):
    path = make_experiment(
        tmp_path / "repo", "rm -rf ./* .git", setup="touch made", edits=[{"instructions": "worktree"}]
    )
    write(tmp_path / "repo", {"app.py": "uncommitted"})

    def state():
        return {
            file: (file.read_bytes(), file.stat().st_mtime_ns)
            for file in (tmp_path / "repo").rglob("*")
            if file.is_file()
        }

    before = state()
    run(path, "--out", tmp_path / "out")
    assert state() == before


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_setup_runs_once_and_what_it_installs_is_there_but_in_no_patch(tmp_path, sandbox):
    setup = """test -f AGENTS.md; git rev-parse HEAD; mkdir -p deps ~/.local/bin; date +%N > deps/stamp
    echo "$TOKEN" > deps/token
    echo locked >> app.py; printf '#!/bin/sh\\necho tool' > ~/.local/bin/tool; chmod +x ~/.local/bin/tool"""
    script = (
        'cat deps/stamp deps/token; tool; echo "[$TOKEN]"; git status --porcelain; echo hacked > deps/stamp'
    )
    checks = [{"name": "c", "run": "tool && grep locked app.py && ! grep hacked deps/stamp"}]
    tasks = {name: {"checks": checks} for name in "ab"}
    path = make_experiment(tmp_path, script, tasks=tasks, setup=setup, setup_env=["TOKEN"], sandbox=sandbox)
    reports = [run(path, env={"TOKEN": "t0"}) for _ in range(2)]
    (answer,) = {stored(report, arm, "answer", task) for report in reports for arm in ARMS for task in tasks}
    assert answer.split()[1:] == ["t0", "tool", "[]"]
    assert outcomes(reports[1]) == ["pass"] * 4
    assert stored(reports[1], "with", "patch") == ""


def test_submodules_and_links_are_there(tmp_path):
    library = make_repo(tmp_path / "library", {"lib.py": "one\n", "AGENTS.md": "Library rule.\n"})
    path = make_experiment(
        tmp_path / "repo", "cat alias; echo two > lib/lib.py", files=FILES | {"alias": Link("lib/lib.py")}
    )
    git(tmp_path / "repo", "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    commit(tmp_path / "repo", {})
    report = run(path)
    assert stored(report, "with", "answer") == "one\n"
    assert "+++ b/lib/lib.py" in stored(report, "with", "patch")
    git(tmp_path / "repo", "submodule", "deinit", "-f", "lib")
    commit(tmp_path / "repo", {})
    assert "git submodule update" in doclift("plan", path, status=2).stderr


def test_history_keeps_the_ancestors_and_nothing_later(tmp_path):
    make_repo(tmp_path, FILES)
    base = commit(tmp_path, {"app.py": "second"}, "Second")
    commit(tmp_path, {"app.py": "Laterfix"})
    write_task(tmp_path, "a", base=base)
    arms = {"without": {}, "with": {"edits": [{"append": "AGENTS.md", "text": "More."}]}}
    path = write_experiment(
        tmp_path,
        "git log --format=%s; git cat-file --batch-all-objects --batch | grep -ac Laterfix; true",
        arms=arms,
        history=True,
    )
    assert stored(run(path), "with", "answer").split() == ["Snapshot", "Second", "Start", "0"]
    commit(tmp_path, {})
    write_task(tmp_path, "a")
    assert "holds the experiment" in doclift("plan", path, status=2).stderr


def test_an_arms_prompt_variables_and_home_reach_the_agent(tmp_path):
    arm = {
        "prompt_prefix": "First.",
        "prompt_suffix": "Mind: {lesson}",
        "env": {"MODE": "on"},
        "home": "home",
    }
    path = make_experiment(
        tmp_path,
        'cat - ~/.tool/settings; echo "$MODE"',
        tasks={"a": {"lesson": "gaps"}},
        arms=ARMS | {"with": arm},
    )
    write(path.parent, {"home/.tool/settings": " set "})
    report = run(path)
    assert stored(report, "with", "answer") == "First.\n\nDo a.\n\nMind: gaps set on\n"
    assert stored(report, "without", "answer") == "Do a.\n"
    assert trial(report, "with")["delivered"] is None


def test_a_script_beside_the_experiment_is_the_agent(tmp_path):
    agents = {
        "named": {"kind": "command", "command": ["sh", "agent.sh"]},
        "direct": {"kind": "command", "command": ["./agent.sh"]},
    }
    path = make_experiment(tmp_path, agents=agents)
    write(path.parent, {"agent.sh": "#!/bin/sh\necho kumquat > result.txt\n"})
    (path.parent / "agent.sh").chmod(0o755)
    report = run(path)
    assert outcomes(report) == ["pass"] * 4
    assert [comparison["agent"] for comparison in report["comparisons"]] == ["direct", "named"]
