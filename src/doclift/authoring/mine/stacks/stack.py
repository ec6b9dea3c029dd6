"""What is known of a language's tools in one commit."""

import json
import posixpath
import shlex
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

from doclift.files import decode
from doclift.git import File, Tree
from doclift.git.trees import parents

HELPERS = ".checks"  # the folder of `hidden/` for what is not the project's own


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

    def built_first(self) -> "Suite":
        return replace(self, command=self.after_build or self.command, after_build=None)

    def cheap_command(self, only: list[str] | None = None) -> str:
        return self.rerun(only) if self.rerun else self.command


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
