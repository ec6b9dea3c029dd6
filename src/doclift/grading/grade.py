"""Running all of a task's checks on one piece of work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from doclift.git import Changes
from doclift.grading.blindfold import Blindfold
from doclift.grading.commands import CheckRoom, Ran
from doclift.grading.judge import Ask, NoReply, judge
from doclift.grading.paths import check_paths
from doclift.grading.patterns import search
from doclift.grading.protect import restore
from doclift.grading.reads import check_reads
from doclift.grading.work import Finding, Work
from doclift.records.attempt import CheckResult, Grade
from doclift.sandbox.base import Finished, SandboxError
from doclift.spec.judge import JudgeSpec
from doclift.spec.load import Task
from doclift.spec.table import as_list
from doclift.spec.task import CheckSpec
from doclift.workspace.layers import overlaid
from doclift.workspace.patches import changed_lines

__all__ = ["Ask", "Grader"]


@dataclass(frozen=True)
class Grader:
    room: CheckRoom
    ask: Ask | None = None  # without it, judges' checks stay blocked
    blindfold: Blindfold = field(default_factory=Blindfold)

    def grade(self, task: Task, work: Work, earlier: Grade | None = None) -> Grade:
        """With an `earlier` grade, only its blocked checks are run again."""
        changes, restored = restore(work.changes, work.snapshot.file, as_list(task.spec.protect))
        known = {result.name: result for result in (earlier.checks if earlier else []) if not result.blocked}
        todo = [check for check in task.spec.checks if check.name not in known]
        found = self._run_commands(task, work, changes, [check for check in todo if check.run])
        for check in todo:
            finding = found[check.name] if check.run else self._inspect(check, task, work)
            known[check.name] = CheckResult(name=check.name, role=check.role, **finding._asdict())
        return Grade(checks=[known[check.name] for check in task.spec.checks], restored=restored)

    def _run_commands(
        self, task: Task, work: Work, changes: Changes, checks: Sequence[CheckSpec]
    ) -> dict[str, Finding]:
        if not checks:
            return {}
        hidden, found = task.under("hidden"), {}
        ran: Ran = {}

        def untouched(check: CheckSpec) -> Callable[[], Finished]:
            def run() -> Finished:
                with self.room.open(work.snapshot, hidden) as box:
                    return self.room.run(box, check.run or "", check.timeout)[0]

            return run

        try:
            with self.room.open(work.snapshot, overlaid(changes, hidden)) as box:
                for check in checks:
                    found[check.name] = self.room.check(box, check, untouched(check), ran)
        except SandboxError as error:
            return {
                check.name: Finding(None, f"the sandbox failed: {error}", blocked=True) for check in checks
            } | found
        return found

    def _inspect(self, check: CheckSpec, task: Task, work: Work) -> Finding:
        if check.reads is not None:
            return check_reads(as_list(check.reads), work, task.spec.prompt)
        if check.paths_exist:
            return check_paths(work)
        if check.judge:
            return self._judge(check, check.judge, task, work)
        subject, _, wish = check.kind.partition("_")
        text = changed_lines(work.patch) if subject == "diff" else work.answer
        try:
            found = search(getattr(check, check.kind), text)
        except TimeoutError as problem:
            return Finding(None, str(problem), blocked=True)
        if found is None:
            return Finding(wish != "matches", "not found")
        return Finding(wish == "matches", f"found: {found}")

    def _judge(self, check: CheckSpec, spec: JudgeSpec, task: Task, work: Work) -> Finding:
        if check.needs_traffic and work.transcript is None:
            return Finding(None, "the agent's tool calls were not seen")
        if self.ask is None:
            return Finding(None, "the judge has not been asked yet", blocked=True)
        shown = self.blindfold.exhibits(task.spec, check, work.answer, work.patch, work.transcript)
        if "answer" in spec.sees and not any(shown[title] for title in spec.sees):
            return Finding(False, "there is nothing to judge")
        try:
            label, reason = judge(self.ask, spec.by, spec.question, spec.labels, shown)
        except NoReply as problem:
            return Finding(None, f"judge {spec.by} gave no usable reply: {problem}", blocked=True)
        return Finding(label in spec.pass_, reason[:2000], label=label)
