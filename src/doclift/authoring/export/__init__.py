"""Tasks and transcripts in the formats of other tools (docs/other-tools.md)."""

from dataclasses import dataclass, field
from pathlib import Path

from doclift.errors import InputError


@dataclass
class Exported:
    written: list[Path] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by what was left out


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("is in use", "Name a new or empty folder.", file=folder)
