"""One task's verdict, and the mark by which `run` knows of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from doclift.authoring.validate.answer_leaks import answer_leaks
from doclift.authoring.validate.evidence import SolutionGrades
from doclift.authoring.validate.gaps import PromptGaps, hidden_product_code
from doclift.authoring.validate.leftover_text import leftover_text
from doclift.authoring.validate.problems import problems, unusable_solutions
from doclift.authoring.validate.solutions import NOTHING, stray_files
from doclift.grading.grade import Ask
from doclift.runner.inputs import note_validity
from doclift.runner.parallel import in_parallel
from doclift.runner.planning import check_arms
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.load import Task

UNREVIEWED = "unreviewed"  # the tag of a task whose prompt nobody has read


@dataclass(frozen=True)
class Validation:
    name: str
    valid: bool
    problems: list[str]
    warnings: list[str]


def validate_tasks(prepared: PreparedExperiment, tasks: Sequence[Task], jobs: int) -> list[Validation]:
    """Validates tasks. Given all of the experiment's, it first refuses arms that could show nothing."""
    in_parallel(prepared, lambda task: prepared.snapshot(task, None), tasks, jobs)
    if len(tasks) == len(prepared.experiment.tasks):
        check_arms(prepared, list(tasks))

    def validate(task: Task) -> Validation:
        validation = validate_task(prepared, task, jobs=max(jobs // len(tasks), 1), refuse_gaps=True)
        if not prepared.host.cancelled.is_set():  # a check that was stopped says nothing of its task
            verdict = "valid" if validation.valid else "invalid"
            prepared.say(f"Checked {task.name}: {verdict}")
        return validation

    return in_parallel(prepared, validate, tasks, jobs)


def validate_task(
    prepared: PreparedExperiment,
    task: Task,
    ask: Ask | None = None,
    *,
    jobs: int = 1,
    refuse_gaps: bool = False,
) -> Validation:
    """Grades doing nothing and each solution in every arm, and says what is wrong with the task.

    Without `ask`, judges' checks are left undecided. A failed setup or edit raises `InputError`.
    What the prompt lacks is only a warning without `refuse_gaps`, as suits trials that have already run.
    """
    evidence = SolutionGrades(prepared, task, ask)
    warnings: list[str] = []
    found = list(unusable_solutions(evidence))
    if not found:
        evidence.collect(jobs)
        found = problems(evidence)
        if not found:
            gaps = PromptGaps(evidence)
            if refuse_gaps:
                found = gaps.problems()
            warnings += [*_weak_checks(evidence), *gaps.warnings(), *hidden_product_code(evidence)]
        warnings += [*answer_leaks(evidence), *leftover_text(evidence)]
    if not found or not prepared.host.cancelled.is_set():
        note_validity(prepared, task, is_valid=not found)
    return Validation(task.name, not found, found, list(dict.fromkeys([*_unproven(evidence), *warnings])))


def _unproven(evidence: SolutionGrades) -> Iterator[str]:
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
    for check in evidence.undecided:
        if check.judge or evidence.is_required(check):
            why = "it needs an agent's traffic" if check.needs_traffic else "a judge costs money"
            yield f'check "{check.name}" is left undecided, since {why}'


def _weak_checks(evidence: SolutionGrades) -> Iterator[str]:
    right = [solution for solution in evidence.solutions if solution.must_pass]
    for arm in evidence.arms:
        for result in evidence.failed(NOTHING, arm):
            if result.role == "regression":
                yield f'check "{result.name}" fails on the untouched base, so it cannot tell a regression'
        for solution in right:
            for result in evidence.failed(solution, arm):
                yield f'{solution} fails the adherence check "{result.name}"'
