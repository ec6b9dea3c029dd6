"""What the edits made of each base, kept in the run, so that a trial's snapshot can be had again exactly."""

import json

from doclift.files import digest
from doclift.git import Changes, File
from doclift.limits import MIB
from doclift.records.plan import Plan
from doclift.records.run import Run
from doclift.records.stored import damaged
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.load import Task
from doclift.workspace.snapshot import Snapshot, digest_changes

_MOST_TEXT_BYTES = 2 * MIB  # an arm may differ in a whole docs folder


def pin_snapshots(prepared: PreparedExperiment, tasks: list[Task]) -> dict[str, bytes]:
    """By path below the run's `inputs` folder. Tasks and arms share what they have in common."""
    if not tasks:
        return {}
    distinct = {
        s.digest: s
        for task in tasks
        for arm in (None, *prepared.spec.arms)
        if (s := prepared.snapshot(task, arm))
    }
    unedited = {task.name: prepared.snapshot(task, None).digest for task in tasks}
    files = {"snapshots/tasks.json": json.dumps(unedited).encode()}
    for name, snapshot in distinct.items():
        listing = {path: file and (file.mode, digest(file.data)) for path, file in snapshot.changes.items()}
        files[f"snapshots/{name}.json"] = json.dumps(listing).encode()
        files |= {f"snapshots/files/{digest(f.data)}": f.data for f in snapshot.changes.values() if f}
    return files


def unedited_texts(prepared: PreparedExperiment, tasks: list[Task], plan: Plan) -> dict[str, bytes]:
    """The committed texts that only some arms have, for the report to show. No edit holds a copy of them."""
    files: dict[str, bytes] = {}
    room = _MOST_TEXT_BYTES
    for task in tasks:
        for arm, planned_arm in plan.tasks[task.name].arms.items():
            snapshot = prepared.snapshot(task, arm)
            for path in planned_arm.available:
                place = f"snapshots/texts/{planned_arm.instructions[path]}"
                if path in snapshot.changes or place in files:
                    continue
                data = snapshot.tree.read(path).data
                if len(data) <= room:
                    files[place] = data
                    room -= len(data)
    return files


def _pinned_changes(run: Run, task: str, arm: str | None) -> Changes:
    folder = run.inputs / "snapshots"
    try:
        name = (
            run.plan.tasks[task].arms[arm].digest
            if arm
            else json.loads((folder / "tasks.json").read_bytes())[task]
        )
        listing = json.loads((folder / f"{name}.json").read_bytes()).items()
        changes = {
            path: held and File((folder / "files" / held[1]).read_bytes(), held[0]) for path, held in listing
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise damaged(folder, f'the files of task "{task}" cannot be read') from None
    if digest_changes(changes) != name:
        raise damaged(folder, f'the files of task "{task}" have changed')
    return changes


class PinnedExperiment(PreparedExperiment):
    """Its snapshots are those that a run's trials had, whatever has become of the work tree."""

    def __init__(self, prepared: PreparedExperiment, run: Run) -> None:
        super().__init__(prepared.experiment, prepared.host, prepared.say)
        self._run = run

    def _for_task(self, task: Task) -> Snapshot:
        base = self.base_of(task)
        return Snapshot(base, _pinned_changes(self._run, task.name, None))

    def _for_arm(self, task: Task, arm: str) -> Snapshot:
        return Snapshot(self.snapshot(task, None).base, _pinned_changes(self._run, task.name, arm))
