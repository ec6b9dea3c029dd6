import gc
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from doclift.cli.app import new_app
from doclift.cli.listed_run import ListedRun, list_run
from doclift.cli.output import JsonFlag, out, show_all, show_json
from doclift.errors import InputError
from doclift.records.plan import FORMAT
from doclift.records.run_folders import START_A_RUN, run_folders, runs_folder, short_path, shortest_name
from doclift.report.numbers import dollars
from doclift.report.terminal import line
from doclift.wording import count, one_line

app = new_app()

_NEWEST = 10
_FOUND_CHARS = 220
_STATE_STYLES = {"finished": "green", "running": "cyan", "unfinished": "yellow", "damaged": "red"}


@app.command()
def runs(
    place: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER|EXP", help="Whose runs to list. Default: this repository."),
    ] = None,
    show_old: Annotated[
        bool, typer.Option("--all", help=f"List more than the newest {_NEWEST}, as --json does.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the runs, newest first, with their cost and result."""
    gc.set_threshold(100_000)  # a large run's records all stay alive, so looking for garbage only costs time
    if place and not place.exists():
        raise InputError("there is no such folder or experiment", "Check the path.", file=place)
    folders = run_folders(runs_folder(place or Path()))
    if as_json:
        show_json({"format": FORMAT, "runs": [_run_json(list_run(folder)) for folder in folders]})
    elif folders:
        show_all(_listing(folders, len(folders) if show_old else _NEWEST))
    else:
        show_all([f"There is no run yet. {START_A_RUN}"])


def _run_json(run: ListedRun) -> dict[str, object]:
    as_text = {"folder": str(run.folder), "begun": run.begun.isoformat()}
    return {"name": run.folder.name} | asdict(run) | as_text


def _listing(folders: Sequence[Path], most: int) -> Iterator[RenderableType]:
    for folder in folders[:most]:
        yield from _run_lines(list_run(folder))
    if len(folders) > most:
        yield f"--all lists {count(len(folders) - most, 'older run')}."
    yield f"The runs are in {short_path(folders[0].parent)}."
    yield f"To read one: doclift report {shlex.quote(shortest_name(folders[0]))}"


def _run_lines(run: ListedRun) -> Iterator[RenderableType]:
    heading = Text.assemble(
        line(run.folder.name, "bold"),
        line(f"  {run.kind or 'unknown kind'}, {run.begun.astimezone():%d %b %H:%M}, "),
        line(run.state, _STATE_STYLES[run.state]),
    )
    if run.spend_usd is not None:
        heading.append(f", {dollars(run.spend_usd)}")
    yield heading
    for text in filter(None, (run.problem, run.found)):
        short = one_line(text, _FOUND_CHARS)
        yield Padding(line(short), (0, 0, 0, 2), expand=False) if out.is_terminal else f"  {short}"
    yield ""
