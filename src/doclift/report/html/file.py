"""A user's files on a page: their lines in stretches, with what was found beside each rule."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from doclift.report.html.marks import MarkRow

_MOST_ALIKE = 3  # findings in the same words that stand open


@dataclass(frozen=True)
class BreachLine:
    """How a rule was broken once."""

    text: str
    source: str  # in words
    trial_id: str | None  # None if it is from a log


@dataclass(frozen=True)
class RuleNote:
    """What was found of one rule for one agent."""

    file: str
    lines: tuple[int, int]
    verdict: str  # which gives the colour
    label: str  # the verdict in words
    facts: list[str]
    evidence: str
    is_open: bool
    new_text: str | None = None
    breaches: Sequence[BreachLine] = ()
    trials: Sequence[tuple[str, Sequence[MarkRow]]] = ()  # each group after what its marks mean
    tasks: Sequence[str] = ()  # whose trials are the evidence, where no single trials are


@dataclass(frozen=True)
class Stretch:
    """A rule, or the lines between two."""

    first: int
    lines: list[str]
    notes: Sequence[RuleNote] = ()  # one for each agent

    @property
    def tone(self) -> str:
        """The verdict that gives a rule its colour. Where agents disagree, none does."""
        verdicts = {note.verdict for note in self.notes}
        return verdicts.pop() if len(verdicts) == 1 else ""


@dataclass(frozen=True)
class AnnotatedFile:
    path: str
    stretches: list[Stretch]

    @property
    def notes(self) -> list[RuleNote]:
        return [note for stretch in self.stretches for note in stretch.notes]

    @property
    def verdicts(self) -> set[str]:
        return {note.verdict for note in self.notes}

    @property
    def said(self) -> str:
        """All that stands beside the rules."""
        return " ".join(" ".join([note.evidence, *note.facts]) for note in self.notes)


def annotated_files(texts: Mapping[str, str], notes: Sequence[RuleNote]) -> list[AnnotatedFile]:
    """Put each note beside its rule. One that repeats several others is folded."""
    by_file: dict[str, dict[tuple[int, int], list[RuleNote]]] = defaultdict(lambda: defaultdict(list))
    said = Counter[tuple[str, str]]()
    for note in notes:
        said[note.file, note.evidence] += 1
        is_news = said[note.file, note.evidence] <= _MOST_ALIKE
        by_file[note.file][note.lines].append(note if is_news else replace(note, is_open=False))
    return [AnnotatedFile(path, list(_stretches(text, by_file[path]))) for path, text in texts.items()]


def _stretches(text: str, by_rule: Mapping[tuple[int, int], Sequence[RuleNote]]) -> Iterator[Stretch]:
    """Cut a text at the first and last lines of its rules."""
    lines = text.removesuffix("\n").split("\n")
    done = 0
    for first, last in sorted(by_rule):
        if first > done + 1:
            yield Stretch(done + 1, lines[done : first - 1])
        yield Stretch(first, lines[first - 1 : last], by_rule[first, last])
        done = max(done, last)
    if done < len(lines):
        yield Stretch(done + 1, lines[done:])
