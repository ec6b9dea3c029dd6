"""A second way to run tests that cannot run, kept only while it may help."""

import re
import threading
from collections.abc import Callable
from typing import TypeVar

from doclift.authoring.mine.fail_to_pass import Unusable

RunOutcome = TypeVar("RunOutcome")

_MISSING = re.compile(
    r"(?:cannot|could ?not|failed to) (?:find|locate|resolve|load)|no (?:module named|such file)|ENOENT"
    r"|not[ _]found|does not exist|(?:not|run|must)\b.{0,30}\b(?:buil[dt]|install|generat|initiali[sz])",
    re.I,
)


class Remedy:
    """Is tried on tests that lack something, until it has failed `tries` times without ever helping."""

    def __init__(self, tries: int) -> None:
        self.has_helped = False
        self._tries_left = tries
        self._lock = threading.Lock()

    def apply(self, failure: Unusable, run: Callable[[], RunOutcome]) -> RunOutcome:
        """The result of `run`, or else the first failure is raised again."""
        with self._lock:
            if not _lacks_something(failure) or not (self.has_helped or self._tries_left):
                raise failure
            self._tries_left = max(self._tries_left - 1, 0)
        try:
            ran = run()
        except Unusable:
            raise failure from None
        self.has_helped = True
        return ran


def _lacks_something(failure: Unusable) -> bool:
    """Whether tests miss a file or a program. Neither a build nor a fuller setup mends anything else."""
    return failure.broken and bool(_MISSING.search(failure.output))
