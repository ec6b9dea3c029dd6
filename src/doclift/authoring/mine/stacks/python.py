"""Python: uv, Poetry or pip, and pytest, which also runs unittest's tests."""

import re
import shlex
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from doclift.authoring.mine.stacks.python_sharing import shared_setup
from doclift.authoring.mine.stacks.stack import Stack, Suite, inside, table_of, text_of
from doclift.git import Changes, Tree

_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
_REQUIREMENTS = re.compile(
    r"(?:tests?/)?(?:(?:dev|tests?)[-_])?requirements(?:[-_/](?:dev|tests?|testing|base))?\.txt"
)
# Or each run of the tests would compile the dependencies again, in a sandbox that is thrown away.
COMPILE = "export UV_COMPILE_BYTECODE=1"
_PIP_DATING = ("export UV_EXCLUDE_NEWER={time}",)
# In a file, since `uv run` would resolve again if the date were gone.
_UV_DATING = ("mkdir -p ~/.config/uv", """echo 'exclude-newer = "{time}"' > ~/.config/uv/uv.toml""")
_COMPILE_PYTEST = ".venv/bin/pytest --help > /dev/null 2>&1 || true"  # by loading it and its plugins
# Every test must get its own result, whatever the project's settings say about stopping early.
_PYTEST = "python3 -m pytest -q --maxfail=0 --continue-on-collection-errors --junitxml={junit}"
_MOST_SELECTED = 200


def detect(tree: Tree) -> Stack | None:
    project = table_of(tree, "pyproject.toml")
    requirements = list(filter(_REQUIREMENTS.fullmatch, tree.paths))
    if not any(map(_TEST.search, tree.paths)) and not ("project" in project or "setup.py" in tree.paths):
        return None
    quick = None
    dating: tuple[str, ...] = ()
    if "uv.lock" in tree.paths or inside(project, "tool", "uv"):
        installer = "uv"
        setup = list(_uv(project))
        quick = list(_quick_uv(project))
        if "uv.lock" not in tree.paths:
            dating = _UV_DATING
    elif "poetry.lock" in tree.paths or inside(project, "tool", "poetry"):
        installer = "poetry"
        setup = list(_poetry(project))
    else:
        installer = "pip"
        setup = list(_pip(tree, project, requirements))
        quick = list(_quick_pip(tree, project, requirements))
        dating = _PIP_DATING
    usage = "pytest" if installer == "pip" else f"{installer} run pytest"
    shared = shared_setup(tree, quick or setup, requirements)
    return Stack("python", installer, "pytest", "python3", setup, usage, shared, dating, quick)


def suites(tree: Tree, tests: list[str], changes: Changes) -> list[Suite]:
    own = list(filter(_TEST.search, tests))
    if not own:
        return []
    command = f"{_PYTEST} {shlex.join(own)}"
    return [Suite(command, rerun=partial(_rerun, command))]


def _rerun(command: str, only: list[str] | None) -> str:
    """Leaves out what only explains a failure, bytecode that would be thrown away, and unwanted tests."""
    command = command.replace("python3", "python3 -B", 1)
    command += " --assert=plain --tb=no"
    if only and len(only) <= _MOST_SELECTED:
        names = dict.fromkeys(test.partition("[")[0].rpartition("::")[2] for test in only)
        if all(name.isidentifier() for name in names):
            command += f" -k {shlex.quote(' or '.join(names))}"
    return command


def _for_tests(names: Iterable[str]) -> list[str]:
    """The extras or groups that tests need. `dev` often holds far more than that, so it comes second."""
    known = list(names)
    named = [name for name in known if name in ("test", "tests", "testing")]
    return named or [name for name in known if name == "dev"]


def _extras(project: dict[str, Any]) -> list[str]:
    declared = inside(project, "project", "optional-dependencies")
    return _for_tests(declared | inside(project, "tool", "poetry", "extras"))


def _flags(flag: str, names: Iterable[str]) -> str:
    return "".join(f" {flag} {name}" for name in names)


def _fetched(tool: str) -> str:
    """Instructions tell the agent to use the project's own tool, so it is there even if the host lacks it."""
    return f"command -v {tool} || {{ python3 -m venv ~/.local && ~/.local/bin/pip install -q {tool}; }}"


def _uv(project: dict[str, Any]) -> Iterator[str]:
    yield _fetched("uv")
    yield COMPILE
    yield _uv_sync(project)
    yield "test -x .venv/bin/pytest || uv pip install pytest"


def _quick_uv(project: dict[str, Any]) -> Iterator[str]:
    """Compiles only what tests load. The tools of the `dev` group are often far larger."""
    yield _fetched("uv")
    yield f"{_uv_sync(project)} --no-dev --compile-bytecode"
    yield f"{_uv_sync(project)} --no-cache"  # `uv run` needs only the build's tools from the cache
    yield "test -x .venv/bin/pytest || uv pip install pytest"
    yield _COMPILE_PYTEST


def _uv_sync(project: dict[str, Any]) -> str:
    groups = [name for name in _for_tests(inside(project, "dependency-groups")) if name != "dev"]
    members = " --all-packages" if inside(project, "tool", "uv", "workspace") else ""
    return f"uv sync{members}{_flags('--group', groups)}{_flags('--extra', _extras(project))}"


def _poetry(project: dict[str, Any]) -> Iterator[str]:
    groups = _for_tests(inside(project, "tool", "poetry", "group") | inside(project, "dependency-groups"))
    yield _fetched("poetry")
    yield "python3 -m venv .venv"  # Poetry takes one that it finds there
    yield f"poetry install{_flags('--with', groups)}{_flags('--extras', _extras(project))}"
    yield "test -x .venv/bin/pytest || .venv/bin/pip install pytest"


def _pip(tree: Tree, project: dict[str, Any], requirements: list[str]) -> Iterator[str]:
    yield "python3 -m venv .venv"
    if _for_tests(inside(project, "dependency-groups")):
        yield ".venv/bin/pip install -q 'pip>=25.1'"  # the first with --group
    yield f".venv/bin/pip install -q {_pip_arguments(tree, project, requirements, ['pytest'])}"


def _quick_pip(tree: Tree, project: dict[str, Any], requirements: list[str]) -> Iterator[str]:
    """uv takes a fraction of pip's time. The agent still finds pip."""
    yield _fetched("uv")
    yield "python3 -m venv --without-pip .venv"
    if needs := _pip_arguments(tree, project, requirements, []):
        yield f"uv pip install -q --no-cache --compile-bytecode {needs}"
    yield "uv pip install -q --no-cache pip pytest"
    yield _COMPILE_PYTEST


def _pip_arguments(tree: Tree, project: dict[str, Any], requirements: list[str], more: list[str]) -> str:
    wanted = _project_itself(tree, project)
    for path in requirements:
        wanted += ["-r", path]
    groups = _for_tests(inside(project, "dependency-groups"))
    return shlex.join([*wanted, *more]) + _flags("--group", groups)


def _project_itself(tree: Tree, project: dict[str, Any]) -> list[str]:
    """Editable, so that tests see the agent's edits. An application that is no package gets its needs."""
    old_style = text_of(tree, "setup.py") + text_of(tree, "setup.cfg")
    declared = re.findall(r"""(?m)^(\w+) *=|["'](\w+)["'] *:""", old_style.partition("extras_require")[2])
    extras = _extras(project) or _for_tests(dict.fromkeys(map("".join, declared)))
    has_sources = "project" in project and any(path.startswith("src/") for path in tree.paths)
    if "build-system" in project or "setup.py" in tree.paths or has_sources:
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    optional = inside(project, "project", "optional-dependencies")
    needs = list(inside(project, "project").get("dependencies", []))
    for name in extras:
        needs += optional.get(name, [])
    return [str(need) for need in needs]
