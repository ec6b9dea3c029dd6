"""Setting up the parents of commits, with one setup for all whose dependencies are the same."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from doclift.authoring.mine.fail_to_pass import Unusable
from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.remedy import Remedy, RunOutcome, lacks_something
from doclift.authoring.mine.setup_choices import SetupChoices, SetupChooser
from doclift.authoring.mine.stacks.python_requirements import missing_modules
from doclift.errors import InputError
from doclift.git import Repo
from doclift.runner.parallel import in_parallel
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.setup import SetupSteps, setup_steps
from doclift.workspace.base import Base

SETUP_FAILS = "setup fails on its parent"
NO_CHECKOUT = "its parent cannot be checked out"
_FAILURES_AT_FIRST = 2  # alike, while no setup has worked
_FAILURES_LATER = 3  # alike and in a row; old commits often fail for reasons of their own
_LAST_LINES = 3  # of a failure's output, which usually tell its cause
_MOST_ADDITIONS = 2  # to one commit's setup; each missing module may hide the next
_CANNOT_FOLLOW_LOCK = re.compile(
    r"ERR_PNPM_(?:FETCH|META_FETCH|OUTDATED_LOCKFILE|LOCKFILE_CONFIG|GIT)|\bE40[134]\b|\bETARGET\b|\bERESOLVE\b"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|git ls-remote|can only install packages when|from lock file"
    r"|Failed to (?:download|fetch)|error: GET "
)


class _Way(NamedTuple):
    steps: SetupSteps
    is_forgiving: bool = False


class Setups:
    def __init__(self, prepared: PreparedExperiment, repo: Repo) -> None:
        self._prepared = prepared
        self._repo = repo
        self._chooser = SetupChooser(repo, setup_steps(prepared.spec))
        self._locks: dict[str, threading.Lock] = {}
        self._newest: dict[str, Commit] = {}  # these three are by the key that a group of commits shares
        self._working: dict[str, _Way] = {}
        self._failed: dict[str, Unusable] = {}
        self._failures_in_a_row: list[str] = []
        self._need_forgiving: set[tuple[str, ...]] = set()  # by the projects that are set up
        self._tried: set[str] = set()  # commits
        self._whole_setup = Remedy(lacks_something, tries=1)

    @property
    def keep_failing(self) -> bool:
        """Whether the latest setups all failed in the same way."""
        enough = _FAILURES_LATER if self._working else _FAILURES_AT_FIRST
        latest = self._failures_in_a_row[-enough:]
        return len(latest) == enough and len(set(latest)) == 1

    def grouped(self, commits: Sequence[Commit], jobs: int) -> list[list[Commit]]:
        """Groups commits, which come newest first, by their dependencies."""
        groups: dict[str, list[Commit]] = {}
        all_choices = in_parallel(self._prepared, self._chooser.choices, commits, jobs)
        for commit, choices in zip(commits, all_choices, strict=True):
            groups.setdefault(choices.key, []).append(commit)
            self._newest.setdefault(choices.key, commit)
        return list(groups.values())

    def are_alike(self, one: Commit, other: Commit) -> bool:
        """Whether two commits have the same dependencies."""
        return self._chooser.choices(one).key == self._chooser.choices(other).key

    def was_tried(self, commit: Commit) -> bool:
        """Whether a commit came as far as its setup."""
        return commit.id in self._tried

    def languages(self, commit: Commit) -> set[str] | None:
        """The languages whose dependencies are installed. `None` if the user wrote the setup."""
        return {stack.language for stack in self._chooser.choices(commit).stacks} or None

    def run_on_parent(
        self, commit: Commit, run: Callable[[Base], RunOutcome]
    ) -> tuple[RunOutcome, SetupSteps]:
        """Sets a commit's parent up and runs its tests there, and says how it was set up. Raises `Unusable`.

        Tests that lack a Python module get the extra that has it. The first time that they lack something
        else on a partial setup, they are tried on the whole one.
        """
        choices = self._chooser.choices(commit)
        self._tried.add(commit.id)
        additions = 0
        while True:
            base, way = self._base(commit, choices)
            try:
                return run(base), way.steps
            except Unusable as failure:
                fuller = self._chooser.choices_with(commit, choices.modules | missing_modules(failure.output))
                if fuller.key != choices.key and additions < _MOST_ADDITIONS:
                    choices = fuller
                    additions += 1
                elif choices.is_partial and way.steps != choices.whole and not way.is_forgiving:
                    return self._run_on_whole(commit, choices.whole, failure, run), choices.whole
                else:
                    raise

    def _run_on_whole(
        self, commit: Commit, whole: SetupSteps, failure: Unusable, run: Callable[[Base], RunOutcome]
    ) -> RunOutcome:
        return self._whole_setup.apply(failure, lambda: run(self._build(commit, whole)))

    def _base(self, commit: Commit, choices: SetupChoices) -> tuple[Base, _Way]:
        # The first of a group finds out how it is set up, and the others wait for that.
        with self._locks.setdefault(choices.key, threading.Lock()):
            if known := self._failed.get(choices.key):
                raise Unusable(known.reason, known.detail)
            if choices.key not in self._working:
                return self._first_base(commit, choices)
        way = self._working[choices.key]
        try:
            return self._build(commit, way.steps), way
        except Unusable:
            if way.steps == choices.whole:
                raise
            return self._build(commit, choices.whole), _Way(choices.whole)

    def _first_base(self, commit: Commit, choices: SetupChoices) -> tuple[Base, _Way]:
        """Tries each way to set a group up, and notes how that ended."""
        ways = self._ways(commit, choices)
        failures: list[Unusable] = []
        while ways:
            way = ways.pop(0)
            if failures:
                self._say_next(commit, failures[-1], way)
            try:
                base = self._build(commit, way.steps)
            except Unusable as failure:
                if failure.reason != SETUP_FAILS:
                    raise
                failures.append(failure)
                ways = self._worth_trying(ways, failures)
            else:
                self._note_success(choices, way)
                return base, way
        self._failed[choices.key] = failures[-1]
        self._failures_in_a_row.append(_signature(failures[0]))
        raise failures[-1]

    def _ways(self, commit: Commit, choices: SetupChoices) -> list[_Way]:
        newest = self._newest.setdefault(choices.key, commit)
        best = _Way(self._chooser.best(newest, choices))
        forgiving = _Way(self._chooser.best(newest, choices, is_forgiving=True), is_forgiving=True)
        ways = list(dict.fromkeys([best, _Way(choices.whole)]))
        if forgiving.steps == best.steps:
            return ways
        return [forgiving, *ways] if _projects(choices) in self._need_forgiving else [*ways, forgiving]

    def _worth_trying(self, ways: list[_Way], failures: list[Unusable]) -> list[_Way]:
        if _signature(failures[0]) in self._failures_in_a_row:
            return []  # nothing helped the last time
        forgiving = [way for way in ways if way.is_forgiving]
        # The whole setup would follow the same lock file.
        return forgiving if forgiving and _CANNOT_FOLLOW_LOCK.search(failures[-1].output) else ways

    def _note_success(self, choices: SetupChoices, way: _Way) -> None:
        self._working[choices.key] = way
        self._failures_in_a_row.clear()
        if way.is_forgiving:
            self._need_forgiving.add(_projects(choices))

    def _say_next(self, commit: Commit, failure: Unusable, way: _Way) -> None:
        end = "".join(f"\n| {line}" for line in failure.detail.splitlines()[-_LAST_LINES:])
        next_try = "a plainer one is tried"
        if way.is_forgiving:
            next_try = "one is tried that need not follow the lock file, and skips what cannot be downloaded"
        self._prepared.say(f"Setup of {commit.parents[0][:12]} failed, so {next_try}{end}")

    def _build(self, commit: Commit, steps: SetupSteps) -> Base:
        try:
            return self._prepared.base(self._repo, commit.parents[0], *steps)
        except InputError as error:
            if error.key == "setup_env" or self._prepared.host.cancelled.is_set():
                raise
            if error.key in ("setup", "build"):
                script = steps.setup if error.key == "setup" else steps.build
                raise Unusable(SETUP_FAILS, error.cause.replace(f"`{script}`", "It", 1)) from None
            raise Unusable(NO_CHECKOUT, f"{error.cause}\n{error.mend}", broken=True) from None


def _projects(choices: SetupChoices) -> tuple[str, ...]:
    return tuple(f"{stack.language} {stack.folder}" for stack in choices.stacks)


def _signature(failure: Unusable) -> str:
    """The end of a failure's output, without what differs from one commit or minute to the next."""
    end = "\n".join(failure.detail.split("\n")[-_LAST_LINES:])
    return re.sub(r"\S*\d\S*|/tmp/\S+", "", end)
