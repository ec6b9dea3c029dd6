"""Choosing commits, and proving them until there are enough tasks."""

import textwrap
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from doclift.analysis.comparison import ENOUGH_TASKS
from doclift.authoring.mine.candidates import Rejection, why_impossible, why_unsuitable
from doclift.authoring.mine.fail_to_pass import SlowTests, Unusable
from doclift.authoring.mine.history import Commit, is_shallow, one_commit, recent_commits
from doclift.authoring.mine.ordering import best_first, is_old
from doclift.authoring.mine.proving import Prover
from doclift.authoring.mine.setups import SETUP_FAILS, Setups
from doclift.authoring.mine.writing import MinedTask, mined_commit, write_task
from doclift.errors import InputError
from doclift.git import Repo
from doclift.runner.parallel import open_pool
from doclift.runner.prepared import PreparedExperiment

_HELD_OUT_EVERY = 4
DEFAULT_COUNT = ENOUGH_TASKS + ENOUGH_TASKS // (_HELD_OUT_EVERY - 1)
_COMMITS_FOR_A_TASK = 40  # read; few commits change both code and tests
_TRIES_FOR_A_TASK = 4
_MOST_BROKEN = 5  # then it is setup or the test command that is wrong
_SPARE_SLOW = 3  # with more slow commits than this beyond its tasks, the whole project is slow
DEEPEN = "Fetch its history with `git fetch --unshallow`."

MiningStop = Literal["interrupted", "setup", "tests"]


@dataclass(frozen=True)
class _Postponed:
    commit: Commit


@dataclass
class Mined:
    folder: Path
    wanted: int
    shallow: bool
    runnable: int  # the experiment's tasks that are not held out, old and new
    held_out: int
    tasks: list[MinedTask] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    stopped: MiningStop | None = None  # why it ended with commits left to try


def mine(
    prepared: PreparedExperiment,
    *,
    count: int,
    jobs: int,
    revisions: Sequence[str] = (),
    test_command: str | None = None,
) -> Mined:
    """Writes up to `count` tasks, or tries exactly the `revisions`. Progress goes to `prepared.say`.

    Ctrl-C is not raised: the result says that it `stopped`. Load and prepare the experiment again afterwards.
    """
    experiment = prepared.experiment
    repo = experiment.repo
    if repo is None:
        raise InputError("has no repository to mine", 'Set `repo = "PATH"`.', file=experiment.path)
    held_out = sum(task.spec.holdout for task in experiment.tasks.values())
    mined = Mined(
        folder=experiment.host_path(prepared.spec.tasks),
        wanted=len(set(revisions)) or count,
        shallow=is_shallow(repo),
        runnable=len(experiment.tasks) - held_out,
        held_out=held_out,
    )
    if not mined.wanted:
        return mined
    miner = _Miner(prepared, repo, test_command, mined, is_chosen=bool(revisions))
    try:
        miner.run(_sift(prepared, repo, revisions, mined, jobs), jobs)
    except KeyboardInterrupt:
        mined.stopped = "interrupted"
    return mined


def _sift(
    prepared: PreparedExperiment, repo: Repo, revisions: Sequence[str], mined: Mined, jobs: int
) -> list[Commit]:
    """The commits that are worth running, newest first. The others are rejected."""
    if revisions:
        named = [one_commit(repo, revision) for revision in revisions]
        commits = list({commit.id: commit for commit in named}.values())
    else:
        commits = list(recent_commits(repo, max(_COMMITS_FOR_A_TASK * mined.wanted, 300)))
    if mined.shallow and not any(commit.parents for commit in commits):
        raise InputError(
            "is a shallow clone, without the commits that tasks start from", DEEPEN, file=repo.root
        )
    existing = {mined_commit(task) for task in prepared.experiment.tasks.values()}
    why_not = why_impossible if revisions else why_unsuitable

    def reason_against(commit: Commit) -> str | None:
        if commit.id in existing or (mined.folder / commit.task_name).exists():
            return "it is already a task"
        return why_not(repo, commit)

    candidates: list[Commit] = []
    with open_pool(prepared, jobs) as pool:
        for commit, reason in zip(commits, pool.map(reason_against, commits), strict=True):
            if reason:
                mined.rejected.append(Rejection(commit, reason))
            else:
                candidates.append(commit)
            if not revisions and _are_enough(candidates, mined):
                break
        pool.shutdown(cancel_futures=True)
    return candidates


def _are_enough(candidates: list[Commit], mined: Mined) -> bool:
    """More than can be tried give a choice of setups, but old ones would not be chosen."""
    if len(candidates) < _most_tries(mined):
        return False
    return len(candidates) == 2 * _most_tries(mined) or is_old(candidates[-1], candidates[0])


def _most_tries(mined: Mined) -> int:
    return _TRIES_FOR_A_TASK * mined.wanted + 4


def _could_not_run(failure: Rejection | Unusable) -> bool:
    return failure.broken or failure.reason == SETUP_FAILS


class _Miner:
    def __init__(
        self, prepared: PreparedExperiment, repo: Repo, test: str | None, mined: Mined, *, is_chosen: bool
    ) -> None:
        self._prepared = prepared
        self._mined = mined
        self._is_chosen = is_chosen  # the user named the commits
        self._setups = Setups(prepared, repo)
        self._prover = Prover(prepared, repo, self._setups, test, is_chosen)
        self._started: deque[Future[MinedTask | Rejection | _Postponed]] = deque()
        self._slow: set[str] = set()  # the commits that were postponed
        self._explained: set[str] = set()  # the reasons whose output has been shown

    def run(self, commits: list[Commit], jobs: int) -> None:
        candidates = deque(self._in_order(commits, jobs))
        with open_pool(self._prepared, jobs) as pool:
            try:
                self._prove(pool, candidates, jobs)
            finally:
                self._abandon(pool)

    def _in_order(self, commits: list[Commit], jobs: int) -> list[Commit]:
        if self._is_chosen:
            return commits
        return best_first(self._setups.grouped(commits, jobs), self._mined.wanted)

    def _prove(self, pool: ThreadPoolExecutor, candidates: deque[Commit], jobs: int) -> None:
        mined = self._mined
        tries_left = _most_tries(mined)
        while (candidates or self._started) and len(mined.tasks) < mined.wanted and not mined.stopped:
            # No more are started than are missing, so the choice does not depend on what finishes first.
            most_started = min(mined.wanted - len(mined.tasks), (3 if mined.tasks else 2) * jobs)
            while candidates and len(self._started) < most_started:
                commit = candidates.popleft()
                self._started.append(pool.submit(self._try, commit, self._must_wait_for(commit, candidates)))
            result = self._started[0].result()
            self._started.popleft()
            if isinstance(result, _Postponed):
                self._slow.add(result.commit.id)
                candidates.append(result.commit)
                continue
            self._record(result)
            tries_left -= self._setups.was_tried(result.commit)  # a commit that was never run costs little
            if tries_left <= len(self._started):
                candidates.clear()
            if isinstance(result, Rejection) and _could_not_run(result):
                self._postpone_those_like(result.commit, candidates)
            if not self._is_chosen and (candidates or self._started):
                mined.stopped = self._reason_to_stop()

    def _must_wait_for(self, commit: Commit, others: deque[Commit]) -> bool:
        """Whether slow tests are waited for, since no quicker commit is likely to take their place."""
        are_all_slow = len(self._slow) > len(self._mined.tasks) + _SPARE_SLOW
        return self._is_chosen or not others or commit.id in self._slow or are_all_slow

    def _postpone_those_like(self, broken: Commit, candidates: deque[Commit]) -> None:
        """Commits with the same dependencies are likely to break too, if more have broken than made tasks."""
        is_alike = partial(self._setups.are_alike, broken)
        tasks = [task for task in self._mined.tasks if is_alike(task.commit)]
        failures = [one for one in self._mined.rejected if _could_not_run(one) and is_alike(one.commit)]
        if len(failures) <= len(tasks):
            return
        for commit in list(candidates):
            if is_alike(commit):
                candidates.remove(commit)
                candidates.append(commit)

    def _reason_to_stop(self) -> MiningStop | None:
        if self._setups.keep_failing:
            return "setup"
        broken = sum(rejection.broken for rejection in self._mined.rejected)
        if not self._mined.tasks and broken >= _MOST_BROKEN:
            return "tests"
        return None

    def _abandon(self, pool: ThreadPoolExecutor) -> None:
        """Ends what is still running, and keeps what had finished out of turn."""
        if not self._started:
            return
        finished = [future for future in self._started if future.done() and not future.exception()]
        self._prepared.host.cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for future in finished:
            result = future.result()
            if not isinstance(result, _Postponed):
                self._record(result)

    def _try(self, commit: Commit, is_patient: bool) -> MinedTask | Rejection | _Postponed:
        self._say(f"Trying {commit.id[:7]} {textwrap.shorten(commit.subject, 80, placeholder=' ...')}")
        try:
            task = self._prover.prove(commit, is_patient=is_patient)
        except SlowTests as why:
            self._say(f"Postponed {commit.id[:7]}: {why}")
            return _Postponed(commit)
        except Unusable as why:
            self._say(f"Rejected {commit.id[:7]}: {why.reason}{self._first_output(why)}")
            return Rejection(commit, why.reason, why.detail, why.broken)
        self._say(f"Proved {commit.id[:7]} as {task.name}")
        return task

    def _first_output(self, why: Unusable) -> str:
        """What a setup or a test command that cannot run printed, the first time that this happens."""
        if why.reason in self._explained or not _could_not_run(why):
            return ""
        self._explained.add(why.reason)
        return "".join(f"\n| {line}" for line in why.detail.splitlines())

    def _say(self, message: str) -> None:
        if not self._prepared.host.cancelled.is_set():  # a test that was ended has no result
            self._prepared.say(message)

    def _record(self, result: MinedTask | Rejection) -> None:
        mined = self._mined
        if isinstance(result, Rejection):
            mined.rejected.append(result)
            return
        is_due = mined.held_out < (mined.runnable + mined.held_out + 1) // _HELD_OUT_EVERY
        # Where enough for a verdict were asked for, those come first, in case the history has no more.
        can_spare = mined.runnable >= ENOUGH_TASKS or mined.wanted < DEFAULT_COUNT
        task = replace(result, holdout=is_due and can_spare and not self._is_chosen)
        write_task(mined.folder, task)
        mined.tasks.append(task)
        if task.holdout:
            mined.held_out += 1
        else:
            mined.runnable += 1
