"""A review with trials: checks, logs, trials, other wordings, and a last test of the edited files."""

from collections.abc import Iterator
from contextlib import suppress

from doclift.authoring.rules.file import RulesFile
from doclift.authoring.rules.writer import Batch, RuleWriter
from doclift.doctor.preflight import preflight, preflight_questions
from doclift.files import read_bytes, write_atomically
from doclift.instructions.catalog import ListedRule
from doclift.records.halt import Halt
from doclift.records.run import Run
from doclift.report.numbers import dollars
from doclift.runner.active_run import ActiveRun
from doclift.runner.planning import make_plan
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.stops import Stopped
from doclift.runner.study import Outlook, Study
from doclift.spec.proved import PROVED, load_proved
from doclift.spec.rules import RULES_FILE, load_rules
from doclift.stats.review.course import LAST_STEP_SHARE
from doclift.studies.review.course import conclude_course, start_course
from doclift.studies.review.experiment import head_task
from doclift.studies.review.laboratory import AgentLaboratory
from doclift.studies.review.measurements import (
    start_measurements,
)
from doclift.studies.review.proofs import follow_edits, write_proofs
from doclift.studies.review.report import ReviewReport, leave_files, read_report
from doclift.studies.review.result import ReviewOptions, read_result, store_result
from doclift.studies.review.state import ReviewState
from doclift.studies.review.survey import Survey
from doclift.studies.review.words import spend_words
from doclift.wording import count, one_line, some

_PROVED_COPY = "proved.toml"
_NEWS = {
    "needed": "{agent} needs it",
    "habit": "{agent} does it anyway",
    "ignored": "{agent} ignores it",
    "harm": "it harms a task for {agent}",
}


class ReviewStudy(Study[ReviewReport]):
    """Gives every rule an action, and edits the files. `prepared` has the review's own arms."""

    noun = "trials"

    def __init__(
        self, prepared: PreparedExperiment, survey: Survey, options: ReviewOptions, writer: str
    ) -> None:
        """`writer` is the agent that is asked for checks and wordings."""
        self.prepared = prepared
        self._survey = survey
        self._options = options
        self._writer_name = writer
        self._head = head_task(prepared)
        self._tasks = list(prepared.experiment.tasks.values())
        agents = [*prepared.spec.agents, writer]
        pending = make_plan(prepared, "review", [*self._tasks, self._head], options=options, agents=agents)
        self._proved_path = survey.checkout.tree.root / PROVED
        self._proved = load_proved(self._proved_path)
        copies = {_PROVED_COPY: read_bytes(self._proved_path)} if self._proved_path.exists() else {}
        self.pending = pending.with_inputs(copies, {})
        survey.versions = {name: planned.version for name, planned in pending.plan.agents.items()}
        self._file = RulesFile(prepared.experiment.rules_path)
        if follow_edits(self._proved, survey.listed, self._file):
            survey.use_entries(load_rules(self._file.path))
        self._checks = RuleWriter(survey.listed, self._file, filter(survey.sent_to, survey.listed.rules))
        self._said: set[tuple[str, ListedRule]] = set()

    def is_unfinished(self, run: Run) -> bool:
        return not read_result(run).is_final

    def outlook(self, earlier: Run | None) -> Outlook:
        if earlier and not self.is_unfinished(earlier):
            return Outlook([], spends=False)
        words = list(self._plan_words())
        if earlier:
            spent = spend_words(read_report(earlier).review)
            words.append(f"This goes on with an unfinished review, and pays for nothing twice. {spent}")
        return Outlook(words, spends=True)

    def _plan_words(self) -> Iterator[str]:
        spec = self.prepared.spec
        listed = self._survey.listed
        errors = sum(finding.severity == "error" for finding in self._survey.findings)
        yield (
            f"{count(len(listed.rules), 'rule')} in {some(list(listed.texts), 3)}. "
            f"Lint finds {count(errors, 'error')}."
        )
        steps = []
        if self._checks.missing:
            steps.append(f"{self._writer_name} writes checks for {count(len(self._checks.missing), 'rule')}.")
        steps.append("Your agents' logs are read, on this machine, to guide the spending.")
        tasks = f"{count(len(self._tasks), 'task')} and short probes" if self._tasks else "short probes"
        steps.append(f"Trials of {some(list(spec.agents))} on {tasks}, with the instructions and without.")
        steps.append("Other wordings are tried for the rules that are ignored.")
        steps.append(f"The edited files are tested, with at most {LAST_STEP_SHARE:.0%} of the budget.")
        yield from (f"{number}. {step}" for number, step in enumerate(steps, 1))
        if self._proved.rules:
            yield f"What {PROVED} holds is not paid for again, unless its rule or the model has changed."
        limit = "There is no budget (--budget sets one)"
        if spec.budget_usd is not None:
            limit = f"It spends at most {dollars(spec.budget_usd)}"
        yield (
            f"{limit}, at up to {dollars(spec.max_cost_usd)} an attempt. "
            f"It stops when nothing more can be settled."
        )

    def rehearse(self) -> None:
        preflight(self.prepared, [*self._tasks, self._head])
        if self._writer_name not in self.prepared.spec.agents:
            preflight_questions(self.prepared, [self._writer_name])

    def work(self, active: ActiveRun) -> None:
        run = active.run
        if not self.is_unfinished(run):
            return
        budget = active.budget
        if not (budget.attempts or budget.spent_usd or budget.covers(1)):
            active.rules.stop(Halt(kind="budget", message=budget.shortfall(1)))
        notes = list(self._notes_on_tasks())
        if not active.halt:
            notes += self._write_checks(active)
        proved = load_proved(run.inputs / _PROVED_COPY)
        measured = start_measurements(self._survey, proved, with_judges=self.prepared.spec.judge_rules)
        measured.is_edit_tested = False
        state = ReviewState(self._survey, measured, self._options.lean, run.path.parent, notes=notes)
        course = start_course(self.pending.plan, self._tasks, state, proved)
        self._tell_news(state, run, quietly=True)
        store_result(run, state.result(is_final=False))
        if active.halt:
            return
        lab = AgentLaboratory(
            active, state, course, self._head, self._writer_name, lambda: self._tell_news(state, run)
        )
        with suppress(Stopped):
            course.conduct(lab)
            conclude_course(run, self._tasks, state, course, lab)
            write_proofs(self._proved_path, state, proved)
            leave_files(run, state)
            return
        store_result(run, state.result(is_final=False))

    def report(self, run: Run) -> ReviewReport:
        return read_report(run)

    def _notes_on_tasks(self) -> Iterator[str]:
        """What the trials lack, for a reader who did not see the run."""
        if not self._tasks:
            yield "There was no full task, so the trials say nothing about whether the agent's work succeeds."
        if self.prepared.spec.setup and not self.prepared.setup_of(self._head):
            yield (
                "The project's `setup` failed on the newest commit. So for short requests the agent had no "
                "dependencies installed, and may have acted otherwise than it would for you."
            )

    def _write_checks(self, active: ActiveRun) -> list[str]:
        """Complete rules.toml, and keep a copy with which the run goes on. Returns notes on what it lacks."""
        copy = active.run.path / "review" / RULES_FILE
        if not copy.exists():
            self._checks.tidy()
            snapshot = self.prepared.snapshot(self._head, None)

            def write(batch: Batch) -> int:
                return len(self._checks.write(active, self._writer_name, snapshot, batch))

            batches = {f"Checks from {batch[1].place}": batch for batch in self._checks.batches}
            active.each(batches, write, lambda rules: f"{count(rules, 'rule')} sorted")
            if active.halt:
                return []
            write_atomically(
                copy, read_bytes(self._file.path) if self._file.path.exists() else "format = 1\n"
            )
        self._survey.use_entries(load_rules(copy))
        missing = sum(not rule.entries for rule in filter(self._survey.sent_to, self._survey.listed.rules))
        if missing:
            return [
                f"{self._writer_name} gave no usable reply for {count(missing, 'rule')}, "
                f"which went unchecked."
            ]
        return []

    def _tell_news(self, state: ReviewState, run: Run, *, quietly: bool = False) -> None:
        """Say each new finding, and store it, so that a report of a run that is killed has it."""
        measured = state.measured
        has_news = False
        for rule in self._survey.listed.rules:
            for agent in self._survey.agents:
                finding = "harm" if (agent, rule) in measured.harms else measured.finding(agent, rule)
                if finding and (agent, rule) not in self._said:
                    self._said.add((agent, rule))
                    has_news = not quietly
                    if has_news:
                        self.prepared.say(
                            f"{rule.place}: {_NEWS[finding].format(agent=agent)}: {one_line(rule.text, 70)}"
                        )
        if has_news:
            store_result(run, state.result(is_final=False))
