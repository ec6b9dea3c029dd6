"""How a commit of a Python, Node, Go or Rust project is set up, and how its tests are run."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from doclift.authoring.mine.stacks import go, node, python, rust
from doclift.authoring.mine.stacks.stack import Stack, Suite
from doclift.git import Changes, Tree
from doclift.spec.setup import SetupSteps

__all__ = ["Stack", "Suite", "detect_stacks", "find_suites", "setup_script", "shared_steps", "stacks_for"]

_LANGUAGES = {"python": python, "node": node, "go": go, "rust": rust}
_ENDINGS = {
    "python": (".py", ".pyi"),
    "node": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"),
}


def detect_stacks(tree: Tree) -> list[Stack]:
    detected = [language.detect(tree) for language in _LANGUAGES.values()]
    return [stack for stack in detected if stack]


def stacks_for(stacks: list[Stack], changed: Collection[str]) -> list[Stack]:
    """Leaves out Python or Node where a commit changes only the other. Each is often a large download."""
    touched = set()
    for language, endings in _ENDINGS.items():
        if any(path.endswith(endings) for path in changed):
            touched.add(language)
    if not any(stack.language in touched for stack in stacks):
        return stacks
    return [stack for stack in stacks if stack.language in touched or stack.language not in _ENDINGS]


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
