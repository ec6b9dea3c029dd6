"""The ways in which a commit's parent can be set up, and which commits can share one."""

import posixpath
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.stacks import Needs, Stack, detect_stacks, setup_script, shared_steps, stacks_for
from doclift.authoring.mine.stacks.python import COMPILE, UNPIN
from doclift.authoring.mine.stacks.python_requirements import imported_modules, required_modules
from doclift.authoring.mine.stacks.stack import text_of
from doclift.files import digest
from doclift.git import CommitTree, File, Repo
from doclift.git.globs import matching
from doclift.git.trees import parents
from doclift.spec.setup import SetupSteps

_OLDEST_PACKAGES = timedelta(days=365)  # older ones may not run on today's Python or Node


@dataclass(frozen=True)
class SetupChoices:
    """The ways to set up one commit."""

    stacks: list[Stack]  # none if the user wrote the setup
    whole: SetupSteps  # with all of the source, and today's packages
    key: str  # the same for commits that can share
    modules: frozenset[str] = frozenset()  # of Python, which the tests are known to import
    lacks_stacks: bool = False  # those of projects that the commit does not touch

    @property
    def is_partial(self) -> bool:
        """Whether the best setup leaves out something that the whole one does."""
        return self.lacks_stacks or any(stack.shared and stack.shared.skips_scripts for stack in self.stacks)


class _RememberingTree(CommitTree):
    """Reads each version of a file once for all commits. Most have the same manifests."""

    def __init__(self, repo: Repo, known: dict[str, File], revision: str) -> None:
        super().__init__(repo, revision)
        self._known = known

    def read(self, path: str) -> File:
        id = self.content_id(path)
        if id not in self._known:
            self._known[id] = super().read(path)
        return self._known[id]


class SetupChooser:
    def __init__(self, repo: Repo, written: SetupSteps) -> None:
        """`written` is the experiment's setup."""
        self._repo = repo
        self._written = written
        self._tree = partial(_RememberingTree, repo, {})
        self._known: dict[str, SetupChoices] = {}

    def choices(self, commit: Commit) -> SetupChoices:
        if commit.id not in self._known:
            self._known[commit.id] = self.choices_with(commit, self._imported_by_tests(commit))
        return self._known[commit.id]

    def choices_with(self, commit: Commit, modules: frozenset[str]) -> SetupChoices:
        """The choices that also install what the project declares for some Python modules."""
        tree = self._tree(commit.parents[0])
        whole = self._written
        needed = stacks_for(tree, commit.lines, Needs(modules)) if self._follows_the_project else []
        places = {(stack.language, stack.folder) for stack in needed}
        others = [s for s in detect_stacks(tree) if (s.language, s.folder) not in places] if needed else []
        if needed:
            whole = SetupSteps(setup_script([*needed, *others]))
        steps = shared_steps(needed) or whole
        contents = [commit.parents[0]]
        if steps.setup_files:
            contents = [f"{tree.content_id(path)} {path}" for path in matching(steps.setup_files, tree.paths)]
        return SetupChoices(needed, whole, digest(repr(steps), *contents), modules, bool(others))

    def best(self, commit: Commit, choices: SetupChoices, *, is_forgiving: bool = False) -> SetupSteps:
        """A setup that is shared, and has the packages of a commit's time, as far as either can be."""
        stacks = choices.stacks
        if not stacks:
            return choices.whole
        if is_forgiving:
            tree = self._tree(commit.parents[0])
            stacks = stacks_for(tree, commit.lines, Needs(choices.modules, forgiving=True))
        time = self._repo.text("log", "-1", "--no-show-signature", "--format=%cI", commit.id)
        is_recent = datetime.now(UTC) - datetime.fromisoformat(time) < _OLDEST_PACKAGES
        stacks = [stack.tuned(time if is_recent else None) for stack in stacks]
        return shared_steps(stacks) or SetupSteps(setup_script(stacks))

    def _imported_by_tests(self, commit: Commit) -> frozenset[str]:
        tests = [path for path in commit.files("test") if path.endswith(".py")]
        if not tests or not self._follows_the_project:
            return frozenset()
        tree = self._tree(commit.id)
        loaded = set(tests)
        for test in tests:
            for folder in [*parents(test), ""]:
                loaded.add(posixpath.join(folder, "conftest.py"))
            loaded.add(posixpath.join(posixpath.dirname(test), "__init__.py"))
        modules = {"pytest"}
        for path in loaded:
            # A conftest.py may try to import all that any test of the project could use.
            modules_of = required_modules if path.endswith("conftest.py") else imported_modules
            modules |= modules_of(text_of(tree, path))
        return frozenset(modules)

    @cached_property
    def _follows_the_project(self) -> bool:
        """Whether `setup` is still the one that `init` found, and so may be found anew for each base."""
        if self._written.setup_files or self._written.build:
            return False
        found = setup_script(detect_stacks(self._tree("HEAD")))
        return bool(found) and _lines(found) == _lines(self._written.setup or "")


def _lines(script: str) -> list[str]:
    """A script's lines, less what older experiments lack: two lines for uv, and pnpm's exact version."""
    script = re.sub(r"(pnpm@\d+)\.[.\d]+", r"\1", script)
    return [line for line in script.strip().split("\n") if line not in (COMPILE, UNPIN)]
