"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ExperimentPath = Annotated[Path, typer.Argument(metavar="EXP", help="The experiment file.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.", show_default=False)]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="RUN",
        help="The run folder to make or resume. By default the newest unfinished one, or a new one.",
    ),
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, max=512, metavar="N", help="Attempts at a time.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Spend without asking.")]
Holdout = Annotated[bool, typer.Option("--holdout", help="Include the held-out tasks.")]
Wait = Annotated[bool, typer.Option("--wait", help="Carry on when a usage limit resets.")]
RetryBlocked = Annotated[
    bool, typer.Option("--retry-blocked", help="Try blocked trials again, on the record.")
]
DEFAULT_JOBS = 2
