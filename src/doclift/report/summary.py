"""The four parts with which every report starts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

TRIAL_MEANS = "A trial is one try at one task."
FINISH_THE_RUN = "Finish the run first: give the same command again."


@dataclass(frozen=True)
class Summary:
    """A report in plain words, for a reader who did not run it and knows no statistics.

    Each part is plain text and is never empty. A line is a paragraph, and a command stands between backticks.
    It is sent to others, so it holds no path of this machine.
    """

    title: str
    tested: str
    found: str
    sure: str
    advice: str

    @property
    def parts(self) -> dict[str, str]:
        """The four parts in reading order, by their headings."""
        return {
            "What was tested": self.tested,
            "What was found": self.found,
            "How sure that is": self.sure,
            "What to do": self.advice,
        }


def paragraph(*sentences: str | None) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, sentences))


def paragraphs(texts: Iterable[str | None]) -> str:
    """Put each text that is not empty on a line of its own. One that is repeated stands once."""
    return "\n".join(dict.fromkeys(filter(None, texts)))


def listed(words: Iterable[str]) -> str:
    """A list as a person says it: "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def tally(counts: Mapping[str, int], meanings: Mapping[str, str]) -> str:
    """Each count that is not zero with its meaning, such as "2 kept, 1 not tried yet"."""
    return ", ".join(f"{counts[name]:,} {meaning}" for name, meaning in meanings.items() if counts.get(name))
