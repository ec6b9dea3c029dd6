"""What is known of a language's tools in one commit."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.resources import files
from typing import Any

from doclift.files import decode
from doclift.git import File, Tree
from doclift.git.trees import parents

HELPERS = ".checks"  # the folder of `hidden/` for what is not the project's own
SHOWCASE = re.compile(r"(?:^|/)(?:docs?|website|www|site|examples?|demos?|playgrounds?|bench\w*)(?:/|$)")


@dataclass(frozen=True)
class Needs:
    """How a commit's setup differs from the usual one."""

    modules: frozenset[str] = frozenset()  # of Python, which its tests import
    forgiving: bool = False  # it does without what cannot be downloaded as the lock file says


USUAL_NEEDS = Needs()


@dataclass(frozen=True)
class SharedSetup:
    """A setup that needs only some files, and so serves every commit in which those are the same."""

    setup: list[str]
    files: list[str]  # globs
    skips_scripts: bool = False  # the project's own, which installing would run on its source


@dataclass(frozen=True)
class Stack:
    language: str
    installer: str
    runner: str
    program: str  # what setup needs on PATH
    setup: list[str]
    usage: str  # how a person runs the tests
    shared: SharedSetup | None = None
    dating: tuple[str, ...] = ()  # without a lock file: lines that keep out packages newer than {time}
    quick: list[str] | None = None  # installs the same as `setup`, by means that not every machine has
    folder: str = ""  # of a project that is not at the root

    def within(self, folder: str) -> "Stack":
        """The same stack for a project in a folder."""
        if not folder:
            return self

        def there(lines: list[str]) -> list[str]:
            return [f"(cd {shlex.quote(folder)}", *lines, ")"]

        shared = self.shared
        if shared:
            globs = [f"/{folder}{glob if glob[0] == '/' else f'/**/{glob}'}" for glob in shared.files]
            shared = replace(shared, setup=there(shared.setup), files=globs)
        return replace(
            self,
            setup=there(self.setup),
            usage=in_folder(folder, self.usage),
            shared=shared,
            quick=there(self.quick) if self.quick else None,
            folder=folder,
        )

    def tuned(self, time: str | None) -> "Stack":
        """The same stack with its quick setup, which installs the packages of `time` if one is given."""
        lines = [line.format(time=time) for line in self.dating] if time else []
        shared = self.shared
        if shared:
            shared = replace(shared, setup=[*lines, *shared.setup])
        return replace(self, setup=[*lines, *(self.quick or self.setup)], shared=shared)


@dataclass(frozen=True)
class Suite:
    """A command that runs some of a commit's tests, and writes their report to `{junit}`."""

    command: str
    helpers: dict[str, File] = field(default_factory=dict)
    language: str = ""  # empty for the user's own command
    # A cheaper command with the same verdicts. Given names, it may leave the other tests out.
    rerun: Callable[[list[str] | None], str] | None = None
    after_build: str | None = None  # the same command, for tests that turn out to need the project built
    from_root: "Suite | None" = None  # the same tests, in case they cannot run in their own package

    def built_first(self) -> "Suite":
        return replace(self, command=self.after_build or self.command, after_build=None)

    def cheap_command(self, only: list[str] | None = None) -> str:
        return self.rerun(only) if self.rerun else self.command


class Subtree:
    """A folder of a tree, as a tree of its own."""

    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._prefix = posixpath.join(folder, "")

    @cached_property
    def paths(self) -> Collection[str]:
        held = (path for path in self._tree.paths if path.startswith(self._prefix))
        return dict.fromkeys(path.removeprefix(self._prefix) for path in held)

    def read(self, path: str) -> File:
        return self._tree.read(self._prefix + path)

    def is_link(self, path: str) -> bool:
        return self._tree.is_link(self._prefix + path)


def helper(name: str) -> dict[str, File]:
    return {f"{HELPERS}/{name}": File(files(__package__).joinpath(name).read_bytes())}


def text_of(tree: Tree, path: str) -> str:
    return decode(tree.read(path).data) if path in tree.paths else ""


def table_of(tree: Tree, path: str) -> dict[str, Any]:
    """A TOML or JSON file. One that is missing or broken is empty: its own tools will say what is wrong."""
    text = text_of(tree, path)
    try:
        table = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except ValueError:
        return {}
    return table if isinstance(table, dict) else {}


def inside(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        found = table.get(key)
        table = found if isinstance(found, dict) else {}
    return table


def by_package(tree: Tree, paths: Iterable[str], manifest: str) -> dict[str, list[str]]:
    """Paths by the nearest folder that has a manifest, and relative to it."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        folder = next((above for above in parents(path) if f"{above}/{manifest}" in tree.paths), "")
        groups.setdefault(folder, []).append(posixpath.relpath(path, folder or "."))
    return groups


def is_member(folder: str, workspace: str, globs: Iterable[object]) -> bool:
    """Whether a workspace lists a folder. A glob that starts with `!` takes folders out."""
    relative = posixpath.relpath(folder, workspace or ".")
    is_listed = False
    for glob in map(str, globs):
        pattern = re.escape(posixpath.normpath(glob.removeprefix("!")))
        pattern = pattern.replace(r"\*\*/", "(?:.+/)?").replace(r"/\*\*", "(?:/.+)?")
        if re.fullmatch(pattern.replace(r"\*\*", ".+").replace(r"\*", "[^/]*"), relative):
            if glob.startswith("!"):
                return False
            is_listed = True
    return is_listed


def list_in(table: dict[str, Any], key: str) -> list[Any]:
    found = table.get(key)
    return found if isinstance(found, list) else []


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def from_folder(folder: str, path: str) -> str:
    """A path from the root, as a command in that folder spells it."""
    if not folder:
        return f"./{path}"
    return "../" * (folder.count("/") + 1) + path


def converted(folder: str) -> str:
    """The end of a command whose runner writes no JUnit report. It needs `helper("junit.awk")`."""
    return f"2>&1 | awk -v report={{junit}} -f {from_folder(folder, f'{HELPERS}/junit.awk')}"
