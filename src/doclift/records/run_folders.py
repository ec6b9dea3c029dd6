"""Finding run folders: those of a repository, the newest, and one by its name. It loads no record."""

import json
from datetime import UTC, datetime
from pathlib import Path

from doclift.errors import InputError

START_A_RUN = "`doclift review --free` makes one, and costs nothing."


def runs_folder(start: Path = Path()) -> Path | None:
    """Where runs are kept: beside an experiment file, or in the nearest .doclift of the repository."""
    start = start.resolve()
    if start.is_file():
        return start.with_name("runs")
    for folder in (start, *start.parents):
        if (folder / ".doclift").is_dir():
            return folder / ".doclift/runs"
        if (folder / "experiment.toml").is_file() and (folder / "runs").is_dir():
            return folder / "runs"
        if (folder / ".git").exists():
            break
    return None


def run_folders(runs: Path | None) -> list[Path]:
    """The runs in a folder, damaged ones too. The one that began last comes first."""
    folders = runs.glob("[!.]*/") if runs else []
    found = [folder for folder in folders if is_run(folder) or (folder / "lock").exists()]
    return sorted(found, key=lambda folder: (begun_at(folder), _written_at(folder)), reverse=True)


def is_run(folder: Path) -> bool:
    return (folder / "plan.json").is_file()


def begun_at(folder: Path) -> datetime:
    """When a run began. Its plan says so, since a copy of the folder has new file times."""
    try:
        created = json.loads((folder / "plan.json").read_bytes())["created"]
        return datetime.fromisoformat(created).astimezone(UTC)
    except (OSError, ValueError, LookupError, TypeError):
        # Whatever damaged the plan may have renewed its time, so the oldest file counts.
        times = [path.lstat().st_mtime for path in (folder, *folder.glob("*"))]
        return datetime.fromtimestamp(int(min(times)), UTC)


def _written_at(folder: Path) -> float:
    return (folder / "plan.json" if is_run(folder) else folder).stat().st_mtime


def required_runs() -> list[Path]:
    """The runs of the current repository, newest first, for a command that cannot do without one."""
    runs = runs_folder()
    if found := run_folders(runs):
        return found
    fix = f"{START_A_RUN} If a run is kept elsewhere, name its folder."
    raise InputError("there is no run yet", fix, file=short_path(runs) if runs else Path.cwd())


def named_run(path: Path) -> Path:
    """The folder of the run with this name. A path that exists, or that names no run, is left as it is."""
    if len(path.parts) != 1 or path.exists():
        return path
    runs = runs_folder()
    return short_path(runs / path) if runs and (runs / path).is_dir() else path


def short_path(path: Path) -> Path:
    """A path from the current folder, if it lies within that."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def shortest_name(folder: Path) -> str:
    """What to type for a run: its name if that finds it from here, or else its path."""
    is_found = named_run(Path(folder.name)).resolve() == folder.resolve()
    return folder.name if is_found and folder.name else str(short_path(folder))
