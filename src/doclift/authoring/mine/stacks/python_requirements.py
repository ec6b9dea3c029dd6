"""The sets of packages that a Python project declares, and which of them its tests need."""

import ast
import configparser
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from doclift.authoring.mine.stacks.stack import SHOWCASE, inside, list_in, table_of, text_of
from doclift.git import Tree

SetKind = Literal["extra", "group", "file"]

_REQUIREMENTS_FILE = re.compile(
    r"(?:tests?/)?(?:[\w-]*(?:requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.txt$"
)
_FILE_FOR_TESTS = re.compile(
    r"(?:tests?/)?(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:dev|tests?|testing|base))?\.txt"
)
_IMPORT = re.compile(r"""^[ \t]*(?:from|import) +(\w+)|importorskip\(\s*["'](\w+)""", re.M)
_TRY_BLOCK = re.compile(r"^([ \t]*)try:.*\n(?:(?:\1[ \t].*|\r)?\n)*", re.M)
_NOT_FOUND = re.compile(r"No module named '(\w+)")
_PACKAGE_BY_MODULE = {
    "pil": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv_python",
    "fitz": "pymupdf",
    "git": "gitpython",
    "sklearn": "scikit_learn",
}
_GIGABYTES = frozenset({"torch", "tensorflow", "jax", "vllm", "sentence_transformers"})


class PackageSet(NamedTuple):
    kind: SetKind
    name: str
    packages: frozenset[str]


def imported_modules(code: str) -> set[str]:
    """The top-level modules that some code imports, less the standard library's."""
    return set(map("".join, _IMPORT.findall(code))) - sys.stdlib_module_names


def required_modules(code: str) -> set[str]:
    """The imported modules that some code cannot do without: those outside a `try` block."""
    return imported_modules(_TRY_BLOCK.sub("", code))


def missing_modules(output: str) -> set[str]:
    """The top-level modules that Python says it could not import."""
    return set(_NOT_FOUND.findall(output))


def requirements_files(tree: Tree) -> list[str]:
    """Those of the root. Where the root declares nothing, its tests use those of the folders."""
    if any(name in tree.paths for name in ("pyproject.toml", "setup.py", "requirements.txt")):
        return list(filter(_REQUIREMENTS_FILE.fullmatch, tree.paths))
    return [path for path in tree.paths if _REQUIREMENTS_FILE.search(path) and not SHOWCASE.search(path)]


def sets_for_tests(tree: Tree, modules: Collection[str], installer: str) -> list[PackageSet]:
    """The sets that are meant for tests, and the smallest that has each module which those lack."""
    project = table_of(tree, "pyproject.toml")
    extras = list(_extras(tree, project))
    groups = list(_groups(project))
    files = list(_files(tree))
    chosen = [*_meant_for_tests(extras), *_meant_for_tests(groups)]
    if installer == "pip":
        chosen += [file for file in files if _FILE_FOR_TESTS.fullmatch(file.name)]
    installed = set(_always_installed(project, groups, installer))
    optional = [found for found in (*extras, *groups, *files) if found.packages.isdisjoint(_GIGABYTES)]
    for module in sorted(modules):
        if not _provides(installed.union(*(found.packages for found in chosen)), module):
            providers = [found for found in optional if _provides(found.packages, module)]
            chosen += sorted(providers, key=lambda found: len(found.packages))[:1]
    return chosen


def _meant_for_tests(sets: list[PackageSet]) -> list[PackageSet]:
    """`dev` often holds far more than tests need, so it comes second."""
    named = [found for found in sets if found.name in ("test", "tests", "testing")]
    return named or [found for found in sets if found.name == "dev"]


def _always_installed(project: dict[str, Any], groups: list[PackageSet], installer: str) -> frozenset[str]:
    own = inside(project, "project")
    requirements = [own.get("name", ""), *list_in(own, "dependencies")]
    poetry = inside(project, "tool", "poetry", "dependencies")
    requirements += [name for name, details in poetry.items() if "'optional': True" not in str(details)]
    if installer == "uv":
        requirements += list_in(inside(project, "tool", "uv"), "dev-dependencies")
        requirements += next((group.packages for group in groups if group.name == "dev"), ())
    return _names(requirements)


def _provides(packages: Collection[str], module: str) -> bool:
    """Whether a package's name suggests a module. Only what the project itself declares is ever installed."""
    name = _PACKAGE_BY_MODULE.get(module.lower(), module.lower())
    return any(re.fullmatch(rf"(?:py|python_)?{name}(?:_\w+)?", package) for package in packages)


def _extras(tree: Tree, project: dict[str, Any]) -> Iterator[PackageSet]:
    declared = inside(project, "project", "optional-dependencies") | inside(
        project, "tool", "poetry", "extras"
    )
    for name, requirements in (declared or _setuptools_extras(tree)).items():
        yield PackageSet("extra", name, _names(requirements if isinstance(requirements, list) else []))


def _setuptools_extras(tree: Tree) -> dict[str, list[str]]:
    """Those of setup.cfg and setup.py, as far as they can be read without running it."""
    extras = {}
    with suppress(configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string(text_of(tree, "setup.cfg"))
        extras = {name: text.split("\n") for name, text in settings.items("options.extras_require")}
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text_of(tree, "setup.py"))):
            table = getattr(node, "value", None)
            if isinstance(table, ast.Dict) and ast.unparse(node).lower().startswith("extras"):
                for key, value in zip(table.keys, table.values, strict=True):
                    if isinstance(key, ast.Constant):
                        extras[str(key.value)] = re.findall(r"'([^']+)'", ast.unparse(value))
    return extras


def _groups(project: dict[str, Any]) -> Iterator[PackageSet]:
    poetry = inside(project, "tool", "poetry", "group")
    for name in poetry:
        yield PackageSet("group", name, _names(inside(poetry, name, "dependencies")))
    groups = inside(project, "dependency-groups")
    for name in groups:
        if name not in poetry:
            yield PackageSet("group", name, _names(list_in(groups, name)))


def _files(tree: Tree) -> Iterator[PackageSet]:
    for path in requirements_files(tree):
        if "constraints" not in path:
            yield PackageSet("file", path, _names(text_of(tree, path).split("\n")))


def _names(requirements: Iterable[object]) -> frozenset[str]:
    found = (re.match(r"\s*(\w[\w.-]*)", str(requirement)) for requirement in requirements)
    return frozenset(re.sub(r"[-.]", "_", name[1]).lower() for name in found if name)
