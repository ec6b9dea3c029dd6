"""The Python API (docs/python.md). Its result types mirror the JSON of the commands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

from doclift.agents import Adapter as Adapter
from doclift.agents import Agent as Agent
from doclift.agents import Assignment as Assignment
from doclift.agents import Launch as Launch
from doclift.analysis.analyse import analyse_run
from doclift.authoring.validate import Validation as Validation
from doclift.authoring.validate import validate_tasks
from doclift.doctor.preflight import WARNING
from doclift.errors import InputError as InputError
from doclift.errors import suggest
from doclift.records.halt import read_halt
from doclift.records.run import Run
from doclift.records.run_folders import named_run
from doclift.report.base import StudyReport
from doclift.runner.active_run import RunOptions
from doclift.runner.planning import plan_comparison
from doclift.runner.pool import Progress as Progress
from doclift.runner.prepared import PreparedExperiment, prepare
from doclift.runner.study import Observer, Study, run_study
from doclift.spec.load import DEFAULT_EXPERIMENT, LoadedExperiment, load_experiment
from doclift.studies.compare.plan_report import foretell, plan_json
from doclift.studies.compare.report import ComparisonReport
from doclift.studies.compare.study import CompareStudy
from doclift.studies.kinds import read_report
from doclift.studies.prune.study import PruneStudy
from doclift.studies.prune.survey import PruneOptions

_Row = TypeVar("_Row", "Comparison", "Trial")


@dataclass(frozen=True)
class Experiment:
    """An experiment file and its tasks, as they were when loaded."""

    path: Path
    tasks: list[str]
    arms: list[str]
    agents: list[str]
    _loaded: LoadedExperiment = field(repr=False)


@dataclass(frozen=True)
class Estimate:
    """What a run would do and cost."""

    trials: list[str]  # their ids
    likely_cost_usd: float | None  # of those that have still to run
    most_cost_usd: float
    detectable_lift: float | None
    json: dict[str, Any] = field(repr=False)  # all that `doclift plan --json` prints
    detectable_ratio: float | None = None  # of the outcome if that is a measure, else of cost


@dataclass(frozen=True)
class Comparison:
    """One arm against the control, for one agent."""

    agent: str
    control: str
    arm: str
    verdict: str
    sentence: str
    lift: float | None
    interval: tuple[float, float] | None
    general_interval: tuple[float, float] | None
    p: float | None
    blocked_pairs: int
    bounds: tuple[float, float] | None
    flags: list[str]
    headline: str = ""
    ratios: dict[str, dict[str, Any] | None] = field(default_factory=dict)  # by measure, as in the JSON
    helped_tasks: list[str] = field(default_factory=list)
    harmed_tasks: list[str] = field(default_factory=list)
    suspect_tasks: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Trial:
    """Where one planned trial stands."""

    id: str
    task: str
    arm: str
    agent: str
    repeat: int
    outcome: str
    reason: str | None
    checks: dict[str, bool | None]
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: float | None
    steps: int | None
    delivered: list[str] | None
    answer: str | None
    patch: str | None


@dataclass(frozen=True)
class Report:
    """What a run of any kind has found."""

    path: Path
    complete: bool  # nothing is blocked or pending
    spend_usd: float | None
    comparisons: list[Comparison]
    trials: list[Trial]
    json: dict[str, Any] = field(repr=False)  # all that `doclift report --json` prints
    kind: str = "compare"
    stopped: str | None = None  # why the run stopped with work left
    warnings: list[str] = field(default_factory=list)


def load(path: str | PathLike[str] = DEFAULT_EXPERIMENT) -> Experiment:
    """Read an experiment. Raises `InputError` for bad input."""
    loaded = load_experiment(Path(path))
    return Experiment(
        loaded.path, list(loaded.tasks), list(loaded.spec.arms), list(loaded.spec.agents), loaded
    )


def plan(experiment: Experiment, *, holdout: bool = False) -> Estimate:
    """Say what `run` would do and cost, as `doclift plan` does. It spends nothing and needs no key."""
    with prepare(experiment._loaded) as prepared:
        document = plan_json(*foretell(prepared, holdout=holdout))
    return Estimate(
        trials=[trial["id"] for trial in document["trials"]],
        likely_cost_usd=document["likely_cost_usd"],
        most_cost_usd=document["most_cost_usd"],
        detectable_lift=document["detectable_lift"],
        json=document,
        detectable_ratio=document["detectable_ratio"],
    )


def validate(experiment: Experiment, *, tasks: Sequence[str] = (), jobs: int = 2) -> list[Validation]:
    """Check that each task, or each one named, can show a difference. It spends nothing."""
    known = experiment._loaded.tasks
    for name in tasks:
        if name not in known:
            raise InputError(f'there is no task "{name}"', suggest(name, known), key="tasks")
    with prepare(experiment._loaded) as prepared:
        return validate_tasks(prepared, [known[name] for name in tasks or known], jobs)


def run(
    experiment: Experiment,
    *,
    out: str | PathLike[str] | None = None,
    jobs: int = 2,
    holdout: bool = False,
    wait: bool = False,
    retry_blocked: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> Report:
    """Run or resume an experiment, as `doclift run --yes` does. It spends money without asking."""

    def make_study(prepared: PreparedExperiment) -> CompareStudy:
        return CompareStudy(prepared, plan_comparison(prepared, holdout=holdout), retry_blocked=retry_blocked)

    return _carry_out(experiment, make_study, _options(out, jobs, wait), on_progress)


def prune(
    experiment: Experiment,
    file: str,
    *,
    arm: str | None = None,
    by: Literal["rule", "section"] = "rule",
    pin: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    jobs: int = 2,
    wait: bool = False,
    retry_blocked: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> Report:
    """Give a verdict for each rule of a file, as `doclift prune --yes` does. It spends without asking."""
    pins = [pin] if isinstance(pin, str) else pin

    def make_study(prepared: PreparedExperiment) -> PruneStudy:
        return PruneStudy(prepared, PruneOptions(file, arm, by, pins), retry_blocked=retry_blocked)

    return _carry_out(experiment, make_study, _options(out, jobs, wait), on_progress)


def read(path: str | PathLike[str]) -> Report:
    """Read a run of any kind, by its folder or its name."""
    stored = Run(named_run(Path(path)))
    return _report(stored, read_report(stored))


def analyse(
    path: str | PathLike[str],
    *,
    control: str | None = None,
    outcome: str | None = None,
    tag: str | None = None,
) -> Report:
    """Give a comparison's verdicts. Another control, outcome or tag makes them exploratory."""
    stored = Run(named_run(Path(path)))
    if stored.plan.kind != "compare":
        cause = f"was made by {stored.plan.kind}, and compares no arms"
        raise InputError(cause, "Read it with `doclift.read` or `doclift report`.", file=path)
    analysis = analyse_run(stored, control=control, outcome=outcome, tag=tag)
    return _report(stored, ComparisonReport(analysis, stored.path.name))


class _Script(Observer):
    """Passes progress and messages on to a caller's function, and keeps the warnings."""

    def __init__(self, on_progress: Callable[[Progress], object] | None) -> None:
        self.warnings: list[str] = []
        self._on_progress = on_progress
        self._last = Progress(done=0, total=None, running=0, spent_usd=None)

    def say(self, message: str) -> None:
        if message.startswith(WARNING):
            self.warnings.append(message.removeprefix(WARNING))
        self.progress(replace(self._last, event=message))

    def progress(self, progress: Progress) -> None:
        is_news = progress.event is not None or progress != replace(self._last, event=None)
        self._last = progress
        if self._on_progress and is_news:
            self._on_progress(progress)


def _options(out: str | PathLike[str] | None, jobs: int, wait: bool) -> RunOptions:
    if jobs < 1:
        raise InputError(f"is {jobs}", "Give 1 or more.", key="jobs")
    return RunOptions(None if out is None else named_run(Path(out)), jobs, wait)


def _carry_out(
    experiment: Experiment,
    make_study: Callable[[PreparedExperiment], Study[StudyReport]],
    options: RunOptions,
    on_progress: Callable[[Progress], object] | None,
) -> Report:
    script = _Script(on_progress)
    with prepare(experiment._loaded, script.say, [options.out] if options.out else []) as prepared:
        result = run_study(make_study(prepared), options, script)
    report = _report(result.run, result.report)
    stopped = result.halt.message if result.halt else None
    return replace(report, stopped=stopped, warnings=[*script.warnings, *report.warnings])


def _report(stored: Run, report: StudyReport) -> Report:
    document = report.json()
    halt = read_halt(stored)
    return Report(
        path=stored.path,
        complete=report.is_complete,
        spend_usd=document["spend_usd"],
        comparisons=_rows(Comparison, document.get("comparisons", [])),
        trials=_rows(Trial, document.get("trials", [])),
        json=document,
        kind=stored.plan.kind,
        stopped=halt.message if halt else None,
        warnings=document.get("warnings", []),
    )


def _rows(kind: type[_Row], rows: list[dict[str, Any]]) -> list[_Row]:
    return [kind(**{column.name: row[column.name] for column in fields(kind)}) for row in rows]
