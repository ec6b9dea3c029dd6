"""One go at a regrade: a new one, or the rest of one that was cut short."""

import random

from doclift.grading.blindfold import Blindfold
from doclift.grading.grade import Grader
from doclift.grading.work import Work
from doclift.records.deviation import Deviation
from doclift.records.endings import Then
from doclift.records.judged import Checks, add_regrade, regrades
from doclift.records.plan import Trial
from doclift.records.results import read_results
from doclift.records.run import Run
from doclift.runner.bench import Bench
from doclift.runner.inquiry import Inquiry
from doclift.runner.pinned import PinnedBench
from doclift.runner.planning import check_price
from doclift.studies.regrade.today import checks_diff, checks_digest, judges_in_use
from doclift.studies.validate import Validation, validate_task
from doclift.wording import count


def trials_with_work(run: Run) -> list[Trial]:
    """Those of a task that was excluded as a whole are left out: its checks may be past repair."""
    dropped = {deviation.task for deviation in run.deviations() if deviation.kind == "exclude"}
    return [
        result.trial
        for result in read_results(run)
        if result.attempt and result.attempt.then is Then.GRADE
        if not (result.outcome == "excluded" and result.trial.task in dropped)
    ]


class Regrading:
    """Making one writes nothing and spends nothing. The caller holds the run's lock."""

    def __init__(self, bench: Bench, run: Run, trials: list[Trial]) -> None:
        self.bench, self._run, self._trials = PinnedBench(bench, run), run, trials
        self._tasks, self._digest = bench.experiment.tasks, checks_digest(bench.experiment)
        self.judges = judges_in_use(bench.experiment)
        for name in sorted(self.judges):
            check_price(bench, bench.agent(name))
        for task, arm in sorted({(trial.task, trial.arm) for trial in trials}):
            self.bench.snapshot(self._tasks[task], arm)
        newest = list(regrades(run).items())[-1:]
        self.number = next((number for number, checks in newest if checks.digest == self._digest), None)

    def left(self) -> list[Trial]:
        grades = ((trial, self._run.history(trial).grade) for trial in self._trials)
        return [
            trial for trial, grade in grades if not grade or grade.regrade != self.number or grade.blocked
        ]

    def validate(self, inquiry: Inquiry) -> list[Validation]:
        def validate(name: str) -> Validation:
            validation = validate_task(self.bench, self._tasks[name], inquiry.ask)
            inquiry.ask.raise_if_stopped()
            return validation

        names = {name: name for name in self._tasks}
        return list(
            inquiry.each(names, validate, lambda v: "valid" if v.valid else "not valid").answered.values()
        )

    def record(self, reason: str) -> None:
        """From here on, a trial that has not been graded again is pending, so no report mixes two checks."""
        diff, trials = checks_diff(self._run, self.bench.experiment), count(len(self._trials), "trial")
        deviation = Deviation(
            kind="regrade",
            summary=f"{trials} graded again, with {'changed' if diff else 'the same'} checks",
            reason=reason,
            trials=sorted(trial.id for trial in self._trials),
            blind=True,
            diff=diff or None,
        )
        checks = Checks(digest=self._digest, tasks={name: task.spec for name, task in self._tasks.items()})
        files = {
            f"{name}/{path}": file.data
            for name, task in self._tasks.items()
            for path, file in task.files.items()
        }
        self.number = add_regrade(self._run, deviation, checks, files)

    def grade(self, inquiry: Inquiry) -> None:
        """In a random order and under numbers, so that nobody can stop it on seeing how an arm fares."""
        grader = Grader(self.bench.check_room, inquiry.ask, Blindfold(self.bench.spec))

        def grade(trial: Trial) -> None:
            history, task = self._run.history(trial), self._tasks[trial.task]
            earlier = history.grade if history.grade and history.grade.regrade == self.number else None
            work = Work.stored(self.bench.snapshot(task, trial.arm), history.folders[-1])
            new = grader.grade(task, work, earlier).model_copy(update={"regrade": self.number})
            if new.blocked:
                inquiry.ask.raise_if_stopped()
            if new != earlier:
                history.folders[-1].add_grade(new)

        left = self.left()
        shuffled = random.SystemRandom().sample(left, len(left))
        inquiry.each({f"work {n}": trial for n, trial in enumerate(shuffled, 1)}, grade, lambda _: "graded")
