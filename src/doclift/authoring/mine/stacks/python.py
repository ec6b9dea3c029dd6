"""Python: uv, Poetry or pip, and pytest, which also runs unittest's tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any

from doclift.authoring.mine.stacks.python_requirements import PackageSet, SetKind, sets_for_tests
from doclift.authoring.mine.stacks.python_sharing import shared_setup
from doclift.authoring.mine.stacks.stack import (
    Needs,
    Stack,
    Suite,
    in_folder,
    inside,
    is_member,
    list_in,
    table_of,
    text_of,
)
from doclift.authoring.roles import role_by_name
from doclift.git import Changes, Tree
from doclift.git.trees import parents

_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
# Or each run of the tests would compile the dependencies again, in a sandbox that is thrown away.
COMPILE = "export UV_COMPILE_BYTECODE=1"
# If the pinned Python can be neither found nor downloaded, any will do that the project allows.
UNPIN = "uv venv -q || rm .python-version"
_PIP_DATING = ("export UV_EXCLUDE_NEWER={time}",)
# In a file, since `uv run` would resolve again if the date were gone.
_UV_DATING = ("mkdir -p ~/.config/uv", """echo 'exclude-newer = "{time}"' > ~/.config/uv/uv.toml""")
_COMPILE_PYTEST = ".venv/bin/pytest --help > /dev/null 2>&1 || true"  # by loading it and its plugins
# Every test must get its own result, whatever the project's settings say about stopping early.
_PYTEST = "python3 -m pytest -q --maxfail=0 --continue-on-collection-errors --junitxml={junit}"
_MOST_SELECTED = 200


def detect(tree: Tree, needs: Needs) -> Stack | None:
    project = table_of(tree, "pyproject.toml")
    if not any(map(_TEST.search, tree.paths)) and not ("project" in project or "setup.py" in tree.paths):
        return None
    installer = _installer(tree, project)
    sets = sets_for_tests(tree, needs.modules, installer)
    quick = None
    dating: tuple[str, ...] = ()
    if installer == "uv":
        setup = list(_uv(tree, project, sets))
        quick = list(_quick_uv(tree, project, sets))
        if needs.forgiving:
            quick[1:1] = _without_lock(project)
        if needs.forgiving or "uv.lock" not in tree.paths:
            dating = _UV_DATING
    elif installer == "poetry":
        setup = list(_poetry(sets))
    else:
        setup = list(_pip(tree, project, sets))
        quick = list(_quick_pip(tree, project, sets))
        if needs.forgiving and (files := _with_git_needs(tree, sets)):
            quick = [f"perl -ni -e 'print unless /git[+]/' {files}", *quick, f"git checkout -- {files}"]
        dating = _PIP_DATING
    usage = "pytest" if installer == "pip" else f"{installer} run pytest"
    shared = shared_setup(tree, quick or setup)
    return Stack("python", installer, "pytest", "python3", setup, usage, shared, dating, quick)


def project_of(tree: Tree, path: str) -> str:
    """The folder of the project whose installation covers a file."""
    package = _package_of(tree, path)
    for above in [*parents(package), ""] if package else []:
        workspace = inside(table_of(tree, posixpath.join(above, "pyproject.toml")), "tool", "uv", "workspace")
        excluded = [f"!{glob}" for glob in list_in(workspace, "exclude")]
        if is_member(package, above, [*list_in(workspace, "members"), *excluded]):
            return above
    return package


def _package_of(tree: Tree, path: str) -> str:
    """The nearest folder with a manifest. A requirements file counts only where the root has no manifest."""
    folders = [folder for folder in parents(path) if role_by_name(f"{folder}/") != "test"]
    for folder in folders:
        if _is_package(tree, folder):
            return folder
    if _is_package(tree, "") or "requirements.txt" in tree.paths:
        return ""
    return next((folder for folder in folders if f"{folder}/requirements.txt" in tree.paths), "")


def _is_package(tree: Tree, folder: str) -> bool:
    project = table_of(tree, posixpath.join(folder, "pyproject.toml"))
    if "project" in project or {"uv", "poetry"} & inside(project, "tool").keys():
        return True
    # Inside a package, setup.py is just a module of that name.
    names = [posixpath.join(folder, name) for name in ("setup.py", "__init__.py")]
    return [name in tree.paths for name in names] == [True, False]


def suites(tree: Tree, tests: list[str], changes: Changes) -> list[Suite]:
    by_folder: dict[str, list[str]] = {}
    for path in filter(_TEST.search, tests):
        by_folder.setdefault(_package_of(tree, path), []).append(path)
    return [_suite(folder, project_of(tree, paths[0]), paths) for folder, paths in by_folder.items()]


def _suite(folder: str, project: str, tests: list[str]) -> Suite:
    paths = shlex.join(posixpath.relpath(path, folder or ".") for path in tests)
    programs = posixpath.relpath(f"{project}/.venv/bin", folder or ".")
    variables = f'PATH="$PWD/{programs}:$PATH" ' if project else ""
    command = in_folder(folder, f"{variables}{_PYTEST} {paths}")
    from_root = _suite("", project, tests) if folder else None
    return Suite(command, rerun=partial(_rerun, command), from_root=from_root)


def _rerun(command: str, only: list[str] | None) -> str:
    """Leaves out what only explains a failure, bytecode that would be thrown away, and unwanted tests."""
    command = command.replace("python3 -m", "python3 -B -m", 1)
    command += " --assert=plain --tb=no"
    if only and len(only) <= _MOST_SELECTED:
        names = dict.fromkeys(test.partition("[")[0].rpartition("::")[2] for test in only)
        if all(name.isidentifier() for name in names):
            command += f" -k {shlex.quote(' or '.join(names))}"
    return command


def _installer(tree: Tree, project: dict[str, Any]) -> str:
    if "uv.lock" in tree.paths or inside(project, "tool", "uv"):
        return "uv"
    return "poetry" if "poetry.lock" in tree.paths or inside(project, "tool", "poetry") else "pip"


def _named(sets: list[PackageSet], kind: SetKind) -> list[str]:
    return [found.name for found in sets if found.kind == kind]


def _flags(flag: str, names: list[str]) -> str:
    return "".join(f" {flag} {shlex.quote(name)}" for name in names)


def _fetched(tool: str) -> str:
    """Instructions tell the agent to use the project's own tool, so it is there even if the host lacks it."""
    return f"command -v {tool} || {{ python3 -m venv ~/.local && ~/.local/bin/pip install -q {tool}; }}"


def _uv(tree: Tree, project: dict[str, Any], sets: list[PackageSet]) -> Iterator[str]:
    yield _fetched("uv")
    yield COMPILE
    if ".python-version" in tree.paths:
        yield UNPIN
    yield _uv_sync(project, sets)
    yield from _beyond_uv_lock(tree, project, sets)


def _quick_uv(tree: Tree, project: dict[str, Any], sets: list[PackageSet]) -> Iterator[str]:
    """Compiles only what tests load. The tools of the `dev` group are often far larger."""
    yield _fetched("uv")
    if ".python-version" in tree.paths:
        yield UNPIN
    yield f"{_uv_sync(project, sets)} --no-dev --compile-bytecode"
    yield f"{_uv_sync(project, sets)} --no-cache"  # `uv run` needs only the build's tools from the cache
    yield from _beyond_uv_lock(tree, project, sets)
    yield _COMPILE_PYTEST


def _without_lock(project: dict[str, Any]) -> Iterator[str]:
    """Lets uv choose versions anew, and drops the tools that come from git. `uv run` would miss them too."""
    yield "rm -f uv.lock"
    sources = inside(project, "tool", "uv", "sources")
    groups = inside(project, "dependency-groups")
    for group in groups:
        for requirement in map(str, list_in(groups, group)):
            name = re.split(r"[^\w.-]", requirement)[0]
            if name and ("git+" in requirement or "git" in inside(sources, name)):
                yield f"uv remove -q --frozen --group {shlex.quote(group)} {name}"


def _with_git_needs(tree: Tree, sets: list[PackageSet]) -> str:
    """The requirements files that take a package from git, as a command's arguments."""
    return shlex.join(path for path in _named(sets, "file") if "git+" in text_of(tree, path))


def _uv_sync(project: dict[str, Any], sets: list[PackageSet]) -> str:
    groups = [name for name in _named(sets, "group") if name != "dev"]
    members = " --all-packages" if inside(project, "tool", "uv", "workspace") else ""
    extras = _named(sets, "extra") if "project" in project else []
    return f"uv sync{members}{_flags('--group', groups)}{_flags('--extra', extras)}"


def _beyond_uv_lock(tree: Tree, project: dict[str, Any], sets: list[PackageSet]) -> Iterator[str]:
    """What `uv sync` leaves out. It knows nothing of a project that only setuptools' own files describe."""
    uses_setuptools = "setup.py" in tree.paths or "[metadata]" in text_of(tree, "setup.cfg")
    if uses_setuptools and "project" not in project:
        yield f"uv pip install -q {shlex.join(_editable(_named(sets, 'extra')))}"
    if files := _named(sets, "file"):
        yield f"uv pip install -q{_flags('-r', files)}"
    yield "test -x .venv/bin/pytest || uv pip install pytest"


def _poetry(sets: list[PackageSet]) -> Iterator[str]:
    yield _fetched("poetry")
    yield "python3 -m venv .venv"  # Poetry takes one that it finds there
    groups = _flags("--with", _named(sets, "group"))
    yield f"poetry install{groups}{_flags('--extras', _named(sets, 'extra'))}"
    if files := _named(sets, "file"):
        yield f".venv/bin/pip install -q{_flags('-r', files)}"
    yield "test -x .venv/bin/pytest || .venv/bin/pip install pytest"


def _pip(tree: Tree, project: dict[str, Any], sets: list[PackageSet]) -> Iterator[str]:
    yield "python3 -m venv .venv"
    if _named(sets, "group"):
        yield ".venv/bin/pip install -q 'pip>=25.1'"  # the first with --group
    yield f".venv/bin/pip install -q {_pip_arguments(tree, project, sets, ['pytest'])}"


def _quick_pip(tree: Tree, project: dict[str, Any], sets: list[PackageSet]) -> Iterator[str]:
    """uv takes a fraction of pip's time. The agent still finds pip."""
    yield _fetched("uv")
    if allowed := inside(project, "project").get("requires-python"):
        yield f"uv venv -q --no-project --python-preference system --python {shlex.quote(str(allowed))}"
    else:
        yield "python3 -m venv --without-pip .venv"
    if arguments := _pip_arguments(tree, project, sets, []):
        yield f"uv pip install -q --no-cache --compile-bytecode {arguments}"
    yield "uv pip install -q --no-cache pip pytest"
    yield _COMPILE_PYTEST


def _pip_arguments(tree: Tree, project: dict[str, Any], sets: list[PackageSet], more: list[str]) -> str:
    wanted = _project_itself(tree, project, _named(sets, "extra"))
    for path in _named(sets, "file"):
        wanted += ["-r", path]
    return shlex.join([*wanted, *more]) + _flags("--group", _named(sets, "group"))


def _project_itself(tree: Tree, project: dict[str, Any], extras: list[str]) -> list[str]:
    """Editable, so that tests see the agent's edits. An application that is no package gets its needs."""
    has_sources = "project" in project and any(path.startswith("src/") for path in tree.paths)
    if "build-system" in project or "setup.py" in tree.paths or has_sources:
        return _editable(extras)
    optional = inside(project, "project", "optional-dependencies")
    requirements = list(list_in(inside(project, "project"), "dependencies"))
    for name in extras:
        requirements += list_in(optional, name)
    return [str(requirement) for requirement in requirements]


def _editable(extras: list[str]) -> list[str]:
    return ["-e", f".[{','.join(extras)}]" if extras else "."]
