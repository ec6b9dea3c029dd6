"""Which files' text reached the model in a trial: when, how much, and which rules.

Build one `DeliveryIndex` for an arm's files and ask it about each transcript.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from doclift.instructions.phrases import Finder, Phrase, is_recognisable, letters, phrases_of, size_of
from doclift.markdown import split_rules
from doclift.records.delivery import Delivery
from doclift.records.transcript import Transcript

_PATH = re.compile(r"[\w./@+-]{1,500}")
_LABEL = re.compile(r"(?<![\w./@+-])([\w./@+-]+?)(?::|-\d+-)")
_NAME_REACH = 4  # lines between a file's name and its text
_FILE_NAME = re.compile(r"\w\.[a-z]{1,5}\b")
_PASSAGE = 200  # characters
_LEAST_SHARE = 0.2


class Shown(NamedTuple):
    """A text that was sent to the model."""

    text: str
    found: list[tuple[str, int]]  # phrases, with their lines
    echoes: set[str]  # phrases that the model wrote before it was sent them
    call: str  # the arguments of the tool call that this answers
    at_start: bool


def shown_to_model(transcript: Transcript, finder: Finder) -> Iterator[Shown]:
    """The parts that hold any phrase, in the order in which they were sent."""
    calls = {
        part.call_id: part.text for part in transcript.parts if part.kind == "tool_call" and part.call_id
    }
    first = next((exchange.sent for exchange in transcript.exchanges if exchange.thread == 0), [])
    order = (index for exchange in transcript.exchanges for index in [*exchange.sent, *exchange.received])
    echoes: set[str] = set()
    known: set[str] = set()
    for index in dict.fromkeys(order):
        part = transcript.parts[index]
        found = finder.find(part.text)
        keys = {key for key, _ in found}
        if part.role == "assistant":
            echoes = echoes | (keys - known)
        elif found:
            known |= keys
            yield Shown(part.text, found, echoes, calls.get(part.call_id or "", ""), index in first)


class _Known(NamedTuple):
    phrases: list[Phrase]  # those that must arrive for the file to be whole
    keys: frozenset[str]


class DeliveryIndex:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` maps paths to text with plain newlines. Leave links out, or they count as copies."""
        self._texts = files
        self._files: dict[str, _Known] = {}
        self._holders: dict[str, list[str]] = defaultdict(list)
        self._telling: set[str] = set()
        self._rules: dict[str, list[tuple[int, int]]] = {}
        for path, text in files.items():
            phrases = phrases_of(text)
            needed = [phrase for phrase in phrases if not phrase.optional] or phrases
            self._files[path] = _Known(needed, frozenset(phrase.key for phrase in needed))
            self._telling.update(phrase.key for phrase in needed if phrase.telling)
            for key in self._files[path].keys:
                self._holders[key].append(path)
        self._finder = Finder(self._holders)

    def delivered(self, transcript: Transcript, *, prompt: str = "") -> list[Delivery]:
        """The files of which some text arrived, by path. What the `prompt` quotes is no sign of its file."""
        quoted = Counter(key for key, _ in self._finder.find(prompt))
        arrived: dict[str, Counter[str]] = defaultdict(Counter)
        at_start = set()
        for shown in shown_to_model(transcript, self._finder):
            counts = Counter(key for key, _ in shown.found)
            if quoted and quoted <= counts and letters(prompt) in letters(shown.text):
                counts -= quoted
            for path in self._sources(shown, set(counts)):
                arrived[path].update({key: counts[key] for key in self._files[path].keys & counts.keys()})
                if shown.at_start:
                    at_start.add(path)
        return [self._delivery(path, arrived[path], path in at_start) for path in sorted(arrived)]

    def _sources(self, shown: Shown, keys: set[str]) -> Iterator[str]:
        """The files that a text came from. The likeliest goes first, and explains the phrases it shares."""
        named = self._named(shown, keys)
        whole = {path for key in keys for path in self._opened_by(key) if self._files[path].keys <= keys}
        likely = named | self._quoted_at_length(shown, keys - shown.echoes)
        likely |= {path for path in whole if is_recognisable(self._texts[path])}
        ranks = {path: (path in whole, len(self._files[path].keys & keys), path in named) for path in likely}
        unexplained = keys - shown.echoes
        for rank in sorted(set(ranks.values()), reverse=True):
            equals = [path for path in likely if ranks[path] == rank]
            taken = [path for path in equals if path in named & whole or self._files[path].keys & unexplained]
            unexplained = unexplained.difference(*(self._files[path].keys for path in taken))
            yield from taken

    def _quoted_at_length(self, shown: Shown, keys: set[str]) -> set[str]:
        """Code and other docs repeat a sentence here and there, so it takes a passage or much of the text."""
        own = Counter[str]()
        for key in keys & self._telling:
            if len(holders := self._holders[key]) == 1:
                own[holders[0]] += len(key)
        enough = size_of(shown.text) * _LEAST_SHARE if own else 0
        if not _FILE_NAME.search(shown.call):
            enough = min(enough, _PASSAGE)
        return {path for path, length in own.items() if length >= enough}

    def _opened_by(self, key: str) -> Iterator[str]:
        return (path for path in self._holders[key] if self._files[path].phrases[0].key == key)

    def _named(self, shown: Shown, keys: set[str]) -> set[str]:
        """Files that hold some of the text, and that the tool call or the lines just above that text name."""
        lines, by_line = shown.text.split("\n"), defaultdict(set)
        for key, line in shown.found:
            by_line[line].add(key)
        named = {path for path in self._paths_in(shown.call) if self._files[path].keys & keys}
        for number in {line - back for line in by_line for back in range(min(line, _NAME_REACH + 1))}:
            # A known line may itself name other files; only what grep put before it says where it is from.
            known, text = number in by_line, lines[number - 1]
            reach = range(number, number + (1 if known else _NAME_REACH + 1))
            near = keys & {key for line in reach for key in by_line.get(line, ())}
            for path in self._paths_in(" ".join(_LABEL.findall(text)) if known else text):
                held = self._files[path].keys & near
                if held and (known or held & self._telling or self._files[path].phrases[0].key in held):
                    named.add(path)
        return named

    def _paths_in(self, text: str) -> Iterator[str]:
        for word in _PATH.findall(text.replace("\\n", " ")):
            tail = word.rstrip(".")
            while tail and tail not in self._files:
                tail = tail.partition("/")[2]
            if tail:
                yield tail

    def _delivery(self, path: str, arrived: Counter[str], at_start: bool) -> Delivery:
        if path not in self._rules:
            self._rules[path] = [rule.lines for rule in split_rules(self._texts[path])]
        phrases = self._files[path].phrases
        missing = set(_missing_lines(phrases, arrived))
        present = {phrase.line for phrase in phrases} - missing
        spans = ((first, range(first, last + 1)) for first, last in self._rules[path])
        rules = [
            first
            for first, lines in spans
            if missing.isdisjoint(lines) and not (missing and present.isdisjoint(lines))
        ]
        return Delivery(path=path, when="start" if at_start else "later", whole=not missing, rules=rules)


def _missing_lines(phrases: Iterable[Phrase], arrived: Counter[str]) -> Iterator[int]:
    """A sentence that a file repeats must arrive as often, or a cut among the repeats would not show."""
    needed = Counter[str]()
    for phrase in phrases:
        needed[phrase.key] += 1
        if arrived[phrase.key] < (needed[phrase.key] if phrase.telling else 1):
            yield phrase.line
