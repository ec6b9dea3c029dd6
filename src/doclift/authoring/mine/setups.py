"""Setting up the parents of commits, with one setup for all whose dependencies are the same."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

from doclift.authoring.mine.fail_to_pass import Unusable
from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.remedy import Remedy, RunOutcome
from doclift.authoring.mine.stacks import Stack, detect_stacks, setup_script, shared_steps, stacks_for
from doclift.authoring.mine.stacks.python import COMPILE
from doclift.errors import InputError
from doclift.files import digest
from doclift.git import CommitTree, File, Repo
from doclift.git.globs import matching
from doclift.runner.parallel import in_parallel
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.setup import SetupSteps, setup_steps
from doclift.workspace.base import Base

SETUP_FAILS = "setup fails on its parent"
_FAILURES_AT_FIRST = 2  # alike, while no setup has worked
_FAILURES_LATER = 3  # alike and in a row; old commits often fail for reasons of their own
_LAST_LINES = 3  # of a failure's output, which usually tell its cause
_OLDEST_PACKAGES = timedelta(days=365)  # older ones may not run on today's Python or Node


@dataclass(frozen=True)
class _Choices:
    """The ways to set up one commit."""

    stacks: list[Stack]  # none if the user wrote the setup
    whole: SetupSteps  # with all of the source, and today's packages
    key: str  # the same for commits that can share
    lacks_stacks: bool = False  # those of languages that the commit does not touch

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


class Setups:
    def __init__(self, prepared: PreparedExperiment, repo: Repo) -> None:
        self._prepared = prepared
        self._repo = repo
        self._known: dict[str, _Choices] = {}
        self._tree = partial(_RememberingTree, repo, {})
        self._locks: dict[str, threading.Lock] = {}
        self._newest: dict[str, Commit] = {}
        self._best_works: dict[str, bool] = {}  # by key
        self._failed: dict[str, Unusable] = {}
        self._failures_in_a_row: list[str] = []
        self._has_worked = False
        self._whole_setup = Remedy(tries=1)

    @property
    def keep_failing(self) -> bool:
        """Whether the latest setups all failed in the same way."""
        enough = _FAILURES_LATER if self._has_worked else _FAILURES_AT_FIRST
        latest = self._failures_in_a_row[-enough:]
        return len(latest) == enough and len(set(latest)) == 1

    def grouped(self, commits: Sequence[Commit], jobs: int) -> list[list[Commit]]:
        """Groups commits, which come newest first, by their dependencies."""
        groups: dict[str, list[Commit]] = {}
        all_choices = in_parallel(self._prepared, self._choices, commits, jobs)
        for commit, choices in zip(commits, all_choices, strict=True):
            groups.setdefault(choices.key, []).append(commit)
            self._newest.setdefault(choices.key, commit)
        return list(groups.values())

    def are_alike(self, one: Commit, other: Commit) -> bool:
        """Whether two commits have the same dependencies."""
        return self._choices(one).key == self._choices(other).key

    def languages(self, commit: Commit) -> set[str] | None:
        """The languages whose dependencies are installed. `None` if the user wrote the setup."""
        return {stack.language for stack in self._choices(commit).stacks} or None

    def run_on_parent(
        self, commit: Commit, run: Callable[[Base], RunOutcome]
    ) -> tuple[RunOutcome, SetupSteps]:
        """Sets a commit's parent up and runs its tests there, and says how it was set up. Raises `Unusable`.

        The first time that tests break on a partial setup, they are tried on the whole one.
        """
        choices = self._choices(commit)
        base, steps = self._base(commit)
        try:
            return run(base), steps
        except Unusable as failure:
            if not choices.is_partial or steps == choices.whole:
                raise
            ran = self._whole_setup.apply(failure, lambda: run(self._build(commit.parents[0], choices.whole)))
            return ran, choices.whole

    def _base(self, commit: Commit) -> tuple[Base, SetupSteps]:
        parent = commit.parents[0]
        choices = self._choices(commit)
        # The first of a group finds out how it is set up, and the others wait for that.
        with self._locks.setdefault(choices.key, threading.Lock()):
            if known := self._failed.get(choices.key):
                raise Unusable(known.reason, known.detail)
            best = self._best(choices, self._newest.setdefault(choices.key, commit))
            if choices.key not in self._best_works:
                base = self._try_best(parent, best) if best != choices.whole else None
                self._best_works[choices.key] = bool(base)
                if base:
                    return base, best
            if not self._has_worked:
                return self._whole(parent, choices), choices.whole
        if self._best_works[choices.key] and (base := self._try_best(parent, best)):
            return base, best
        return self._whole(parent, choices), choices.whole

    def _try_best(self, commit: str, best: SetupSteps) -> Base | None:
        try:
            return self._build(commit, best)
        except Unusable as failure:
            end = "".join(f"\n| {line}" for line in failure.detail.splitlines()[-_LAST_LINES:])
            self._prepared.say(f"Setup of {commit[:12]} failed, so a plainer one is tried{end}")
            return None

    def _best(self, choices: _Choices, newest: Commit) -> SetupSteps:
        """A setup that is shared, and has the packages of its commits' time, as far as either can be."""
        stacks = choices.stacks
        if not stacks or (choices.is_partial and self._whole_setup.has_helped):
            return choices.whole
        time = self._repo.text("log", "-1", "--no-show-signature", "--format=%cI", newest.id)
        is_recent = datetime.now(UTC) - datetime.fromisoformat(time) < _OLDEST_PACKAGES
        stacks = [stack.tuned(time if is_recent else None) for stack in stacks]
        return shared_steps(stacks) or SetupSteps(setup_script(stacks))

    def _whole(self, commit: str, choices: _Choices) -> Base:
        try:
            return self._build(commit, choices.whole)
        except Unusable as failure:
            if failure.reason == SETUP_FAILS:
                self._failed[choices.key] = failure
                self._failures_in_a_row.append(_signature(failure.detail))
            raise

    def _build(self, commit: str, steps: SetupSteps) -> Base:
        try:
            base = self._prepared.base(self._repo, commit, *steps)
        except InputError as error:
            if error.key == "setup_env" or self._prepared.host.cancelled.is_set():
                raise
            if error.key in ("setup", "build"):
                script = steps.setup if error.key == "setup" else steps.build
                raise Unusable(SETUP_FAILS, error.cause.replace(f"`{script}`", "It", 1)) from None
            raise Unusable("its parent cannot be checked out", error.cause, broken=True) from None
        self._has_worked = True
        self._failures_in_a_row.clear()
        return base

    def _choices(self, commit: Commit) -> _Choices:
        if commit.id not in self._known:
            self._known[commit.id] = self._find_choices(commit)
        return self._known[commit.id]

    def _find_choices(self, commit: Commit) -> _Choices:
        tree = self._tree(commit.parents[0])
        whole = setup_steps(self._prepared.spec)
        stacks = detect_stacks(tree) if self._follows_the_project else []
        if stacks:
            whole = SetupSteps(setup_script(stacks))
        needed = stacks_for(stacks, commit.lines)
        steps = shared_steps(needed) or whole
        if not steps.setup_files:
            return _Choices(needed, whole, commit.parents[0], needed != stacks)
        contents = [f"{tree.content_id(path)} {path}" for path in matching(steps.setup_files, tree.paths)]
        return _Choices(needed, whole, digest(repr(steps), *contents), needed != stacks)

    @cached_property
    def _follows_the_project(self) -> bool:
        """Whether `setup` is still the one that `init` found, and so may be found anew for each base."""
        steps = setup_steps(self._prepared.spec)
        if steps.setup_files or steps.build:
            return False
        found = setup_script(detect_stacks(self._tree("HEAD")))
        return bool(found) and _lines(found) == _lines(steps.setup or "")


def _lines(script: str) -> list[str]:
    """A script's lines, less what older experiments lack: a line for speed, and pnpm's exact version."""
    script = re.sub(r"(pnpm@\d+)\.[.\d]+", r"\1", script)
    return [line for line in script.strip().split("\n") if line != COMPILE]


def _signature(output: str) -> str:
    """The end of a failure's output, without what differs from one commit or minute to the next."""
    end = "\n".join(output.split("\n")[-_LAST_LINES:])
    return re.sub(r"\S*\d\S*|/tmp/\S+", "", end)
