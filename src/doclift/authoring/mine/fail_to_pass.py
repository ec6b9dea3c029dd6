"""Running a commit's tests before and after it, to find those that it makes pass."""

import re
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from doclift.authoring.mine.stacks import Suite
from doclift.authoring.roles import is_named_test
from doclift.files import decode
from doclift.git import Changes
from doclift.grading.commands import CANNOT_START, CheckSandbox
from doclift.grading.junit import JunitCase, statuses
from doclift.sandbox import Finished
from doclift.workspace.snapshot import Snapshot

_SECONDS = 600
_GRACE_SECONDS = 35  # without the change, tests may take this much more than five times as long
_FIRST_RUN_SECONDS = 70
_NOTHING_TO_FIX = "no test goes from failing to passing"
SOME_FAIL = "no test starts to pass, and some fail on the commit itself"
_LINES_KEPT = 12
# What installers print whether or not they fail, and the frames of Node's stack.
_NOISE = re.compile(
    r"npm (?:notice|warn|error A complete log)|\[notice\]|Progress: resolved|\s+at \S.*:\d+\)?$"
)
_BUN_UNLOADED = "(unhandled error)"
WHOLE_COMMAND = ""  # the one "test" of a command that writes no report


class Unusable(Exception):
    """A commit makes no task. `broken` means that its tests could not be run at all."""

    def __init__(self, reason: str, detail: str = "", *, broken: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.broken = broken
        self.output = detail
        lines = [line[:200] for line in detail.splitlines() if line.strip() and not _NOISE.match(line)]
        self.detail = "\n".join(lines[-_LINES_KEPT:])


class SlowTests(Exception):
    """A commit's tests did not end in their first run, so proving it would take many minutes."""

    def __init__(self) -> None:
        super().__init__(f"its tests take more than {_FIRST_RUN_SECONDS} seconds")


@dataclass(frozen=True)
class SuiteResult:
    command: str
    fail_to_pass: list[str]
    keep_passing: list[str]
    unsteady: list[str]


class WorkStates(NamedTuple):
    """The changes to the base on which a commit's tests run. Each has the hidden files."""

    hidden: Changes
    solved: Changes
    bare: Changes  # solved, and without the files that any arm removes


class _Outcome(NamedTuple):
    passed: list[str]
    failed: list[str]
    unloaded: list[str]  # test files
    done: Finished

    @property
    def is_green(self) -> bool:
        return bool(self.passed) and self.done.status == 0 and not self.failed

    @property
    def output(self) -> str:
        return re.sub(r"\x1b\[[\d;]*m", "", decode(self.done.stdout + self.done.stderr))


def find_fail_to_pass(
    sandbox: CheckSandbox,
    snapshot: Snapshot,
    suites: list[Suite],
    states: WorkStates,
    *,
    is_patient: bool = True,
) -> list[SuiteResult]:
    """Finds the tests that fail twice without the change and pass twice with it, and those that always pass.

    A result with tests that start to pass comes first. Unless it `is_patient`, it may raise `SlowTests`.
    """
    provers = [_SuiteProver(sandbox, snapshot, suite, states) for suite in suites]
    if not is_patient and any(prover.untouched.done.how == "timed-out" for prover in provers):
        raise SlowTests
    # Many commits break no test by their absence, which one run shows.
    if all(prover.untouched.is_green for prover in provers):
        raise Unusable(_NOTHING_TO_FIX)
    first = [prover.first_round() for prover in provers]
    if not any(tried.fail_to_pass for tried in first):
        if failures := "\n".join(tried.after.output for tried in first if tried.after.failed).strip():
            raise Unusable(SOME_FAIL, failures, broken=True)
        raise Unusable(_NOTHING_TO_FIX)
    unsteady_reason = "its tests are flaky"
    if states.bare != states.solved:
        unsteady_reason += ", or need a file that an arm removes"
    try:
        results = [prover.confirm(tried) for prover, tried in zip(provers, first, strict=True)]
    except Unusable as failure:
        raise Unusable(unsteady_reason, failure.detail) from None
    results.sort(key=lambda result: not result.fail_to_pass)
    if not results[0].fail_to_pass:
        unsteady = "\n".join("\n".join(result.unsteady) for result in results)
        raise Unusable(unsteady_reason, unsteady)
    return results


class _Round(NamedTuple):
    before: _Outcome
    after: _Outcome

    @property
    def fail_to_pass(self) -> list[str]:
        passed_before = set(self.before.passed)
        return [test for test in self.after.passed if test not in passed_before]

    @property
    def seconds_before(self) -> float:
        """How long the tests may take without the change."""
        return min(_GRACE_SECONDS + 5 * self.after.done.seconds, _SECONDS)


class _SuiteProver:
    """Runs one suite without and with a change. Creating it makes the first run, without."""

    def __init__(self, sandbox: CheckSandbox, snapshot: Snapshot, suite: Suite, states: WorkStates) -> None:
        self._run = partial(_run, sandbox, snapshot)
        self.suite = suite
        self.hidden, self.solved, self.bare = states
        self.untouched = self._run(suite.cheap_command(), self.hidden, _FIRST_RUN_SECONDS)

    def first_round(self) -> _Round:
        """Runs the task's own command with the change."""
        tried = _Round(self.untouched, self._run(self.suite.command, self.solved, _SECONDS))
        _require_passes(tried.after)
        was_cut_short = (
            tried.before.done.how == "timed-out" and tried.before.done.seconds < tried.seconds_before
        )
        if was_cut_short:
            tried = tried._replace(before=self._run(self.suite.command, self.hidden, tried.seconds_before))
        _require_end(tried.before)
        return tried

    def confirm(self, first: _Round) -> SuiteResult:
        """Runs the tests again, and leaves out each that ends in another way."""
        after = self._run(self.suite.cheap_command(), self.bare, _SECONDS)
        _require_passes(after)
        before = self._before_again(first)
        _require_end(before)
        fixed_again = set(after.passed) - set(before.passed)
        kept_again = set(after.passed) & set(first.before.passed) - set(before.failed)
        fail_to_pass = [test for test in first.fail_to_pass if test in fixed_again]
        keep_passing = [test for test in first.after.passed if test in kept_again]
        unsteady = {*first.after.passed, *after.passed} - {*fail_to_pass, *keep_passing}
        return SuiteResult(self.suite.command, fail_to_pass, keep_passing, sorted(unsteady))

    def _before_again(self, first: _Round) -> _Outcome:
        """Runs again without the change: at least the tests that must fail there."""
        if first.before.unloaded and not first.before.passed:
            return first.before  # where nothing even loads, no test can pass by chance
        command = self.suite.cheap_command(first.fail_to_pass)
        return self._run(command, self.hidden, first.seconds_before)


def _require_end(before: _Outcome) -> None:
    if before.done.how == "timed-out" or before.done.status in CANNOT_START:
        raise Unusable("its tests hang or cannot start without the change", before.output)


def _require_passes(outcome: _Outcome) -> None:
    if outcome.done.how == "timed-out":
        raise Unusable(f"its tests take more than {_SECONDS} seconds", outcome.output)
    if outcome.done.status in CANNOT_START:
        raise Unusable("its tests cannot start", outcome.output, broken=True)
    if outcome.unloaded:
        detail = f"{outcome.output}\nNot loaded: {', '.join(outcome.unloaded)}"
        raise Unusable("a test file fails to load on the commit itself", detail, broken=not outcome.passed)
    if not outcome.passed:
        raise Unusable("its tests do not pass on the commit itself", outcome.output, broken=True)


def _run(
    sandbox: CheckSandbox, snapshot: Snapshot, command: str, changes: Changes, seconds: float
) -> _Outcome:
    with sandbox.open(snapshot, changes) as box:
        done, cases = sandbox.run(box, command, seconds)
    if done.how == "service-failed":
        raise Unusable("a service did not get ready", decode(done.stderr), broken=True)
    if "{junit}" not in command:
        passed = [WHOLE_COMMAND] if done.status == 0 else []
        return _Outcome(passed, [], [], done)
    modules = _python_modules(changes)
    results = statuses(cases, [_name(case, modules) for case in cases])
    # Runners report a file that does not load as one failed test of its name.
    failed_names = (
        modules.get(case.name, case.name.removeprefix(f"{box.workspace}/"))
        for case in cases
        if case.status == "failed"
    )
    unloaded = [name for name in failed_names if any(f"/{path}".endswith(f"/{name}") for path in changes)]
    unloaded += ["a test file" for case in cases if case.name == _BUN_UNLOADED]
    passed = [test for test, status in results.items() if status == "passed"]
    failed = [test for test, status in results.items() if status == "failed"]
    return _Outcome(passed, failed, unloaded, done)


def _python_modules(changes: Changes) -> dict[str, str]:
    """Python's test files by their dotted names, as pytest spells both from any folder above them."""
    modules = {}
    for path in changes:
        if is_named_test(path) and path.endswith(".py"):
            parts = path.split("/")
            for start in range(len(parts)):
                modules[".".join(parts[start:]).removesuffix(".py")] = "/".join(parts[start:])
    return modules


def _name(case: JunitCase, modules: dict[str, str]) -> str:
    """As its runner prints it. `modules` gives Python's files by their dotted names."""
    for module, path in modules.items():
        if f"{case.classname}.".startswith(f"{module}."):
            return path + case.classname.removeprefix(module).replace(".", "::") + f"::{case.name}"
    joint = " > " if case.classname.endswith(("js", "ts", "sx")) else "::"
    return f"{case.classname}{joint}{case.name}" if case.classname else case.name
