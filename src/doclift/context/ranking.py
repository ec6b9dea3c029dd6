"""From evidence to an order. Scores are log-odds.

The weights are rounded from a softmax regression on commit messages that cite a record. The limit on
recency and the cut-offs were chosen on such messages too. The relevance bar suits this model only.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doclift.context.documents import IndexedDocument
from doclift.context.evidence import RecordScores
from doclift.context.references import References
from doclift.context.words import Scores

# How well a record fits the task.
_WORDS = 4
_MEANING = 15
_PATHS = 1
# What is known of it besides.
_DECISION = 3
_CITED_BY_MATCHES = 0.6
_MOST_FOR_RECENCY = 3  # a limit, so that recency cannot lift a record over one that fits much better
_CLEAR_LEAD = 1  # a record that fits this much better than every other is first, whatever its age
_FAR_BEHIND = 7
_NEARLY = 0.05
_TIED_TO_A_PATH = 0.25


class Ranking:
    def __init__(
        self, documents: Sequence[IndexedDocument], references: References, activity: Scores
    ) -> None:
        self._references = references
        self._is_decision = np.array([document.is_decision for document in documents])
        newness = 0.5 / (1 + _newer_records(documents))
        self._recency = np.minimum(activity + newness, 1)

    def order(self, evidence: RecordScores) -> list[int]:
        """The relevant records, best first. Recency and citations order them, and make none relevant."""
        fit = _WORDS * evidence.words + _MEANING * evidence.meaning + _PATHS * evidence.paths
        asked_for = (evidence.cited > 0) & self._is_decision
        shown = asked_for | (_relevant(evidence) & (fit >= fit.max() - _FAR_BEHIND))
        scores = fit + self._bonus(fit)
        if (leader := _clear_leader(fit + self._is_decision)) is not None:
            scores[leader] = math.inf
        return [int(place) for place in np.lexsort((-scores, ~asked_for)) if shown[place]]

    def _bonus(self, fit: Scores) -> Scores:
        """What each record gains by its kind, by citations from the best matches, and by being recent."""
        cited = np.log1p(len(fit) * self._references.passed_on(_softmax(fit)))
        kind = _DECISION * self._is_decision
        bonus: Scores = kind + _CITED_BY_MATCHES * cited + _MOST_FOR_RECENCY * self._recency
        return bonus


def _relevant(evidence: RecordScores) -> NDArray[np.bool_]:
    """Those closer than chance allows. The surer the best is, the further the others may fall short."""
    by_chance = 0.55 + 0.02 * math.log(len(evidence.closest))  # the best cosine of an unrelated task
    margin = evidence.closest + 0.2 * evidence.coverage**2 - by_chance
    allowance = min(max(float(margin.max()), 0), _NEARLY)
    return (margin >= -allowance) | (evidence.paths >= _TIED_TO_A_PATH)


def _clear_leader(scores: Scores) -> int | None:
    best = int(scores.argmax())
    return best if (scores > scores[best] - _CLEAR_LEAD).sum() == 1 else None


def _softmax(scores: Scores) -> Scores:
    weights: Scores = np.exp(scores - scores.max())
    return weights / float(weights.sum())


def _newer_records(documents: Sequence[IndexedDocument]) -> Scores:
    """How many of its kind are newer than each. One with no date takes that of the file before it."""
    dates: list[str] = []
    date = ""
    for document in documents:
        date = document.date or date
        dates.append(date)
    newer = np.zeros(len(documents))
    seen = Counter[bool]()
    for place in sorted(range(len(documents)), key=lambda place: (dates[place], place), reverse=True):
        kind = documents[place].is_decision
        newer[place] = seen[kind]
        seen[kind] += 1
    return newer
