"""How a commit of a Python, Node, Go or Rust project is set up, and how its tests are run."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from doclift.authoring.mine.stacks import go, node, python, rust
from doclift.authoring.mine.stacks.stack import SHOWCASE, USUAL_NEEDS, Needs, Stack, Subtree, Suite
from doclift.authoring.roles import is_named_test, role_by_name
from doclift.git import Changes, Tree
from doclift.instructions.kinds import set_apart
from doclift.spec.setup import SetupSteps

__all__ = [
    "Needs",
    "Stack",
    "Suite",
    "detect_stacks",
    "find_suites",
    "setup_script",
    "shared_steps",
    "stacks_for",
]

_LANGUAGES = {"python": python, "node": node, "go": go, "rust": rust}
# The languages whose projects are found in any folder.
_ENDINGS = {
    "python": (".py", ".pyi"),
    "node": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"),
}
_ROOT_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod", "Cargo.toml")


def detect_stacks(tree: Tree) -> list[Stack]:
    """The projects at the root. If the root is none, each language's project that has the most tests."""
    has_root = any(name in tree.paths for name in _ROOT_MANIFESTS)
    detected = [
        _detect(tree, language, "" if has_root else _main_project(tree, language), USUAL_NEEDS)
        for language in _LANGUAGES
    ]
    return [stack for stack in detected if stack]


def stacks_for(tree: Tree, changed: Collection[str], needs: Needs = USUAL_NEEDS) -> list[Stack]:
    """The projects that a commit's tests need. Each other one is often a large download."""
    detected = []
    for language, endings in _ENDINGS.items():
        touched = [path for path in changed if path.endswith(endings)]
        tests = [path for path in touched if role_by_name(path) == "test"]
        folders = {_LANGUAGES[language].project_of(tree, path) for path in tests}
        if touched and not tests:
            folders = {""}
        detected += [_detect(tree, language, folder, needs) for folder in sorted(folders)]
    if not any(detected):
        return detect_stacks(tree)
    return [stack for stack in (*detected, go.detect(tree), rust.detect(tree)) if stack]


def _detect(tree: Tree, language: str, folder: str, needs: Needs) -> Stack | None:
    module = _LANGUAGES[language]
    if language not in _ENDINGS:
        stack: Stack | None = module.detect(tree)
        return stack
    stack = module.detect(Subtree(tree, folder) if folder else tree, needs)
    return stack.within(folder) if stack else None


def _main_project(tree: Tree, language: str) -> str:
    """The folder of the project that has the most tests."""
    tests = (path for path in tree.paths if path.endswith(_ENDINGS.get(language, ())) and is_named_test(path))
    own = (path for path in tests if not set_apart(path) and not SHOWCASE.search(posixpath.dirname(path)))
    counts = Counter(_LANGUAGES[language].project_of(tree, path) for path in own)
    return max(counts, key=counts.__getitem__, default="")


def setup_script(stacks: Iterable[Stack]) -> str:
    return "".join("\n".join(stack.setup) + "\n" for stack in stacks)


def shared_steps(stacks: list[Stack]) -> SetupSteps | None:
    """A setup that commits can share. Stacks that need the source are set up by `build`."""
    setup = ""
    files: list[str] = []
    for stack in stacks:
        if stack.shared:
            setup += "\n".join(stack.shared.setup) + "\n"
            files += stack.shared.files
    if not setup:
        return None
    build = setup_script(stack for stack in stacks if not stack.shared)
    return SetupSteps(setup, tuple(files), build or None)


def find_suites(parent: Tree, tests: list[str], changes: Changes) -> list[Suite]:
    """The commands that run a commit's test files. `changes` are all that it makes to its parent."""
    suites = []
    for name, language in _LANGUAGES.items():
        suites += [replace(suite, language=name) for suite in language.suites(parent, tests, changes)]
    return suites
