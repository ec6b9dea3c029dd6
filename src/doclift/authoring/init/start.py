"""Looking at a repository and this machine, and deciding what `init` writes."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from doclift.agents import default_model, npm_package
from doclift.authoring.init.arms import DRAFT, choose_agent, installed_agents, old_and_new, with_and_without
from doclift.authoring.init.brief import Brief, make_brief
from doclift.authoring.init.experiment import experiment_text
from doclift.authoring.mine.history import is_shallow
from doclift.authoring.mine.mining import DEEPEN
from doclift.authoring.mine.stacks import Stack, detect_stacks, setup_script
from doclift.errors import InputError
from doclift.files import write_atomically
from doclift.git import CommitTree, Repo
from doclift.git.repo import is_url
from doclift.instructions import AGENTS
from doclift.instructions.checkout import open_checkout
from doclift.sandbox import dockerfile_text

EXPERIMENT = "experiment.toml"


@dataclass(frozen=True)
class InitResult:
    folder: Path
    agent: str
    model: str
    stacks: list[Stack]
    notes: list[str]
    files: dict[str, str]  # by name in the folder
    brief: Brief


def plan_start(where: str, *, against: str | None = None, out: Path | None = None) -> InitResult:
    """Decides what `init` writes for a path or a URL. It writes nothing itself."""
    checkout = open_checkout(where)
    repo = _with_a_commit(checkout.repo, where)
    folder = out or (Path() if is_url(where) else repo.root) / ".doclift"
    if os.path.lexists(folder / EXPERIMENT):
        fix = "Nothing was written. Go on with it, or write another with `--out FOLDER`."
        raise InputError("exists already", fix, file=folder / EXPERIMENT)
    # Tasks start from commits, so it is the committed tools that count.
    stacks = detect_stacks(CommitTree(repo, "HEAD"))
    installed = installed_agents()
    container = _needs_container()
    agent = choose_agent(checkout.tree, installed or AGENTS)
    if against:
        arms = old_and_new(repo, checkout.tree, agent, against)
    else:
        arms = with_and_without(checkout.tree, agent, stacks)
    others = [name for name in installed if name != agent]
    source = _source(where, repo, folder)
    experiment = experiment_text(source, setup_script(stacks), agent, others, arms.arms, container=container)
    files = {EXPERIMENT: experiment, ".gitignore": "runs/\n"}
    if arms.draft:
        files[DRAFT] = arms.draft
    if container:
        files["Dockerfile"] = _dockerfile([agent, *others], stacks)
    notes = [*arms.notes, *_project_notes(repo, stacks), *_machine_notes(agent, stacks, container=container)]
    name = source if source and is_url(source) else repo.root.name
    brief = make_brief(name, repo, checkout, [arm.name for arm in arms.arms])
    return InitResult(folder, agent, default_model(agent), stacks, notes, files, brief)


def find_or_start(where: str, say: Callable[[str], None]) -> Path:
    """The experiment of a path or a URL. Where there is none, it writes one as `init` does."""
    root = Path() if is_url(where) else open_checkout(where).tree.root
    path = root / ".doclift" / EXPERIMENT
    if not os.path.lexists(path):
        start = plan_start(where)
        write_new(start.folder, start.files)
        say(f"Wrote {path}, for {start.agent} with {start.model}. Edit it to use another agent or model.")
        for note in start.notes:
            say(note)
    return path


def write_new(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Writes the files that do not exist yet, and returns their names."""
    new = [name for name in files if not os.path.lexists(folder / name)]
    # The experiment comes last, as the sign of a finished job.
    for name in sorted(new, key=lambda name: name == EXPERIMENT):
        write_atomically(folder / name, files[name])
    return new


def _with_a_commit(repo: Repo | None, where: str) -> Repo:
    if repo is None or not repo.text("rev-list", "--max-count=1", "--all"):
        cause = "has no commit" if repo else "is not in a git repository"
        raise InputError(cause, "Tasks start from commits: run `git init` there and commit.", file=where)
    return repo


def _source(where: str, repo: Repo, folder: Path) -> str | None:
    """The experiment's `repo`, if it needs one. A password in a URL is not written down."""
    if is_url(where):
        return re.sub(r"^(https?://)[^/@]+@", r"\1", where)
    place = folder.resolve()
    return None if place.is_relative_to(repo.root) else os.path.relpath(repo.root, place)


def _needs_container() -> bool:
    has_engine = any(map(shutil.which, ("docker", "podman")))
    return sys.platform != "linux" or (has_engine and not shutil.which("bwrap"))


def _dockerfile(agents: list[str], stacks: list[Stack]) -> str:
    packages = (package.rpartition("@") for package in map(npm_package, agents) if package)
    return dockerfile_text(
        {name: version for name, _, version in packages}, [stack.language for stack in stacks]
    )


def _project_notes(repo: Repo, stacks: list[Stack]) -> Iterator[str]:
    if not stacks:
        yield (
            "No Python, Node, Go or Rust tests were found. Set `setup` in the experiment, "
            "and give `doclift mine` a command with --test."
        )
    if is_shallow(repo):
        yield f"This is a shallow clone, so few commits can become tasks. {DEEPEN}"


def _machine_notes(agent: str, stacks: list[Stack], *, container: bool) -> Iterator[str]:
    if container:
        if not any(map(shutil.which, ("docker", "podman"))):
            yield "The sandbox needs Docker or Podman, and neither is installed."
        return
    if not shutil.which(agent):
        yield f"No agent is installed. Before `doclift plan`, run `npm install -g {npm_package(agent)}`."
    if not shutil.which("bwrap"):
        yield "The sandbox needs bubblewrap: install it, as with `sudo apt install bubblewrap`."
    for stack in stacks:
        if not shutil.which(stack.program):
            yield f"Setup needs `{stack.program}`, which is not on PATH."
