"""Everything that shapes an outcome: a copy for the run folder, and digests to notice a change."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from doclift.agents import refuse_logins
from doclift.errors import InputError
from doclift.files import cache_folder, digest, write_atomically
from doclift.git import File
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.load import LoadedExperiment, Task
from doclift.spec.rules import RULES_FILE
from doclift.workspace.text_settings import SETTINGS_FILES

# These may change when a run is resumed.
_FREE_KEYS = {"budget_usd": True, "max_attempts": True, "repo": True, "tasks": True} | {
    table: {"__all__": {"api_key_env", "bearer", "base_url", "executable"}} for table in ("agents", "judges")
}


def check_homes(experiment: LoadedExperiment) -> None:
    for arm, home in experiment.homes.items():
        try:
            refuse_logins(home)
        except InputError as error:
            raise InputError(error.cause, error.mend, file=experiment.path, key=f"arms.{arm}.home") from None


def input_files(prepared: PreparedExperiment, tasks: list[Task]) -> dict[str, File]:
    """The files to copy into a run, by path below its `inputs` folder."""
    experiment = prepared.experiment
    check_homes(experiment)
    files = {"experiment.toml": File(experiment.source)} | _attached("files", experiment.attachments)
    if experiment.rules_source:
        files[RULES_FILE] = File(experiment.rules_source)
    for arm, home in experiment.homes.items():
        files |= _under(f"homes/{arm}", home)
    files |= _attached("servers", _server_scripts(prepared))
    for task in tasks:
        files |= _under(f"tasks/{task.name}", task.files) | _attached(f"files/{task.name}", task.attachments)
        edits = [
            *task.spec.edits,
            *(edit for arm in prepared.spec.arms for _, edit in prepared.edits_of(arm)),
        ]
        for source in {edit.instructions for edit in edits if edit.instructions}:
            own, imported = prepared.instruction_set(task.repo, source)
            own = {path: file for path, file in own.items() if path not in SETTINGS_FILES}  # in the snapshots
            place = "" if task.repo == experiment.repo else f"{task.name}-"
            files |= _under(f"instructions/{place}{_plain(source)}", imported | own)
    return files


def _server_scripts(prepared: PreparedExperiment) -> dict[str, File]:
    """The scripts on the command lines of the arms' MCP servers, by name."""
    scripts = {}
    for arm in prepared.spec.arms:
        for server in prepared.mcp_servers(arm):
            for path in map(Path, filter(_is_script, server.command[1:])):
                scripts[path.name] = File(path.read_bytes())
    return scripts


def input_digests(
    prepared: PreparedExperiment, tasks: list[Task], files: Mapping[str, File]
) -> dict[str, str]:
    """Digest each input. TOML counts key by key, so that a comment may change and a refusal names the key."""
    digests = dict(
        _flat("experiment.toml: ", prepared.spec.model_dump(exclude=_FREE_KEYS, exclude_defaults=True))
    )
    for task in tasks:
        spec = task.spec.model_dump(exclude={"base", "repo"}, exclude_defaults=True) | {"base": task.commit}
        digests.update(_flat(f"tasks/{task.name}: ", spec))
    # The rules shape no outcome: a resumed run goes on with its own copy of them.
    by_key = {"experiment.toml", RULES_FILE} | {
        f"tasks/{task.name}/{name}" for task in tasks for name in ("task.toml", "prompt.md")
    }
    solutions = tuple(f"tasks/{task.name}/solutions/" for task in tasks)
    shaping = {
        path: file for path, file in files.items() if path not in by_key and not path.startswith(solutions)
    }
    return digests | {path: digest(str(file.mode), file.data) for path, file in shaping.items()}


def changed_inputs(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def note_validity(prepared: PreparedExperiment, task: Task, *, is_valid: bool) -> None:
    """Remember what `validate` found, for this task as it is now."""
    # The mark without arms is the one that a gate reads.
    for arms in (prepared.spec.arms, ()):
        if is_valid:
            write_atomically(_validation_mark(prepared, task, arms), "")
        else:
            _validation_mark(prepared, task, arms).unlink(missing_ok=True)


def is_validated(prepared: PreparedExperiment, task: Task) -> bool:
    """Whether the task was found valid in these arms, or for a gate in any."""
    is_gate = bool(prepared.experiment.supplied)  # `validate` cannot be given its arms
    return _validation_mark(prepared, task, () if is_gate else prepared.spec.arms).exists()


def _validation_mark(prepared: PreparedExperiment, task: Task, names: Iterable[str]) -> Path:
    arms = sorted(prepared.snapshot(task, arm).digest for arm in names)
    files = (part for path, file in task.files.items() for part in (path, file.data))
    return cache_folder() / "validated" / digest(task.commit, prepared.setup_of(task) or "", *arms, *files)


def _flat(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flat(f"{prefix}{key}.", value)
        else:
            yield prefix + key, digest(json.dumps(value, sort_keys=True))


def _is_script(word: str) -> bool:
    return (
        word.startswith("/") and word.endswith((".py", ".js", ".mjs", ".ts", ".sh")) and Path(word).is_file()
    )


def _under(folder: str, files: Mapping[str, File]) -> dict[str, File]:
    return {posixpath.join(folder, path): file for path, file in files.items()}


def _attached(folder: str, files: Mapping[str, File]) -> dict[str, File]:
    return _under(folder, {_plain(written): file for written, file in files.items()})


def _plain(written: str) -> str:
    """A path or a revision as one file name."""
    return written.removeprefix("./").replace("%", "%25").replace("/", "%2F")[-200:]
