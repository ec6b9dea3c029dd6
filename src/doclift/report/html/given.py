"""The text that a trial was given, as far as its run folder holds it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from doclift.files import decode, digest
from doclift.limits import INSTRUCTION_FILE_BYTES
from doclift.records.plan import PlannedTrial
from doclift.records.run import Run
from doclift.records.transcript import Transcript

_GAP = "[…]"


class GivenText(NamedTuple):
    name: str  # a path, or a few words
    text: str | None  # None: the run folder has no copy
    note: str = ""


class ArmTexts:
    """Finds the texts in which the arms of a plan differ."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def of(self, trial: PlannedTrial) -> list[GivenText]:
        return [*self._files(trial), *self._beside_the_files(trial.arm)]

    def _files(self, trial: PlannedTrial) -> Iterator[GivenText]:
        task = self._run.plan.tasks[trial.task]
        arm = task.arms[trial.arm]
        for path in arm.available:
            text = self._stored.get(arm.instructions.get(path, ""))
            note = ""
            if text is None:
                note = f"The run has no copy of this file. The task began at commit {task.commit[:12]}."
            yield GivenText(path, text, note)

    def _beside_the_files(self, arm: str) -> Iterator[GivenText]:
        spec = self._run.plan.experiment.arms[arm]
        settings = {
            "Put before the request": spec.prompt_prefix,
            "Put after the request": spec.prompt_suffix,
            "Names of its environment variables": "\n".join(spec.env),
            "Its tool servers (MCP)": "\n".join(spec.mcp),
        }
        yield from (GivenText(name, text) for name, text in settings.items() if text)
        yield from self._homes[arm]

    @cached_property
    def _homes(self) -> dict[str, list[GivenText]]:
        homes = {}
        for arm in self._run.plan.experiment.arms:
            folder = self._run.inputs / "homes" / arm
            # Settings are left out, since they may hold secrets.
            pages = [(path, text) for path, text in _texts_in(folder) if path.suffix == ".md"]
            homes[arm] = [GivenText(f"~/{path.relative_to(folder)}", text) for path, text in pages]
        return homes

    @cached_property
    def _stored(self) -> dict[str, str]:
        """The copies among the run's inputs, by the digest under which the plan knows them."""
        stored = {}
        for folder in ("snapshots/files", "snapshots/texts", "instructions"):
            for _, text in _texts_in(self._run.inputs / folder):
                stored[digest(text)] = text
        return stored


def _texts_in(folder: Path) -> Iterator[tuple[Path, str]]:
    if folder.is_symlink():
        return
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= INSTRUCTION_FILE_BYTES:
            yield path, decode(path.read_bytes())


def sent_only_to_each(transcripts: Sequence[Transcript]) -> list[str]:
    """For each of some compared trials, the lines of its first request that not all of them were sent."""
    openings = [_opening(transcript) for transcript in transcripts]
    shared_parts = set.intersection(*map(set, openings))
    own_lines = []
    for opening in openings:
        own_parts = [part for part in opening if part not in shared_parts]
        own_lines.append("\n".join(own_parts).split("\n"))
    shared_lines = set.intersection(*map(set, own_lines))
    return [_without(shared_lines, lines) for lines in own_lines]


def _opening(transcript: Transcript) -> list[str]:
    for exchange in transcript.exchanges:
        if exchange.thread == 0:
            parts = [transcript.parts[position] for position in exchange.sent]
            return [part.text for part in parts if part.kind in ("text", "tool_definition")]
    return []


def _without(shared: set[str], lines: list[str]) -> str:
    """The lines that are not shared. Blank lines and fences between two of them stay."""
    kept: list[str] = []
    skipped: list[str] = []
    for line in lines:
        if line in shared or not line.strip():
            skipped.append(line)
            continue
        if kept:
            has_words = any(map(str.isalnum, "".join(skipped)))
            kept += [_GAP] if has_words else skipped
        kept.append(line)
        skipped = []
    return "\n".join(kept)
