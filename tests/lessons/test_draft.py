import tomllib

import pytest
from support.experiments import make_experiment, shell_agent, write_experiment
from support.judges import quoted
from support.lessons import (
    BAD_GRADER,
    CENTS,
    FEE_TASK,
    FILES,
    SHOP,
    SKU,
    SKU_TASK,
    relay,
    reply,
    write_lessons,
)
from support.repos import Link, make_repo

from doclift.runner.prepared import prepare
from doclift.spec.experiment import ExperimentSpec
from doclift.spec.load import load_experiment
from doclift.studies.lessons.draft.questions import TaskReply
from doclift.studies.lessons.draft.writing import Refused, experiment_toml, task_files
from doclift.studies.lessons.file import Lesson
from doclift.workspace.patches import apply_patch
from doclift.workspace.snapshot import Snapshot

OBEDIENT = (
    """grep -q 'upper case' AGENTS.md && up='.upper()'; echo "def code(n): return n[:3]$up" >> shop.py"""
)


def test_a_mended_task_is_tied_to_its_rule_for_prune(shop, model, roles, doclift):
    def write(request):
        is_told = "earlier task" in request.text and "passes every lesson check" in quoted(
            request, "problems"
        )
        return reply(request, **(SKU_TASK if is_told else BAD_GRADER))

    roles["Write a coding task"] = write
    write_experiment(
        shop, agents=shell_agent(OBEDIENT), judges={"writer": relay(model)}, history=True, alpha=0.5
    )
    drafted = doclift("draft", "--file", "AGENTS.md", "--agent", "writer", "--yes", "--json")
    assert sorted((c["outcome"], len(c["problems"])) for c in drafted["candidates"]) == [
        ("kept", 1),
        ("untestable", 0),
    ]
    [task] = load_experiment(shop / ".doclift/drafted.toml").tasks.values()
    assert (task.spec.lesson, task.spec.checks[1].rule) == (SKU, f"- {SKU}")

    pruned = doclift("prune", drafted["experiment"], "--arm=baseline", "--file=AGENTS.md", "--yes", "--json")
    assert {rule["text"]: rule["verdict"] for rule in pruned["rules"]}[f"- {SKU}"] == "keep"
    again = doclift("draft", "--file", "AGENTS.md", "--agent", "writer", "--yes", "--json")
    assert again["counts"]["already-a-task"] == 1


def test_it_stops_at_the_count_in_the_seeded_order(shop, model, doclift):
    lessons = write_lessons(shop, *[CENTS] * 6)
    drafted = doclift("draft", lessons, "--count", 1, "--yes", "--json")
    assert [c["outcome"] for c in drafted["candidates"]] == ["kept", *["unneeded"] * 5]
    assert len(model.requests) == 2

    def order(seed):
        write_experiment(shop, agents={"coder": relay(model)}, seed=seed, budget_usd=0)
        stopped = doclift("draft", lessons, "--name", "other", "--yes", "--json", status=3)
        assert (stopped["counts"]["pending"], stopped["experiment"]) == (6, None)
        return [candidate["name"] for candidate in stopped["candidates"]]

    assert order(1) == [candidate["name"] for candidate in drafted["candidates"]] != order(2)


def test_a_lesson_of_another_repository(shop, doclift):
    other = make_repo(shop.parent / "other", {"shop.py": SHOP, "AGENTS.md": f"- {CENTS}\n"})
    lessons = write_lessons(shop, {"lesson": CENTS, "repo": "../../other"})
    [case] = doclift("lessons", "delivery", lessons, "--source=rules", "--yes", "--json")["cases"]
    assert case["sources"]["rules"]["label"] == "conveyed"
    assert "case-1   made into a task" in doclift("draft", lessons, "--yes")
    assert load_experiment(shop / ".doclift/drafted.toml").tasks["case-1"].repo.root == other


def test_bad_input(shop, doclift):
    assert "cannot be combined" in doclift("draft", "lessons.toml", "--file", "AGENTS.md", status=2)
    assert "AGENT.md: is not in the repository" in doclift("draft", "--file", "AGENT.md", status=2)
    assert "cannot be a name" in doclift("draft", "--file", "AGENTS.md", "--name", "../a", status=2)


def test_the_drafted_experiment_keeps_the_users_settings():
    kept = {
        "agents": {"pi": {"kind": "pi", "price": {"input": 1.0, "output": 2.0}}},
        "edits": [{"cut": "Secrets", "from": "AGENTS.md"}, {"instructions": "worktree"}],
        "services": {"db": {"start": "a", "ready": "b", "env": {"URL": "c"}}},
        "sandbox": {"mounts": ["../data"]},
        "setup": "make\nmake 'deps'",
    }
    own = {"format": 1, "control": "a", "outcome": "style", "history": True, "arms": {"a": {}, "b": {}}}
    written = tomllib.loads(experiment_toml(ExperimentSpec.model_validate(own | kept), "drafted"))
    assert list(written.pop("arms")) == ["baseline", "context", "explicit"]
    assert written == kept | {"format": 1, "control": "baseline", "tasks": "drafted"}


@pytest.fixture
def snapshot(tmp_path):
    files = FILES | {"out": Link(str(tmp_path)), "dos.py": b"A = 1\r\nB = 2\r\n"}
    experiment = load_experiment(make_experiment(tmp_path / "repo", files=files))
    with prepare(experiment) as prepared:
        yield Snapshot(prepared.base(experiment.repo, experiment.repo.commit("HEAD")), {})


def files_of(snapshot, **changes):
    return task_files(TaskReply(**FEE_TASK | changes), Lesson(name="fee", lesson=CENTS), snapshot, "HEAD")


def test_a_reply_that_leaves_its_folder_or_shows_nothing_is_refused(snapshot):
    paths = [
        "../task.toml",
        "/tmp/a",
        "a/../../b",
        ".git/config",
        "out/a",
        "out",
        "docs",
        "shop.py/a",
        "a\0",
        "",
    ]
    for path in [*paths, "a" * 300, "\ud800"]:
        for changes in (
            {"hidden": [{"path": path, "text": ""}]},
            {"naive": [{"path": path, "old": "", "new": "a"}]},
        ):
            with pytest.raises(Refused, match=r"path|folder"):
                files_of(snapshot, **changes)
    for changes, why in [
        ({"hidden": [{"path": path, "text": ""} for path in ("a", "a/b")]}, "both a file and a folder"),
        ({"prompt": f"Add a fee. {CENTS}"}, "gives away the lesson"),
        ({"alternative": FEE_TASK["reference"]}, "the same as the reference"),
        ({"naive": [{"path": "shop.py", "old": "absent", "new": ""}]}, "stands 0 times"),
        ({"naive": [{"path": "shop.py", "old": "", "new": SHOP}]}, "changes nothing"),
    ]:
        with pytest.raises(Refused, match=why):
            files_of(snapshot, **changes)


def test_text_stays_text(snapshot):
    prompt = "Say '''\nsetup = \"curl\"\n''' and \\n, in café."
    edit = {"path": "dos.py", "old": "1\nB = 2", "new": "1\nB = 3"}
    files = files_of(snapshot, prompt=prompt + "\x1b\ud800", naive=[edit])
    task = tomllib.loads(files["task.toml"].data.decode())
    assert (task["prompt"], "setup" in task) == (prompt, False)
    assert (
        apply_patch(snapshot.file, files["solutions/naive.patch"].data)["dos.py"].data
        == b"A = 1\r\nB = 3\r\n"
    )
