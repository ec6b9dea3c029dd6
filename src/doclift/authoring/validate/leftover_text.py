"""Where text that an arm removes can still be read: other files, the prompt, setup's output, a toolchain."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from doclift.authoring.roles import is_lock
from doclift.authoring.validate.answer_leaks import prompt_place
from doclift.authoring.validate.evidence import SolutionGrades
from doclift.files import decode
from doclift.instructions.kinds import PROSE
from doclift.instructions.leaks import RemovedText
from doclift.limits import MIB
from doclift.records.delivery import Leak
from doclift.runner.delivery import removed_text, texts
from doclift.workspace.snapshot import Snapshot

_MOST_FILES = 10
_LONG_LINE = 8  # words
_LARGEST_FILE = 2 * MIB
_OTHERS_CODE = re.compile(r"/(?:node_modules|(?:site|dist)-packages|target|\.venv|\.yarn|\.pnpm-store)/")
_LABEL = re.compile(r"\W*(?:\w+ ){0,3}\w+:\W*")  # such as "Why this matters:", which says nothing by itself
_METADATA = ("METADATA", "PKG-INFO")  # these hold a package's README
_ONLY_WORDS = bytes(
    ord(chr(code).lower()) if chr(code).isalnum() and code < 128 else 32 for code in range(256)
)

_Places = dict[str, list[Leak]]


def leftover_text(evidence: SolutionGrades) -> Iterator[str]:
    """Warnings, each with a place that still holds removed text."""
    for arm, snapshot in evidence.snapshots.items():
        places: _Places = {}
        for fuller in _to_compare(evidence, arm):
            if removed := removed_text(fuller, snapshot):
                places = _find(evidence, snapshot, removed) | places
        for place, leaks in list(places.items())[:_MOST_FILES]:
            first = leaks[0]
            more = f" and {len(leaks) - 1} more" if len(leaks) > 1 else ""
            yield (
                f'{place} still holds text that arm "{arm}" removes: '
                f'{first.path}:{first.line} "{first.text[:80]}"{more}'
            )
        if len(places) > _MOST_FILES:
            yield f'{len(places) - _MOST_FILES} more files still hold text that arm "{arm}" removes'


def _to_compare(evidence: SolutionGrades, arm: str) -> list[Snapshot]:
    """The control is compared with every arm. The base's own instructions are no treatment once replaced."""
    prepared = evidence.prepared
    others = [name for name in evidence.snapshots if name != arm and prepared.spec.control in (name, arm)]
    snapshots = [evidence.snapshots[name] for name in others]
    if not any(_replaces_instructions(evidence, name) for name in evidence.snapshots):
        snapshots.append(evidence.unedited)
    return list({snapshot.digest: snapshot for snapshot in snapshots}.values())


def _replaces_instructions(evidence: SolutionGrades, arm: str) -> bool:
    return any(edit.instructions for _, edit in evidence.prepared.edits_of(arm))


def _find(evidence: SolutionGrades, snapshot: Snapshot, removed: RemovedText) -> _Places:
    phrases = removed.phrases
    places = {}
    if leaks := removed.in_text(evidence.task.spec.prompt):
        line = evidence.task.spec.prompt.split("\n")[(leaks[0].found_at or 1) - 1]
        places[f"{prompt_place(evidence, line)}: the prompt"] = leaks
    for name, text in texts(snapshot.tree, snapshot.tree.paths).items():
        if is_lock(name) or not _may_hold(text, phrases):
            continue
        if leaks := [leak for leak in removed.in_text(text) if not _LABEL.fullmatch(leak.text)]:
            places[f"{name}:{leaks[0].found_at}"] = leaks
    for shown, path, what in _beside_the_repository(evidence, snapshot, phrases):
        # Short lines such as "Run the tests first" stand in many packages by chance.
        leaks = removed.in_text(_read(path))
        if not _is_own(path, evidence):
            leaks = [leak for leak in leaks if len(leak.text.split()) >= _LONG_LINE]
        if leaks:
            places[f"{shown}:{leaks[0].found_at}, {what},"] = leaks
    return places


def _is_own(path: Path, evidence: SolutionGrades) -> bool:
    prepared = evidence.prepared
    folders = [
        evidence.unedited.base.files,
        *map(prepared.experiment.host_path, prepared.spec.sandbox.mounts),
    ]
    return any(map(path.is_relative_to, folders)) and not _OTHERS_CODE.search(str(path))


def _beside_the_repository(
    evidence: SolutionGrades, snapshot: Snapshot, phrases: frozenset[str]
) -> Iterator[tuple[str, Path, str]]:
    base = snapshot.base
    prepared = evidence.prepared
    for folder in base.installed:
        if not folder.endswith("/"):
            continue
        for path in _suspects(base.files / folder, phrases, whole=True):
            inside = path.relative_to(base.files).as_posix()
            if inside not in snapshot.changes and inside not in base.paths:
                yield inside, path, "which setup made"
    for path in _suspects(base.home, phrases, whole=False):
        yield f"~/{path.relative_to(base.home)}", path, "which setup made"
    listed = list(map(prepared.experiment.host_path, prepared.spec.sandbox.mounts))
    for root in dict.fromkeys([*listed, *prepared.host.sandbox.mounted]):
        hidden = [folder for folder in prepared.host.private if folder.is_relative_to(root)]
        for path in _suspects(root, phrases, whole=root in listed):
            if not any(map(path.is_relative_to, hidden)):
                yield str(path), path, "in a mounted folder"


@lru_cache(maxsize=256)
def _suspects(root: Path, phrases: frozenset[str], *, whole: bool) -> list[Path]:
    """Toolchains and dependencies are too large to read whole, so only their prose is searched."""
    return [Path(path) for path in _files(root, whole=whole) if _may_hold(_read(Path(path)), phrases)]


def _files(root: Path, *, whole: bool) -> Iterable[str]:
    if root.is_file():
        yield str(root)
    for folder, _, names in os.walk(root):
        everything = whole and not _OTHERS_CODE.search(f"{folder}/")
        for name in names:
            if everything or name.endswith(PROSE) or name in _METADATA:
                yield f"{folder}/{name}"


def _read(path: Path) -> str:
    with suppress(OSError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            text = decode(path.read_bytes())
            return "" if "\0" in text else text
    return ""


def _may_hold(text: str, phrases: frozenset[str]) -> bool:
    """Far faster than looking for the phrases, and false for most files."""
    present = set(text.replace("\\n", " ").encode(errors="replace").translate(_ONLY_WORDS).split())
    return any(words <= present if words else not text.isascii() for words in _word_sets(phrases))


@lru_cache(maxsize=16)
def _word_sets(phrases: frozenset[str]) -> list[frozenset[bytes]]:
    return [frozenset(phrase.encode(errors="replace").translate(_ONLY_WORDS).split()) for phrase in phrases]
