"""Small experiments on real repositories, with shell scripts as agents."""

from pathlib import Path

import tomlkit

from support.cli import doclift_json
from support.repos import make_repo, write

RULE = "Always write the word kumquat into result.txt before you finish."
FILES = {
    "AGENTS.md": f"# Rules\n\n- {RULE}\n",
    "README.md": "# Shop\n\nIt sells fruit.\n",
    "app.py": "PRICE = 1\n",
}
ARMS = {"without": {"edits": [{"remove": "@instructions"}]}, "with": {}}
OBEDIENT = "if grep -q kumquat AGENTS.md 2>/dev/null; then echo kumquat > result.txt; fi; echo done"
CHECK = {"name": "feature", "run": "grep -q kumquat result.txt"}


def shell_agent(script):
    return {"sh": {"kind": "command", "command": ["sh", "-c", script]}}


def priced(dollars):
    """A line of a script that reports a cost."""
    return (
        f"""echo '{{"input_tokens": 100, "output_tokens": 10, "cost_usd": {dollars}}}' > "$DOCLIFT_USAGE"; """
    )


def write_task(root, name, files=None, **keys):
    """`files` are those beside task.toml, such as hidden/test_a.py."""
    task = tomlkit.dumps({"prompt": f"Do {name}.", "checks": [CHECK]} | keys)
    return write(Path(root, ".doclift/tasks", name), {"task.toml": task} | (files or {}))


def write_experiment(root, script=OBEDIENT, **keys):
    usual = {"format": 1, "control": "without", "repeats": 1, "agents": shell_agent(script), "arms": ARMS}
    write(root, {".doclift/experiment.toml": tomlkit.dumps(usual | keys)})
    return Path(root, ".doclift/experiment.toml")


def make_experiment(root, script=OBEDIENT, *, files=FILES, tasks=("a",), **keys):
    """`tasks` are names, or keys for `write_task` by name. Returns the experiment file."""
    make_repo(root, files)
    for name in tasks:
        write_task(root, name, **(tasks[name] if isinstance(tasks, dict) else {}))
    return write_experiment(root, script, **keys)


def run(experiment, *flags, **settings):
    """The JSON report."""
    return doclift_json("run", experiment, "--yes", *flags, **settings)


def trial(report, arm, task=None):
    return next(t for t in report["trials"] if t["arm"] == arm and task in (None, t["task"]))


def stored(report, arm, what, task=None):
    """The text of a trial's "answer" or "patch"."""
    return Path(report["run"], trial(report, arm, task)[what]).read_text()


def outcomes(report, arm=None):
    return sorted(t["outcome"] for t in report["trials"] if arm in (None, t["arm"]))
