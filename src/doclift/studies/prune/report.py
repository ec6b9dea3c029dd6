"""A pruning's report in every format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doclift.records.run import Run
from doclift.report.outline import OutlineReport, apply_words
from doclift.report.summary import Summary
from doclift.report.table import Table
from doclift.studies.prune.outcome import PATCH_NAME, Pruning, read_pruning
from doclift.studies.prune.page import prune_page
from doclift.studies.prune.summary_words import prune_summary
from doclift.studies.prune.words import prune_details, prune_json
from doclift.wording import count


@dataclass(frozen=True)
class PruneReport(OutlineReport):
    pruning: Pruning

    @property
    def is_complete(self) -> bool:
        return not (self.pruning.trials_left or self.pruning.blocked)

    @property
    def blocked_words(self) -> str | None:
        if not self.pruning.blocked:
            return None
        return (
            f"{count(len(self.pruning.blocked), 'trial')} blocked (not measured). The same command will "
            "not resume them. "
            "Fix the cause. --retry-blocked then tries those of the comparisons again; "
            "a search needs a new run."
        )

    def summary(self) -> Summary:
        return prune_summary(self.pruning)

    def local_words(self) -> Iterator[str]:
        if self.pruning.patch_status in ("confirmed", "unconfirmed"):
            yield apply_words(self.pruning.run.path / PATCH_NAME)

    def details(self) -> Iterator[str | Table]:
        return prune_details(self.pruning)

    def json(self) -> dict[str, Any]:
        return prune_json(self.pruning)

    def html(self) -> str:
        return prune_page(self.pruning, self.summary())


def read_report(run: Run) -> PruneReport:
    return PruneReport(read_pruning(run))
