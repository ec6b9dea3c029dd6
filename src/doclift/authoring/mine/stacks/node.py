"""Node projects: where they are, how they are set up, and how their tests are run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from doclift.authoring.mine.stacks.node_installers import (
    LOCKS,
    forgiving_install,
    has_npm_lock,
    install_line,
    installer_lines,
    installer_of,
    npm_install,
)
from doclift.authoring.mine.stacks.node_packages import manifest_of, needs_of, packages_in, workspace_globs
from doclift.authoring.mine.stacks.node_runners import Runner, runner_imported_by, runner_of
from doclift.authoring.mine.stacks.node_sharing import shared_setup
from doclift.authoring.mine.stacks.stack import (
    SHOWCASE,
    Needs,
    Stack,
    Suite,
    by_package,
    in_folder,
    inside,
    is_member,
    text_of,
)
from doclift.git import Changes, EditedTree, Tree
from doclift.git.trees import parents

_TEST = re.compile(
    r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?|(?:^|/)(?:__tests__|tests?|spec)/(?:.*/)?[^_./][^./]*)\.[cm]?[jt]sx?$"
)
_NAMED_TEST = re.compile(r"[._-](?:test|spec)\.[cm]?[jt]sx?$")
_SUPPORT = re.compile(r"(?:^|/)(?:helpers?|utils?|support|setup|mocks|bench\w*)[/.]")


def detect(tree: Tree, needs: Needs) -> Stack | None:
    runners = list(filter(None, (runner_of(tree, folder) for folder in packages_in(tree))))
    if not runners or "package.json" not in tree.paths:
        return None
    installer = installer_of(tree)
    tools = list(installer_lines(tree, installer))
    if installer != "bun" and any(runner.name == "bun" for runner in runners):
        tools += installer_lines(tree, "bun")
    apart = [f"({in_folder(folder, npm_install(tree, folder))})" for folder in _projects_apart(tree)]
    setup = [*apart, *tools, install_line(tree, installer)]
    shared = shared_setup(tree, installer, tools, is_forgiving=needs.forgiving)
    quick = [*tools, *forgiving_install(installer)] if needs.forgiving else setup[len(apart) :]
    is_locked = installer != "npm" or (has_npm_lock(tree, "") and not needs.forgiving)
    dating = () if is_locked else ("export npm_config_before={time}",)
    usage = "bun run test" if installer == "bun" else f"{installer} test"
    return Stack("node", installer, runners[0].name, "npm", setup, usage, shared, dating, quick)


def project_of(tree: Tree, path: str) -> str:
    """The folder of the project whose installation covers a file."""
    packages = [folder for folder in parents(path) if f"{folder}/package.json" in tree.paths]
    for package in packages:
        for above in [*parents(package), ""]:
            if is_member(package, above, workspace_globs(tree, above)):
                return above
        has_runner = runner_of(tree, package) and needs_of(manifest_of(tree, package))
        if has_runner or _is_locked(tree, package) or workspace_globs(tree, package):
            return package
    return "" if "package.json" in tree.paths or not packages else packages[-1]


def suites(tree: Tree, tests: list[str], changes: Changes) -> list[Suite]:
    solved = EditedTree(tree, changes)
    groups: dict[tuple[str, str, Runner], list[str]] = {}
    for path in _runnable(tree, tests):
        imported = runner_imported_by(text_of(solved, path))
        project = project_of(tree, path)
        [package] = by_package(tree, [path], "package.json")
        own = runner_of(tree, package, imported)
        shared = runner_of(tree, project, imported)
        # A package without a script of its own is tested from its project's root, with the root's settings.
        if own and (own.scripted or not shared):
            groups.setdefault((project, package, own), []).append(path)
        elif shared:
            groups.setdefault((project, project, shared), []).append(path)
    found = []
    for (project, folder, runner), paths in groups.items():
        shared = runner_of(tree, project, runner.name) if folder != project else None
        from_root = _suite(tree, project, project, shared, paths) if shared else None
        found.append(replace(_suite(tree, project, folder, runner, paths), from_root=from_root))
    return found


def _runnable(tree: Tree, tests: list[str]) -> list[str]:
    """Where a project names its tests `.test.js`, the other files beside them are helpers."""
    if any(map(_NAMED_TEST.search, tree.paths)):
        return list(filter(_NAMED_TEST.search, tests))
    return [path for path in tests if _TEST.search(path) and not _SUPPORT.search(path)]


def _suite(tree: Tree, project: str, folder: str, runner: Runner, tests: list[str]) -> Suite:
    is_berry = posixpath.join(project, ".yarnrc.yml") in tree.paths
    to_build: list[str] = []
    for package in by_package(tree, tests, "package.json"):
        needed = _to_build(tree, package, {package})
        to_build += [sibling for sibling in needed if sibling not in to_build]
    build = "yarn build" if is_berry else "npm run --silent build"
    # A sibling's build often writes its output and then fails, on types or for want of the network.
    siblings = "".join(f"({in_folder(needed, build)}); " for needed in to_build)
    paths = [posixpath.relpath(path, folder or ".") for path in tests]
    command = in_folder(folder, runner.command(project, folder, paths, is_berry=is_berry))
    after_build = f"{siblings}({in_folder(folder, build)}) && {command}"
    if runner.builds_first:
        return Suite(after_build, runner.helpers)
    can_build = folder not in to_build and "build" in inside(manifest_of(tree, folder), "scripts")
    return Suite(siblings + command, runner.helpers, after_build=after_build if can_build else None)


def _to_build(tree: Tree, package: str, seen: set[str]) -> Iterator[str]:
    """The siblings that are imported through their build output, each after those that it needs."""
    needs = needs_of(manifest_of(tree, package))
    for folder in packages_in(tree):
        sibling = manifest_of(tree, folder)
        if str(sibling.get("name")) in needs and folder not in seen:
            seen.add(folder)
            yield from _to_build(tree, folder, seen)
            entries = re.findall(
                r"[\w./-]+\.[cm]?js\b", str([sibling.get(key) for key in ("main", "exports")])
            )
            missing = any(posixpath.normpath(f"./{folder}/{entry}") not in tree.paths for entry in entries)
            if missing and "build" in inside(sibling, "scripts"):
                yield folder


def _projects_apart(tree: Tree) -> list[str]:
    """The packages with tests and a lock file of their own, which the root does not install."""
    if "workspaces" in manifest_of(tree, "") or "pnpm-workspace.yaml" in tree.paths:
        return []
    locked = (folder for folder in packages_in(tree) if _is_locked(tree, folder))
    return [folder for folder in locked if not SHOWCASE.search(folder) and runner_of(tree, folder)]


def _is_locked(tree: Tree, folder: str) -> bool:
    """Whether a folder below the root has a lock file."""
    return any(f"{folder}/{name}" in tree.paths for name in LOCKS)
