"""A second way to run tests that cannot run, kept only while it may help."""

import re
import threading
from collections.abc import Callable
from typing import TypeVar

from doclift.authoring.mine.fail_to_pass import SOME_FAIL, Unusable

RunOutcome = TypeVar("RunOutcome")

_MISSING = re.compile(
    r"(?:cannot|could ?not|failed to) (?:find|locate|resolve|load)|no (?:module named|such file)|ENOENT"
    r"|not[ _]found|does not exist|(?:not|run|must)\b.{0,30}\b(?:buil[dt]|install|generat|initiali[sz])",
    re.I,
)


class Remedy:
    """Is tried on the failures that it `may_mend`, until it has failed `tries` times without ever helping."""

    def __init__(self, may_mend: Callable[[Unusable], bool], tries: int) -> None:
        self._may_mend = may_mend
        self._has_helped = False
        self._tries_left = tries
        self._lock = threading.Lock()

    def apply(self, failure: Unusable, run: Callable[[], RunOutcome]) -> RunOutcome:
        """The result of `run`, or else the first failure is raised again."""
        with self._lock:
            if not self._may_mend(failure) or not (self._has_helped or self._tries_left):
                raise failure
            self._tries_left = max(self._tries_left - 1, 0)
        try:
            ran = run()
        except Unusable:
            raise failure from None
        self._has_helped = True
        return ran


def lacks_something(failure: Unusable) -> bool:
    """Whether tests miss a file or a program. Neither a build nor a fuller setup mends anything else."""
    return failure.broken and bool(_MISSING.search(failure.output))


def passes_nothing(failure: Unusable) -> bool:
    """Whether not one test passed, as when a runner is started in the wrong folder."""
    return failure.broken and failure.reason != SOME_FAIL
