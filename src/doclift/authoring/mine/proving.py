"""From one commit to a task whose checks are known to work."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from doclift.authoring.demands import Change
from doclift.authoring.mine.candidates import kind_of
from doclift.authoring.mine.fail_to_pass import SuiteResult, Unusable, WorkStates, find_fail_to_pass
from doclift.authoring.mine.history import Commit
from doclift.authoring.mine.issues import linked_issue
from doclift.authoring.mine.prompt import PromptDraft
from doclift.authoring.mine.remedy import Remedy, lacks_something, passes_nothing
from doclift.authoring.mine.setups import Setups
from doclift.authoring.mine.stacks import Suite, find_suites
from doclift.authoring.mine.writing import MinedTask
from doclift.authoring.roles import Roles, is_benchmark, is_code, is_lock, is_named_test
from doclift.git import Changes, CommitTree, EditedTree, File, Repo
from doclift.grading.protect import restore
from doclift.runner.prepared import PreparedExperiment
from doclift.spec.setup import SetupSteps, setup_steps
from doclift.spec.table import as_list
from doclift.workspace.base import Base
from doclift.workspace.layers import overlaid
from doclift.workspace.patches import make_patch
from doclift.workspace.private import PrivatePaths
from doclift.workspace.selection import HOOKS, matching_files
from doclift.workspace.snapshot import Snapshot

NO_RUNNER = "none of its test files is for a known test runner: give one with --test"
_MOST_KEPT_PASSING = 2000  # so that task.toml stays within its size limit


@dataclass(frozen=True)
class Prover:
    prepared: PreparedExperiment
    repo: Repo
    setups: Setups
    test_command: str | None
    is_chosen: bool  # the user named the commits
    _building: Remedy = field(default_factory=lambda: Remedy(lacks_something, tries=3))
    _running_at_root: Remedy = field(default_factory=lambda: Remedy(passes_nothing, tries=3))

    def prove(self, commit: Commit, *, is_patient: bool) -> MinedTask:
        """Makes a task, or raises `Unusable` or `SlowTests`. What needs no setup is decided first."""
        parent = CommitTree(self.repo, commit.parents[0])
        changes = self._public(commit.changes(self.repo))
        tests, reference = split_changes(Roles(CommitTree(self.repo, commit.id)), changes)
        if not tests and commit.files("test"):
            raise Unusable("it only deletes tests")
        suites = self._suites(parent, list(tests), changes)
        self._require_setup_for(suites, commit)
        issue = linked_issue(self.repo, commit.message)
        draft = PromptDraft(
            issue.text if issue else commit.text, Change(parent, reference, dict(tests)), is_issue=bool(issue)
        )
        draft.require_solvable()
        if not self.is_chosen:
            draft.require_description()

        hidden = dict(tests)
        for suite in suites:
            hidden |= suite.helpers
        run = partial(self._run_suites, suites, hidden, reference, is_patient)
        (results, patch), steps = self.setups.run_on_parent(commit, run)
        failing = []
        for result in results:
            failing += result.fail_to_pass
        return MinedTask(
            commit=commit,
            kind=kind_of(commit),
            prompt=draft.text(failing),
            prompt_source=f"issue {issue.number}" if issue else "its message",
            steps=self._own_steps(steps),
            hidden=hidden,
            reference=patch,
            suites=results,
        )

    def _public(self, changes: Changes) -> Changes:
        tree = EditedTree(None, {path: file or File(b"") for path, file in changes.items()})
        public = PrivatePaths.of(self.prepared.experiment, self.repo).public_paths(tree)
        return {path: changes[path] for path in public}

    def _suites(self, parent: CommitTree, tests: list[str], changes: Changes) -> list[Suite]:
        tests = [path for path in tests if not is_benchmark(path)]
        if self.test_command:
            runnable = list(filter(is_named_test, tests)) or list(filter(is_code, tests)) or tests
            return [Suite(self.test_command.replace("{tests}", shlex.join(runnable)))]
        if suites := find_suites(parent, tests, changes):
            return suites
        raise Unusable(NO_RUNNER)

    def _require_setup_for(self, suites: list[Suite], commit: Commit) -> None:
        installed = self.setups.languages(commit)
        for suite in suites:
            if installed and suite.language and suite.language not in installed:
                raise Unusable(f"it has tests of a {suite.language} project that setup does not install")

    def _own_steps(self, steps: SetupSteps) -> SetupSteps:
        """The keys that a task must have, since the experiment's do not fit its base."""
        inherited = setup_steps(self.prepared.spec)
        if steps == inherited:
            return SetupSteps(None)
        if steps.setup == inherited.setup:
            return steps._replace(setup=None)
        return steps

    def _run_suites(
        self, suites: list[Suite], hidden: dict[str, File], reference: Changes, is_patient: bool, base: Base
    ) -> tuple[list[SuiteResult], bytes]:
        """The result of each suite, and the reference as a patch on this base."""
        snapshot = Snapshot(base, {})
        solution = restore(reference, snapshot.file, [])[0]
        bare = overlaid(solution, dict.fromkeys(self._removed_by_arms(snapshot)))
        states = WorkStates(dict(hidden), overlaid(solution, hidden), overlaid(bare, hidden))

        def run(chosen: list[Suite]) -> list[SuiteResult]:
            return find_fail_to_pass(
                self.prepared.check_sandbox, snapshot, chosen, states, is_patient=is_patient
            )

        results = self._run_with_remedies(run, suites)
        kept = [replace(result, keep_passing=result.keep_passing[:_MOST_KEPT_PASSING]) for result in results]
        return kept, make_patch(snapshot.file, reference)

    def _run_with_remedies(
        self, run: Callable[[list[Suite]], list[SuiteResult]], suites: list[Suite]
    ) -> list[SuiteResult]:
        """Tests that cannot run are tried from their project's root, and then after a build."""
        remedies = [
            (self._running_at_root, [suite.from_root or suite for suite in suites]),
            (self._building, [suite.built_first() for suite in suites]),
        ]
        try:
            return run(suites)
        except Unusable as failure:
            for remedy, changed in remedies:
                if changed != suites:
                    with suppress(Unusable):
                        return remedy.apply(failure, partial(run, changed))
            raise

    def _removed_by_arms(self, snapshot: Snapshot) -> set[str]:
        removed: set[str] = set()
        for arm in self.prepared.spec.arms.values():
            for edit in arm.edits:
                globs = [glob for glob in as_list(edit.remove or []) if glob != HOOKS]
                removed.update(matching_files(snapshot.tree, globs))
        return removed


def split_changes(roles: Roles, changes: Changes) -> tuple[dict[str, File], Changes]:
    """Splits a commit into its tests and its reference solution."""
    tests = {}
    reference = {}
    for path, file in changes.items():
        role = roles.of(path)
        if file and role == "test":
            tests[path] = file
        # Arms decide on the instructions, and checks have no network in which to follow a lock file.
        elif role != "instructions" and not is_lock(path):
            reference[path] = file
    return tests, reference
