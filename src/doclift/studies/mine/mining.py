"""Choosing commits, and proving them until there are enough tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from doclift.errors import InputError
from doclift.git import Repo
from doclift.runner.bench import Bench
from doclift.studies.mine.candidates import Rejection, mixed, why_impossible, why_unsuitable
from doclift.studies.mine.flips import Unusable
from doclift.studies.mine.history import Commit, is_shallow, one_commit, recent_commits
from doclift.studies.mine.proving import Prover
from doclift.studies.mine.writing import MinedTask, write_task
from doclift.studies.parallel import in_parallel

_COMMITS_FOR_A_TASK = 40  # read; few commits change both code and tests
_TRIES_FOR_A_TASK = 4
_HELD_OUT_EVERY = 4
_BROKEN_IN_A_ROW = 6
DEEPEN = "Fetch its history with `git fetch --unshallow`."


@dataclass
class Mined:
    folder: Path
    wanted: int
    shallow: bool
    tasks: list[MinedTask] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)


def mine(bench: Bench, *, revisions: Sequence[str], test_command: str | None, count: int, jobs: int) -> Mined:
    """With `revisions`, exactly those are tried. Tasks that exist are left as they are."""
    experiment = bench.experiment
    if (repo := experiment.repo) is None:
        raise InputError("has no repository to mine", 'Set `repo = "PATH"`.', file=experiment.path)
    mined = Mined(experiment.host_path(bench.spec.tasks), len(set(revisions)) or count, is_shallow(repo))
    candidates = _sift(bench, repo, revisions, mined)
    prover, broken = Prover(bench, repo, test_command), 0
    while (
        candidates
        and (missing := mined.wanted - len(mined.tasks))
        and (revisions or broken < _BROKEN_IN_A_ROW)
    ):
        # No more at once than are missing, so that the choice does not depend on what finishes first.
        batch, candidates = candidates[: min(missing, 3 * jobs)], candidates[min(missing, 3 * jobs) :]
        results = in_parallel(bench, lambda commit: _try(prover, commit), batch, jobs)
        for commit, result in zip(batch, results, strict=True):
            if isinstance(result, Unusable):
                mined.rejected.append(Rejection(commit, result.reason, result.detail))
            else:
                _keep(mined, result, len(experiment.tasks), may_hold_out=not revisions)
            broken = broken + 1 if isinstance(result, Unusable) and result.broken else 0
    return mined


def _sift(bench: Bench, repo: Repo, revisions: Sequence[str], mined: Mined) -> list[Commit]:
    if revisions:
        commits = list({(commit := one_commit(repo, revision)).id: commit for revision in revisions}.values())
    else:
        commits = list(recent_commits(repo, max(_COMMITS_FOR_A_TASK * mined.wanted, 300)))
    if mined.shallow and not any(commit.parents for commit in commits):
        raise InputError(
            "is a shallow clone, without the commits that tasks start from", DEEPEN, file=repo.root
        )
    tasks = bench.experiment.tasks.values()
    existing = "".join(task.files["task.toml"].data.decode(errors="replace")[:200] for task in tasks)
    candidates = []
    for commit in commits:
        if commit.id in existing or (mined.folder / commit.task_name).exists():
            mined.rejected.append(Rejection(commit, "it is already a task"))
        elif reason := (why_impossible if revisions else why_unsuitable)(repo, commit):
            mined.rejected.append(Rejection(commit, reason))
        else:
            candidates.append(commit)
    return candidates if revisions else mixed(candidates)[: _TRIES_FOR_A_TASK * mined.wanted + 4]


def _try(prover: Prover, commit: Commit) -> MinedTask | Unusable:
    prover.bench.say(f"Trying {commit.id[:7]} {commit.subject[:80]}")
    try:
        return prover.prove(commit)
    except Unusable as why:
        return why


def _keep(mined: Mined, task: MinedTask, earlier: int, *, may_hold_out: bool) -> None:
    is_due = (earlier + len(mined.tasks) + 1) % _HELD_OUT_EVERY == 0
    mined.tasks.append(replace(task, holdout=may_hold_out and is_due))
    write_task(mined.folder, mined.tasks[-1])
