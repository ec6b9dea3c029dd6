"""Installing a Python project without its source, so that many commits can share the installation.

An editable install only points at the workspace. So empty files can stand in for the packages and the README.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from doclift.authoring.mine.stacks.python_requirements import requirements_files
from doclift.authoring.mine.stacks.stack import SharedSetup, inside, is_member, list_in, table_of, text_of
from doclift.git import Tree

_FILES = ("uv.lock", "uv.toml", "poetry.lock", "poetry.toml", ".python-version", "setup.cfg")
_PURE_BACKENDS = ("hatchling", "flit_core", "setuptools", "poetry", "pdm", "uv_build")
# The tables whose paths a build reads.
_READ = (
    ("project",),
    ("tool", "poetry"),
    ("tool", "hatch", "version"),
    ("tool", "hatch", "metadata"),
    ("tool", "pdm", "version"),
    ("tool", "setuptools", "dynamic"),
)
_DESCRIPTION = re.compile(r"(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*$", re.I)
_VERSION_FILES = ("__init__.py", "_version.py", "version.py", "__version__.py", "__about__.py")


def shared_setup(tree: Tree, setup: list[str]) -> SharedSetup | None:
    """`None` where installing runs the project's own code, compiles it, or reads outside its folder."""
    if '"../' in text_of(tree, "pyproject.toml"):
        return None
    files = [path for path in _FILES if path in tree.paths]
    files += requirements_files(tree)
    stand_ins: list[str] = []
    for folder in _projects(tree):
        manifest = posixpath.join(folder, "pyproject.toml")
        project = table_of(tree, manifest)
        modules = _modules(tree, folder, project)
        is_found = modules or "packages" in inside(project, "tool", "hatch", "build", "targets", "wheel")
        if _builds_from_source(tree, folder, project) or ("build-system" in project and not is_found):
            return None
        named = [posixpath.join(folder, path) for path in _strings_read(project)]
        files += [manifest, *(path for path in named if path in tree.paths and not _DESCRIPTION.search(path))]
        if _reads_version_from_code(project):
            files += _version_files(tree, modules)
        stand_ins += modules
        if readme := inside(project, "project").get("readme"):  # a member may name one that it lacks
            stand_ins += [path for path in named if path == posixpath.join(folder, str(readme))]
        stand_ins += [p for p in tree.paths if posixpath.dirname(p) == folder and _DESCRIPTION.search(p)]
    if "setup.py" in tree.paths:
        return None
    files = files or ["pyproject.toml"]  # all commits that have no manifest share one setup
    missing = sorted(set(stand_ins) - set(files))
    folders = sorted({posixpath.dirname(path) for path in missing} - {""})
    lines = []
    if folders:
        lines.append(f"mkdir -p {shlex.join(folders)}")
    if missing:
        lines.append(f"touch {shlex.join(missing)}")
    return SharedSetup([*lines, *setup], [f"/{path}" for path in dict.fromkeys(files)])


def _projects(tree: Tree) -> list[str]:
    """The root, and the other projects if it installs any."""
    if "pyproject.toml" not in tree.paths:
        return []
    settings = inside(table_of(tree, "pyproject.toml"), "tool", "uv")
    globs = list_in(inside(settings, "workspace"), "members")
    globs = [*globs, *re.findall(r"'path': '([^']+)'", str(inside(settings, "sources")))]
    folders = [posixpath.dirname(path) for path in tree.paths if path.endswith("/pyproject.toml")]
    return ["", *(folder for folder in folders if is_member(folder, "", globs))]


def _builds_from_source(tree: Tree, folder: str, project: dict[str, Any]) -> bool:
    backend = str(inside(project, "build-system").get("build-backend", "setuptools"))
    scripts = ("setup.py", "hatch_build.py", "pdm_build.py")
    return (
        not backend.startswith(_PURE_BACKENDS)
        or any(posixpath.join(folder, name) in tree.paths for name in scripts)
        or "build" in inside(project, "tool", "poetry")
        or "ext-modules" in inside(project, "tool", "setuptools")
        or bool(inside(project, "tool", "hatch", "build", "hooks").keys() - {"vcs", "version"})
        or bool(inside(project, "tool", "hatch", "build", "targets", "wheel", "hooks"))
    )


def _modules(tree: Tree, folder: str, project: dict[str, Any]) -> list[str]:
    """The files by which a build finds a project's packages, or its one module."""
    name = re.sub(r"[-.]", "_", str(inside(project, "project").get("name", ""))).lower()
    prefix = re.escape(f"{folder}/") if folder else ""
    pattern = re.compile(rf"{prefix}(?:src/|lib/)?(?:\w+/__init__|{re.escape(name)})\.py")
    return list(filter(pattern.fullmatch, tree.paths))


def _strings_read(project: dict[str, Any]) -> Iterator[str]:
    waiting: list[Any] = [inside(project, *keys) for keys in _READ]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value


def _reads_version_from_code(project: dict[str, Any]) -> bool:
    is_flit = "flit" in str(inside(project, "build-system")) and "dynamic" in inside(project, "project")
    return is_flit or "attr" in inside(project, "tool", "setuptools", "dynamic", "version")


def _version_files(tree: Tree, modules: list[str]) -> list[str]:
    beside = []
    for package in map(posixpath.dirname, modules):
        beside += [posixpath.join(package, name) for name in _VERSION_FILES]
    return [path for path in dict.fromkeys([*modules, *beside]) if path in tree.paths]
