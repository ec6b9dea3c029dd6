"""Node: npm, pnpm or Yarn, and workspaces."""

import posixpath
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from typing import Any

from doclift.authoring.mine.stacks.node_runners import Runner, runner_of
from doclift.authoring.mine.stacks.node_sharing import SHOWCASE, needs_of, shared_setup
from doclift.authoring.mine.stacks.stack import (
    Stack,
    Suite,
    by_package,
    in_folder,
    inside,
    table_of,
    text_of,
)
from doclift.git import Changes, Tree
from doclift.instructions.kinds import set_apart

_TEST = re.compile(
    r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?|(?:^|/)(?:__tests__|tests?|spec)/(?:.*/)?[^_./][^./]*)\.[cm]?[jt]sx?$"
)
_NAMED_TEST = re.compile(r"[._-](?:test|spec)\.[cm]?[jt]sx?$")
_SUPPORT = re.compile(r"(?:^|/)(?:helpers?|utils?|support|setup|mocks|bench\w*)[/.]")
_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_LOCKS = (*_NPM_LOCKS, "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
_PNPM_BY_LOCK = {"5": 7, "6": 8}
_NEWEST_PNPM_BEFORE_NODE_22 = 10


def detect(tree: Tree) -> Stack | None:
    runner = next(filter(None, (runner_of(tree, folder) for folder in _packages(tree))), None)
    if runner is None or "package.json" not in tree.paths:
        return None
    installer = _installer(tree)
    setup = [f"({in_folder(folder, _npm_install(tree, folder))})" for folder in _projects_apart(tree)]
    setup += {"npm": _npm, "pnpm": _pnpm, "yarn": _yarn}[installer](tree)
    manifests = {folder: _manifest(tree, folder) for folder in _packages(tree)}
    shared = shared_setup(tree, installer, setup, manifests)
    dating = (
        ("export npm_config_before={time}",) if installer == "npm" and not _has_npm_lock(tree, "") else ()
    )
    return Stack("node", installer, runner.name, "npm", setup, f"{installer} test", shared, dating)


def suites(tree: Tree, tests: list[str], changes: Changes) -> list[Suite]:
    groups: dict[tuple[str, Runner], list[str]] = {}
    for package, paths in by_package(tree, _runnable(tree, tests), "package.json").items():
        own = runner_of(tree, package)
        shared = runner_of(tree, "")
        # A package without a script of its own is tested from the root, with the root's settings.
        if own and (own.scripted or not shared):
            groups[package, own] = paths
        elif shared:
            groups.setdefault(("", shared), []).extend(posixpath.join(package, path) for path in paths)
    return [_suite(tree, folder, runner, paths) for (folder, runner), paths in groups.items()]


def _runnable(tree: Tree, tests: list[str]) -> list[str]:
    """Where a project names its tests `.test.js`, the other files beside them are helpers."""
    if any(map(_NAMED_TEST.search, tree.paths)):
        return list(filter(_NAMED_TEST.search, tests))
    return [path for path in tests if _TEST.search(path) and not _SUPPORT.search(path)]


def _suite(tree: Tree, folder: str, runner: Runner, paths: list[str]) -> Suite:
    is_berry = ".yarnrc.yml" in tree.paths
    packages = by_package(tree, (posixpath.join(folder, path) for path in paths), "package.json")
    to_build: list[str] = []
    for package in packages:
        to_build += [needed for needed in _to_build(tree, package, set()) if needed not in to_build]
    if runner.builds_first:
        to_build.append(folder)
    build = "yarn build" if is_berry else "npm run --silent build"
    steps = [f"({in_folder(needed, build)})" for needed in to_build]
    command = in_folder(folder, runner.command(folder, paths, is_berry=is_berry))
    after_build = None
    if folder not in to_build and "build" in inside(_manifest(tree, folder), "scripts"):
        after_build = " && ".join([*steps, f"({in_folder(folder, build)})", command])
    return Suite(" && ".join([*steps, command]), runner.helpers, after_build=after_build)


def _to_build(tree: Tree, package: str, seen: set[str]) -> Iterator[str]:
    """The siblings that are imported through their build output, each after those that it needs."""
    needs = needs_of(_manifest(tree, package))
    for folder in _packages(tree):
        sibling = _manifest(tree, folder)
        if str(sibling.get("name")) in needs and folder not in seen:
            seen.add(folder)
            yield from _to_build(tree, folder, seen)
            entries = re.findall(
                r"[\w./-]+\.[cm]?js\b", str([sibling.get(key) for key in ("main", "exports")])
            )
            missing = any(posixpath.normpath(f"./{folder}/{entry}") not in tree.paths for entry in entries)
            if missing and "build" in inside(sibling, "scripts"):
                yield folder


def _packages(tree: Tree) -> list[str]:
    manifests = (path for path in tree.paths if posixpath.basename(path) == "package.json")
    return sorted(posixpath.dirname(path) for path in manifests if not set_apart(path))


def _manifest(tree: Tree, folder: str) -> dict[str, Any]:
    return table_of(tree, posixpath.join(folder, "package.json"))


def _pinned(tree: Tree) -> tuple[str, str]:
    """The installer and its version, as `packageManager` gives them."""
    found = re.match(r"(npm|pnpm|yarn)@(\d[\d.]*\d)", str(_manifest(tree, "").get("packageManager")))
    return (found[1], found[2]) if found else ("", "")


def _installer(tree: Tree) -> str:
    marks = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}
    return _pinned(tree)[0] or next((name for mark, name in marks.items() if mark in tree.paths), "npm")


def _projects_apart(tree: Tree) -> list[str]:
    """The packages with tests and a lock file of their own, which the root does not install."""
    if "workspaces" in _manifest(tree, "") or "pnpm-workspace.yaml" in tree.paths:
        return []
    folders = []
    for folder in _packages(tree):
        is_locked = any(f"{folder}/{name}" in tree.paths for name in _LOCKS)
        if is_locked and not SHOWCASE.search(folder) and runner_of(tree, folder):
            folders.append(folder)
    return folders


def _has_npm_lock(tree: Tree, folder: str) -> bool:
    return any(posixpath.join(folder, name) in tree.paths for name in _NPM_LOCKS)


def _npm_install(tree: Tree, folder: str) -> str:
    if _has_npm_lock(tree, folder):
        return "npm ci --no-audit --no-fund"
    # The installer that locked a package apart accepts conflicts between peers, which npm refuses.
    return f"npm install{' --force' if folder else ''} --no-audit --no-fund"


def _npm(tree: Tree) -> Iterator[str]:
    yield _npm_install(tree, "")


def _pnpm(tree: Tree) -> Iterator[str]:
    lock = re.search(r"lockfileVersion: '?(\d+)", text_of(tree, "pnpm-lock.yaml"))
    major = int(_pinned(tree)[1].partition(".")[0] or _PNPM_BY_LOCK.get(lock[1] if lock else "", 10))
    if _node_major() < 22:
        major = min(major, _NEWEST_PNPM_BEFORE_NODE_22)
    # A later pnpm replaces itself with the pinned version, in a way that fails on many mirrors.
    version = _pinned(tree)[1] if major > _NEWEST_PNPM_BEFORE_NODE_22 else major
    yield f"npm install --global pnpm@{version}"
    if major == _NEWEST_PNPM_BEFORE_NODE_22:  # or it would fetch the pinned version, which may not run here
        yield "echo manage-package-manager-versions=false >> ~/.npmrc"
    yield "CI=true pnpm install --frozen-lockfile" if lock else "CI=true pnpm install"


def _yarn(tree: Tree) -> Iterator[str]:
    version = _pinned(tree)[1] or "1"
    # Yarn 1 hands over to a later Yarn that the repository holds.
    is_fetched = version.partition(".")[0] != "1" and "yarnPath" not in text_of(tree, ".yarnrc.yml")
    package = f"@yarnpkg/cli-dist@{version}" if is_fetched else "yarn@1"
    yield f"npm install --global {package}"
    yield "yarn install"


@cache
def _node_major() -> int:
    """Of this machine. Without Node, a current one is assumed."""
    try:
        printed = subprocess.run(["node", "--version"], capture_output=True, text=True, timeout=30).stdout
        return int(printed.lstrip("v").partition(".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return 24
