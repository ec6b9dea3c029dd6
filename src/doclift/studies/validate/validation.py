"""One task's verdict, and the mark by which `run` knows of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from doclift.files import write_atomically
from doclift.grading.grade import Ask
from doclift.runner.bench import Bench
from doclift.runner.inputs import validation_mark
from doclift.runner.planning import check_arms
from doclift.spec.load import Task
from doclift.studies.parallel import in_parallel
from doclift.studies.validate.evidence import Evidence
from doclift.studies.validate.giveaways import giveaways
from doclift.studies.validate.problems import problems, unusable_solutions
from doclift.studies.validate.solutions import NOTHING, stray_files
from doclift.studies.validate.survivors import survivors

UNREVIEWED = "unreviewed"  # the tag of a task whose prompt nobody has read


@dataclass(frozen=True)
class Validation:
    name: str
    valid: bool
    problems: list[str]
    warnings: list[str]


def validate_tasks(bench: Bench, tasks: Sequence[Task], jobs: int) -> list[Validation]:
    """Given all of the experiment's tasks, it first refuses arms that could show nothing."""
    in_parallel(bench, lambda task: bench.snapshot(task, None), tasks, jobs)
    if len(tasks) == len(bench.experiment.tasks):
        check_arms(bench, list(tasks))

    def validate(task: Task) -> Validation:
        validation = validate_task(bench, task, jobs=max(jobs // len(tasks), 1))
        bench.say(f"Checked {task.name}")
        return validation

    return in_parallel(bench, validate, tasks, jobs)


def validate_task(bench: Bench, task: Task, ask: Ask | None = None, *, jobs: int = 1) -> Validation:
    """Without `ask`, judges' checks are left undecided. A failed setup or edit raises `InputError`."""
    evidence, warnings = Evidence(bench, task, ask), []
    if not (found := list(unusable_solutions(evidence))):
        evidence.collect(jobs)
        found = problems(evidence)
        warnings = [] if found else list(_weak_checks(evidence))
        warnings += [*giveaways(evidence), *survivors(evidence)]
    if not found:
        write_atomically(validation_mark(bench, task), "")
    elif not bench.rig.cancelled.is_set():
        validation_mark(bench, task).unlink(missing_ok=True)
    return Validation(task.name, not found, found, list(dict.fromkeys([*_unproven(evidence), *warnings])))


def _unproven(evidence: Evidence) -> Iterator[str]:
    right = [solution for solution in evidence.solutions if solution.must_pass]
    if not right:
        yield "there is no solutions/reference.patch or reference.md, so nothing shows that it can be passed"
    if len({(solution.patch, solution.answer) for solution in right}) < len(right):
        yield "the alternative is the same as the reference, so it shows nothing more"
    has_lesson = any(check.role == "lesson" for check in evidence.task.spec.checks)
    if has_lesson and not any(solution.is_naive for solution in evidence.solutions):
        yield "there is no solutions/naive.patch or naive.md, so nothing shows that the lesson can be missed"
    if UNREVIEWED in evidence.task.spec.tags:
        yield f'the prompt is a draft: read it in task.toml, then remove the tag "{UNREVIEWED}"'
    for path in stray_files(evidence.task):
        yield f"solutions/{path} is not used: name it reference, alternative or naive, with .patch or .md"
    for check in filter(lambda check: check.judge or evidence.is_required(check), evidence.undecided):
        why = "it needs an agent's traffic" if check.needs_traffic else "a judge costs money"
        yield f'check "{check.name}" is left undecided, since {why}'


def _weak_checks(evidence: Evidence) -> Iterator[str]:
    for arm in evidence.arms:
        for result in evidence.failed(NOTHING, arm):
            if result.role == "regression":
                yield f'check "{result.name}" fails on the untouched base, so it cannot tell a regression'
        for solution in (solution for solution in evidence.solutions if solution.must_pass):
            for result in evidence.failed(solution, arm):
                yield f'{solution} fails the adherence check "{result.name}"'
