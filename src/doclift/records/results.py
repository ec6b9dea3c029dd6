"""Where each planned trial stands, raw and corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from doclift.errors import InputError, suggest
from doclift.records.attempt import Adherence, Attempt, CheckResult, Grade
from doclift.records.deviation import Deviation
from doclift.records.endings import NextAction
from doclift.records.history import History
from doclift.records.plan import EarlyStop, PlannedTrial
from doclift.records.run import Run
from doclift.records.run_folders import shortest_name
from doclift.records.usage import Usage

Outcome = Literal["pass", "fail", "blocked", "pending", "unneeded", "excluded"]


@dataclass(frozen=True, slots=True)
class Result:
    """One trial, from a run or from a scorecard."""

    trial: PlannedTrial
    outcome: Outcome
    raw_outcome: Outcome  # before any regrade, override or exclusion
    reason: str | None = None  # the ending, unless the agent simply finished
    attempt: Attempt | None = None  # the last one
    grade: Grade | None = None
    attempts: int = 0
    spent: Usage = field(default_factory=Usage)  # by all attempts
    regressed: bool | None = None
    adherence: float | None = None  # the share of adherence checks that passed
    folder: str | None = None  # the last attempt's, from the run folder
    resumable: bool = False  # resuming would run its agent

    @property
    def counted(self) -> bool:
        return self.outcome in ("pass", "fail")

    @property
    def checks(self) -> list[CheckResult]:
        return self.grade.checks if self.grade else []

    @property
    def rules(self) -> dict[str, Adherence]:
        """How it kept each rule of rules.toml, by name."""
        return {rule.name: rule.adherence for rule in self.grade.rules} if self.grade else {}


def read_results(run: Run, outcome: str | None = None, *, live: bool = False) -> list[Result]:
    """Read every trial, in the order of the plan. `live`: the run is active, so open attempts are pending."""
    spec = run.plan.experiment
    outcome = outcome or run.plan.graded_outcome
    stops = run.stops()
    regrade_due: dict[str, int] = {}
    for number, regrade in run.regrades().items():
        regrade_due |= dict.fromkeys(regrade.trials, number)
    # An override speaks of the planned outcome, not of another check.
    kinds = ("exclude", "override") if outcome == run.plan.graded_outcome else ("exclude",)
    corrections = [deviation for deviation in run.deviations() if deviation.kind in kinds]
    results = []
    for trial in run.trials():
        result = result_of(run, trial, outcome, live=live)
        if run.plan.has_planned(trial) and is_unneeded(trial, stops, spec.control, len(spec.arms)):
            result = _unneeded(result)
        result = _awaiting_regrade(result, regrade_due.get(trial.id, 0))
        for correction in corrections:
            result = _corrected(result, correction)
        results.append(result)
    return results


def find_result(run: Run, wanted: str) -> Result:
    """Find a trial by its id, or by a part that only one id holds."""
    results = {result.trial.id: result for result in read_results(run, live=run.is_active())}
    matches = [wanted] if wanted in results else [id for id in results if wanted in id]
    if len(matches) > 1:
        fix = f"Name one, such as {min(matches)}. `doclift show {shortest_name(run.path)}` lists them all."
        raise InputError(f'{len(matches)} trials match "{wanted}"', fix, file=run.path)
    if not matches:
        raise InputError(f'has no trial "{wanted}"', suggest(wanted, results), file=run.path)
    return results[matches[0]]


def is_unneeded(trial: PlannedTrial, stops: Sequence[EarlyStop], control: str, arms: int) -> bool:
    """Whether early stopping has spared a trial. A control's is spared once every other arm has stopped."""
    if not stops:
        return False
    done = {stop.arm for stop in stops if stop.agent == trial.agent and stop.repeats < trial.repeat}
    return len(done) == arms - 1 if trial.arm == control else trial.arm in done


def result_of(run: Run, trial: PlannedTrial, outcome: str, *, live: bool = False) -> Result:
    history = run.history(trial)
    if (last := history.last) is None:
        return Result(trial, "pending", "pending", resumable=True)
    now = _outcome(history, history.grade, outcome, live)
    raw = _outcome(history, history.raw_grade, outcome, live)
    checks = history.grade.checks if history.grade else []
    regressions = [not c.passed for c in checks if c.role == "regression" and c.passed is not None]
    followed = [c.passed for c in checks if c.role == "adherence" and c.passed is not None]
    return Result(
        trial,
        now,
        raw,
        reason=_reason(last, now, history.grade.deciding(outcome) if history.grade else []),
        attempt=last,
        grade=history.grade,
        attempts=len(history.attempts),
        spent=history.spent,
        regressed=any(regressions) if regressions else None,
        adherence=sum(followed) / len(followed) if followed else None,
        folder=f"trials/{trial.id}/{history.folders[-1].path.name}",
        resumable=history.needs(run.plan.experiment.retries) == "attempt",
    )


def _outcome(history: History, grade: Grade | None, outcome: str, live: bool) -> Outcome:
    assert history.last
    if history.last.next_action is not NextAction.GRADE:
        under_way = live and not history.folders[-1].is_whole
        return "pending" if under_way or history.last.ending == "interrupted" else "blocked"
    if grade is None:
        return "pending"
    passed = grade.passed(outcome)
    if passed is None:
        return "blocked"
    return "pass" if passed else "fail"


def _reason(last: Attempt, outcome: Outcome, deciding: list[CheckResult]) -> str | None:
    if outcome == "blocked" and last.next_action is NextAction.GRADE:
        lacked_occasion = any(check.passed is None and not check.has_occasion for check in deciding)
        return "no-occasion" if lacked_occasion else "check-blocked"
    if outcome == "pending" or last.ending == "finished":
        return None
    return last.ending


def _unneeded(result: Result) -> Result:
    return replace(result, outcome="unneeded", raw_outcome="unneeded", resumable=False)


def _awaiting_regrade(result: Result, regrade: int) -> Result:
    """While a regrade is unfinished, old and new grades must not be counted together."""
    if not result.grade or result.grade.regrade >= regrade or result.outcome == "unneeded":
        return result
    return replace(result, outcome="pending", reason=None, grade=None, regressed=None, adherence=None)


def _corrected(result: Result, deviation: Deviation) -> Result:
    if result.trial.task != deviation.task and result.trial.id not in deviation.trials:
        return result
    return replace(result, outcome=deviation.outcome or "excluded", resumable=False)
