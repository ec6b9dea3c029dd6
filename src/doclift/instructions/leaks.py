"""Where text that an arm removed still turns up."""

from collections.abc import Iterable, Mapping

from doclift.instructions.delivery import shown_to_model
from doclift.instructions.phrases import Finder, phrases_of
from doclift.records.delivery import Leak
from doclift.records.transcript import Transcript


class RemovedText:
    """The distinctive lines of some files, less those that the arm still has."""

    def __init__(self, before: Mapping[str, str], kept: Iterable[str] = ()) -> None:
        """`before` maps removed or edited files to their former text. A line in a `kept` text is no leak."""
        self._lines: dict[str, Leak] = {}
        for path, text in before.items():
            lines = text.split("\n")
            for key, line, telling, _ in phrases_of(text):
                if telling and key not in self._lines:
                    self._lines[key] = Leak(path=path, line=line, text=lines[line - 1].strip())
        self._finder = Finder(self._lines)
        still_there = {key for text in kept if self._lines for key, _ in self._finder.find(text)}
        self._lines = {key: leak for key, leak in self._lines.items() if key not in still_there}
        self._finder = Finder(self._lines)

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def phrases(self) -> frozenset[str]:
        """What is looked for, as lower-case words."""
        return frozenset(self._lines)

    def in_text(self, text: str) -> list[Leak]:
        """Each removed line once, with where it first stands in the text, however it is wrapped or quoted."""
        first: dict[Leak, int] = {}
        for key, line in sorted(self._finder.find(text), key=lambda found: found[1]):
            first.setdefault(self._lines[key], line)
        return [leak.model_copy(update={"found_at": line}) for leak, line in first.items()]

    def in_transcript(self, transcript: Transcript) -> list[Leak]:
        """The removed lines that were sent to the model, unless the model had written them itself."""
        leaks = {
            self._lines[key]
            for shown in shown_to_model(transcript, self._finder)
            for key, _ in shown.found
            if key not in shown.echoes
        }
        return sorted(leaks, key=lambda leak: (leak.path, leak.line))
