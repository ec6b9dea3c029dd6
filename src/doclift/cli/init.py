from pathlib import Path
from typing import Annotated

import typer

from doclift.authoring.init.report import brief_files, start_json, start_text
from doclift.authoring.init.start import plan_start, write_new
from doclift.cli.app import new_app
from doclift.cli.options import RepoPlace
from doclift.cli.output import JsonFlag, show, show_json

app = new_app()


@app.command()
def init(
    repo: RepoPlace = ".",
    against: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Compare your instructions with those at git revision REV."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where to write. Default: .doclift"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write an experiment that runs tasks with and without your instructions. It overwrites nothing."""
    start = plan_start(repo, against=against, out=out)
    files = start.files | brief_files(start.brief)
    written = write_new(start.folder, files)
    if as_json:
        show_json(start_json(start, written))
    else:
        show(start_text(start, written, [name for name in files if name not in written]))
