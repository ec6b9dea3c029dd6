"""A run folder: a frozen plan, its inputs, and all its attempts (docs/formats.md)."""

import fcntl
import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from doclift.errors import InputError
from doclift.files import remove_tree, write_atomically
from doclift.records.deviation import Deviation
from doclift.records.history import AttemptFolder, History
from doclift.records.plan import FORMAT, Block, BudgetChange, EarlyStop, Plan, PlannedTrial
from doclift.records.stored import next_numbered, numbered, read_record, write_record
from doclift.records.transcript import Transcript
from doclift.spec.rules import RULES_FILE, RuleSpec, load_rules


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / "plan.json").is_file():
            fix = "Give a run's name or folder. `doclift runs` lists them."
            raise InputError("is not a run folder: it has no plan.json", fix, file=path)

    @classmethod
    def create(cls, path: Path, plan: Plan, inputs: Mapping[str, bytes]) -> "Run":
        """The folder appears whole or not at all."""
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.resolve().with_name(f".{uuid.uuid4().hex}.partial")
        try:
            _write_plan(partial, "plan.json", "inputs", plan, inputs)
            partial.rename(path.resolve())
        except OSError:
            if not (path / "plan.json").exists():  # else another command made it at the same moment
                raise
        finally:
            remove_tree(partial)
        return cls(path)

    @cached_property
    def plan(self) -> Plan:
        """With every extension."""
        path = [self.path / "plan.json", *numbered(self.path, "extension-", ".json")][-1]
        try:
            return read_record(path, Plan)
        except InputError as error:
            if (version := _format_of(path)) in (FORMAT, None):
                raise InputError(
                    error.cause, "Restore it from a copy, or start a new run.", file=path
                ) from None
            raise InputError(
                f"has format {version}, and this doclift reads {FORMAT}", "Upgrade doclift.", file=path
            ) from None

    @property
    def inputs(self) -> Path:
        """The copies of the newest plan's inputs."""
        return [self.path / "inputs", *numbered(self.path, "inputs-")][-1]

    def rules(self) -> list[RuleSpec]:
        """The entries of rules.toml as it was when the run began."""
        return load_rules(self.path / "inputs" / RULES_FILE)

    def transcript(self, trial: PlannedTrial, folder: AttemptFolder) -> Transcript | None:
        """The transcript of one of a trial's attempts."""
        transcript = folder.transcript()
        return transcript and transcript.of_agent(self.plan.experiment.agents[trial.agent].kind)

    def extend(self, plan: Plan, inputs: Mapping[str, bytes]) -> None:
        name = next_numbered(self.path, "extension-", ".json")
        _write_plan(self.path, name.name, name.stem.replace("extension", "inputs"), plan, inputs)
        self.plan = plan

    def trials(self) -> list[PlannedTrial]:
        """Those of the plan, and then those that were started because results called for them."""
        planned = list(self.plan.trials())
        if planned and not self._has_searched_for_harm:
            return planned
        paths = sorted((self.path / "trials").glob("*/trial.json"))
        started = [trial for path in paths for trial in read_record(path, Block).trials]
        return list(dict.fromkeys(planned + started))

    def claim(self, trial: PlannedTrial) -> AttemptFolder:
        """The folder for a trial's next attempt."""
        if (
            not self.plan.has_planned(trial)
            and not (path := self.trial_folder(trial) / "trial.json").exists()
        ):
            write_record(
                path, Block(task=trial.task, agent=trial.agent, repeat=trial.repeat, arms=[trial.arm])
            )
        return AttemptFolder.claim(self.trial_folder(trial))

    def trial_folder(self, trial: PlannedTrial) -> Path:
        return self.path / f"trials/{trial.id}"

    def history(self, trial: PlannedTrial) -> History:
        return History.read(self.trial_folder(trial))

    def histories(self, group: str) -> Iterator[History]:
        """Of every started one of the "trials", or of the "questions" put to judges and other agents."""
        return (History.read(folder) for folder in sorted((self.path / group).glob("[!.]*/")))

    def deviations(self) -> list[Deviation]:
        return [read_record(path, Deviation) for path in numbered(self.path / "deviations", suffix=".json")]

    def regrades(self) -> dict[int, Deviation]:
        """By their number among the deviations."""
        paths = numbered(self.path / "deviations", suffix=".json")
        return {int(path.stem): d for path in paths if (d := read_record(path, Deviation)).kind == "regrade"}

    def add_deviation(self, deviation: Deviation) -> int:
        """Returns its number."""
        path = next_numbered(self.path / "deviations", suffix=".json")
        write_record(path, deviation, durable=True)
        return int(path.stem)

    @property
    def budget_usd(self) -> float | None:
        """The budget under which it last ran. That may change when a run is resumed."""
        changes = numbered(self.path / "budgets", suffix=".json")
        if changes:
            return read_record(changes[-1], BudgetChange).budget_usd
        return self.plan.experiment.budget_usd

    def note_budget(self, budget_usd: float | None) -> None:
        if budget_usd != self.budget_usd:
            path = next_numbered(self.path / "budgets", suffix=".json")
            write_record(path, BudgetChange(budget_usd=budget_usd))

    def stops(self) -> list[EarlyStop]:
        return [read_record(path, EarlyStop) for path in numbered(self._stops, suffix=".json")]

    def add_stop(self, stop: EarlyStop) -> None:
        write_record(next_numbered(self._stops, suffix=".json"), stop)

    @property
    def _stops(self) -> Path:
        # An extension starts the looks afresh.
        return self.path / self.inputs.name.replace("inputs", "stops")

    @property
    def gate_folder(self) -> Path:
        """Where a search for harm keeps its journal. An extension starts that afresh."""
        return self.path / self.inputs.name.replace("inputs", "gate")

    @property
    def _has_searched_for_harm(self) -> bool:
        return (self.path / "gate").exists() or bool(numbered(self.path, "gate-"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held by the one command that may write. The system frees it when that command dies."""
        with (self.path / "lock").open("ab") as lock:
            for patience in range(5, -1, -1):  # a report holds the lock for an instant
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if not patience:
                        cause = "another doclift command is using this run"
                        raise InputError(cause, "Wait for it to end, or stop it.", file=self.path) from None
                    time.sleep(0.05)
            yield

    def is_active(self) -> bool:
        try:
            with (self.path / "lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False


def _write_plan(folder: Path, name: str, inputs_name: str, plan: Plan, inputs: Mapping[str, bytes]) -> None:
    for path, content in inputs.items():
        write_atomically(folder / inputs_name / path, content)
    write_record(folder / name, plan, durable=True, indent=1)


def _format_of(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())["format"]
    except (ValueError, LookupError, TypeError):
        return None
