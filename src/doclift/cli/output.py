"""Printing. Results go to standard output; progress and messages go to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType
from rich.text import Text

from doclift.report.safe_text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
FINDINGS = 1


class _MessageConsole(Console):
    """Falls silent if nobody reads it any more. Ctrl-C also ends a `tee`, and paid work must go on."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _console(*, stderr: bool) -> Console:
    kind = _MessageConsole if stderr else Console
    console = kind(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


out = _console(stderr=False)
err = _console(stderr=True)


def show(renderable: RenderableType, console: Console = out) -> None:
    """Sentences are wrapped for people, and left on one line for pipes."""
    if isinstance(renderable, str | Text):
        text = Text(printable(renderable)) if isinstance(renderable, str) else renderable
        console.print(text, soft_wrap=text.no_wrap or not console.is_terminal)
    else:
        console.print(renderable)


def show_all(renderables: Iterable[RenderableType], console: Console = out) -> None:
    for renderable in renderables:
        show(renderable, console)


def show_json(document: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def tell(message: str) -> None:
    err.print(printable(message), soft_wrap=True)


def complain(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), printable(message)), soft_wrap=True)
