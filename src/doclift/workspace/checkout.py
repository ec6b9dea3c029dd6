"""Building a base: checking a commit out and running setup on it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from doclift.cache import disk_usage
from doclift.errors import InputError
from doclift.files import decode, digest, remove_tree, write_atomically
from doclift.git import CommitTree, File, Repo, git, resolve
from doclift.git.globs import matching
from doclift.git.trees import folders_of, parents
from doclift.sandbox.base import Command, Finished, Owner, Sandbox
from doclift.sandbox.copies import fill_gaps
from doclift.workspace.base import Base
from doclift.workspace.instruction_sets import refuse_oversized
from doclift.workspace.layers import SNAPSHOT_TIME, hand_over, write_file
from doclift.workspace.objects import TreeEntry
from doclift.workspace.private import PrivatePaths
from doclift.workspace.repository import write_base_index, write_own_part, write_shared_pack
from doclift.workspace.tools import note_tools, tools_behind, tools_used

_SETUP_SECONDS = 3600
_SIZE_FILE = "size"
# `npm ci` prints its whole usage after the cause of a failure.
_NPM_USAGE = re.compile(r"^npm \S+\nnpm \S+ Clean install a project.*?for more info\n", re.M | re.S)


@dataclass(frozen=True)
class Recipe:
    """What a base is made from: a commit, then `setup`, then `build`.

    Commits can share one setup. With `setup_files` (globs, as in a .gitignore file), `setup` runs in a
    workspace that holds those files of the commit and no others. It runs once for each distinct content of
    them, and what it left in the workspace and in HOME is added to every commit that has the same content.
    Since it never sees any other file, no source of one commit can reach another, built or installed.

    So `setup` must work from manifests and lock files alone: `npm ci`, `uv sync --no-install-project`,
    `pip install -r requirements.txt`. List all that it reads: workspace members' manifests, .npmrc, patches.
    What needs the source goes in `build`, which runs once for each commit, after `setup`, with all files and
    the network: `pip install --no-deps -e .`, `npm run build`. Without `build` the shared files are
    hard links, which is fastest; with it they are copied, since it may change them.

    A failure of either raises `InputError`, with the key "setup" or "build". Tasks and experiments have the
    keys `setup_files` and `build`, and `PreparedExperiment.base` takes both.
    """

    repo: Repo
    commit: str
    private: PrivatePaths
    setup: str | None = None
    setup_env: Mapping[str, str] = field(default_factory=dict, repr=False)
    history: bool = False
    cancelled: Callable[[], bool] = lambda: False
    setup_files: tuple[str, ...] = ()
    build: str | None = None
    only: tuple[str, ...] | None = None  # the files to check out, in the recipe of a shared setup

    @property
    def runs_commands(self) -> bool:
        return bool(self.setup or self.build)

    @cached_property
    def tree(self) -> CommitTree:
        return CommitTree(self.repo, self.commit)

    @cached_property
    def paths(self) -> list[str]:
        """The files to check out."""
        if self.only is not None:
            return list(self.only)
        return self.private.public_paths(self.tree)

    def shared_part(self) -> "Recipe | None":
        """The recipe of the setup that this commit may share with others, if `setup_files` allows one."""
        if not (self.setup and self.setup_files):
            return None
        listed = set(matching(self.setup_files, self.paths))
        targets = {resolve(self.tree, path) for path in listed}
        only = tuple(path for path in self.paths if path in listed or path in targets)
        return replace(self, history=False, setup_files=(), build=None, only=only)

    def identity(self) -> str:
        """A digest of all that shapes the base, apart from the machine."""
        variables = sorted(self.setup_env) if self.runs_commands else []
        commands = repr((self.setup or None, self.setup_files, self.build or None, variables))
        if self.only is not None:
            files = [f"{self.tree.content_id(path)} {path}" for path in self.only]
            return digest("shared", commands, repr(files))
        return digest(self.commit, commands, repr(self.history), repr(self._hidden_places()))

    def _hidden_places(self) -> list[str]:
        """The experiment's places that make a difference to this base."""
        places = [place for place in self.private.places if ".doclift" not in place.split("/")]
        if self.history or not places:
            return places
        committed = folders_of(self.tree.paths).union(self.tree.paths)
        return [place for place in places if place in committed]


def build_base(folder: Path, recipe: Recipe, sandbox: Sandbox, shared: Base | None = None) -> None:
    """Fill a folder, with base.json last. `shared` was built from `recipe.shared_part()`."""
    base = Base(folder, sandbox.owner, {}, [], None, None, None)
    for made in (base.files, base.home):
        made.mkdir(parents=True)
    base = replace(base, tracked=_check_out(recipe, base.files))
    refuse_oversized(base, base.files)
    for made in (base.files, base.home):
        hand_over(made, sandbox.owner)
    if shared:
        if not (recipe.build or recipe.history):
            _note_size(folder, disk_usage(folder) + _size_of(shared))
        note_tools(folder, tools_used(shared.folder))
        base = _add_shared(base, shared, recipe)
    write_base_index(base)
    if recipe.setup and not shared:
        base = _run(base, "setup", recipe.setup, recipe, sandbox)
    if recipe.build:
        base = _run(base, "build", recipe.build, recipe, sandbox)
    if recipe.history:
        _pack_history(recipe, folder / "history")
        hand_over(folder / "history", sandbox.owner)
        base = replace(base, parent=recipe.commit)
    write_atomically(folder / "base.json", base.describe())


def _size_of(base: Base) -> int:
    """The bytes that a base takes up. It is measured once."""
    with suppress(OSError, ValueError):
        return int((base.folder / _SIZE_FILE).read_text())
    size = disk_usage(base.folder)
    _note_size(base.folder, size)
    return size


def _note_size(folder: Path, size: int) -> None:
    """Tell the cache a base's size, or it would walk the same dependencies again for each commit."""
    write_atomically(folder / _SIZE_FILE, str(size))


def build_empty(folder: Path, owner: Owner) -> None:
    """Fill a folder with a base that has no files."""
    base = Base(folder, owner, {}, [], None, None, None)
    base.files.mkdir(parents=True)
    hand_over(base.files, owner)
    write_atomically(folder / "base.json", base.describe())


def _check_out(recipe: Recipe, files: Path) -> dict[str, TreeEntry]:
    tree = recipe.tree
    if tree.missing_submodules:
        cause = f"submodule {tree.missing_submodules[0]} lacks the commit that {recipe.commit[:12]} needs"
        fix = "Run `git submodule update --init --recursive`, and fetch that commit in it."
        raise InputError(cause, fix, file=recipe.repo.root)
    tracked: dict[str, TreeEntry] = {}
    for path, file in tree.read_many(recipe.paths):
        if not tracked.keys().isdisjoint(parents(path)) or {"..", ".git"} & set(path.lower().split("/")):
            raise InputError(f"{recipe.commit[:12]} holds the unsafe path {path}", "Choose another base.")
        write_file(files / path, file)
        tracked[path] = TreeEntry.of(file)
    return tracked


def _add_shared(base: Base, shared: Base, recipe: Recipe) -> Base:
    """Add what a shared setup left. Its files replace only those of the commit that it was given."""
    shared_recipe = recipe.shared_part()
    assert shared_recipe
    for path in shared_recipe.paths:
        (base.files / path).unlink()
    # Without isolation setup saw the host's own paths, and `build` will see others.
    moved = {}
    if recipe.build and shared.built_at == str(shared.files.resolve()):
        moved[str(shared.files.resolve())] = str(base.files.resolve())
        moved[str(shared.home.resolve())] = str(base.home.resolve())
    fill_gaps(shared.files, base.files, base.owner, moved, link=not recipe.build)
    fill_gaps(shared.home, base.home, base.owner, moved, link=not recipe.build)
    return _as_left(replace(base, built_at=shared.built_at, home_built_at=shared.home_built_at))


def _run(base: Base, key: str, script: str, recipe: Recipe, sandbox: Sandbox) -> Base:
    """Run `setup` or `build` on the base's own folders."""
    # Build tools ask git for versions and file lists.
    write_shared_pack(base.files / ".git", base, ())
    write_own_part(base.files / ".git", base, {}, ())
    hand_over(base.files / ".git", sandbox.owner)
    argv = ["sh", "-ec", script]
    command = Command(argv, _SETUP_SECONDS, recipe.setup_env, should_stop=lambda _: recipe.cancelled())
    with sandbox.open_for_setup(base.files, base.home) as box:
        done = box.run(command)
        base = replace(base, built_at=box.workspace, home_built_at=box.home)
    remove_tree(base.files / ".git")
    if done.status != 0:
        raise _failure(key, script, done, recipe)
    note_tools(base.folder, tools_behind(box.programs_run, sandbox.setup_tools))
    base = _as_left(base)
    write_base_index(base)
    return base


def _failure(key: str, script: str, done: Finished, recipe: Recipe) -> InputError:
    printed = _NPM_USAGE.sub("", decode(done.stdout + done.stderr))
    output = "\n".join(printed.splitlines()[-25:])
    for value in filter(None, recipe.setup_env.values()):
        output = output.replace(value, "***")
    how = "timed out" if done.how == "timed-out" else f"failed with status {done.status}"
    fix = (
        "Fix the command. It runs in the sandbox as an ordinary user, "
        "with only `setup_env` of your variables."
    )
    if recipe.only is not None:
        fix += " It sees only `setup_files`: list what it lacks there, or move that step to `build`."
    return InputError(f"`{script}` {how} on {recipe.commit[:12]}:\n{output}", fix, key=key)


def _as_left(base: Base) -> Base:
    """Describe the base as setup left it, so that setup's changes are in no patch."""
    found = dict(_after_setup(base, "", folders_of(base.tracked)))
    tracked = {path: entry for path, entry in found.items() if entry}
    installed = sorted(found.keys() - tracked.keys())
    return replace(base, tracked=tracked, installed=installed)


def _after_setup(base: Base, prefix: str, folders: set[str]) -> Iterator[tuple[str, TreeEntry | None]]:
    """Each tracked file with its entry, and each added file or folder with `None`."""
    for found in list(os.scandir(base.files / prefix)):
        path = prefix + found.name
        is_folder = found.is_dir(follow_symlinks=False)
        if is_folder and path in folders:
            yield from _after_setup(base, path + "/", folders)
        elif is_folder:
            yield path + "/", None
        elif not (found.is_symlink() or found.is_file()):
            Path(found.path).unlink()
        elif path not in base.tracked:
            yield path, None
        elif _is_untouched(found, base.tracked[path]):
            yield path, base.tracked[path]
        else:
            yield path, TreeEntry.of(File.read(Path(found.path)))


def _is_untouched(found: os.DirEntry[str], entry: TreeEntry) -> bool:
    status = found.stat(follow_symlinks=False)
    return status.st_mtime == SNAPSHOT_TIME and status.st_mode == entry.mode


def _pack_history(recipe: Recipe, layer: Path) -> None:
    if found := recipe.repo.text(
        "log", "-1", "--full-history", "--format=%h", recipe.commit, "--", *recipe.private.pathspecs
    ):
        cause = f"commit {found} holds the experiment or its tasks, which the agent could read"
        raise InputError(cause, "Set `history = false`, or choose an earlier base.", key="history")
    packs = layer / ".git/objects/pack"
    packs.mkdir(parents=True)
    pack = recipe.repo.run(
        "pack-objects", "--quiet", "--revs", "--stdout", stdin=recipe.commit.encode() + b"\n"
    )
    (packs / "pack-history.pack").write_bytes(pack)
    git("index-pack", "pack-history.pack", cwd=packs, env={"GIT_DIR": os.devnull})
    shallow = recipe.repo.root / recipe.repo.text("rev-parse", "--git-path", "shallow")
    if shallow.exists():
        ancestors = set(recipe.repo.text("rev-list", recipe.commit).split())
        lines = [f"{id}\n" for id in shallow.read_text().split() if id in ancestors]
        (layer / ".git/shallow").write_text("".join(lines))
