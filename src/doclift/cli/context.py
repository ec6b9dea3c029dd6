import asyncio
import os
import signal
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from doclift.cli.app import INTERRUPTED, new_app
from doclift.cli.output import JsonFlag, err, out, show_json, tell
from doclift.context import check_installed
from doclift.errors import InputError
from doclift.files import expand_home
from doclift.git.repo import is_url, open_repo
from doclift.report.context import results_text

app = new_app(help="Search a project's design notes and decisions.", no_args_is_help=True)

Include = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Also read these files. !GLOB leaves files out."),
]


@app.command()
def search(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The task or question.")],
    path: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="A file that the task touches.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option("--repo", metavar="REPO", help="Where to search. Default: this repository.")
    ] = None,
    include: Include = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the design notes and decisions that matter for a task."""
    if not text.strip() and not path:
        raise InputError("there is nothing to search for", "Describe the task, or give --path.")
    root = _folder(repo) if repo else _current_root()
    check_installed()
    from doclift.context.folder import Folder

    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        index = Folder(
            root, include or (), lambda done, of: bar.update(task, completed=done, total=of)
        ).index()
    if not index.documents:
        tell(f"There are no records in {root}. Name their folder with --repo, or their files with --include.")
    results = index.search(text, path or ())
    if as_json:
        show_json({"results": results})
    elif index.documents:
        out.print(results_text(results, len(index.documents)), soft_wrap=True)


@app.command()
def serve(
    repo: Annotated[
        str,
        typer.Option(
            "--repo", metavar="REPO", help="Where to search. Default: this folder.", show_default=False
        ),
    ] = ".",
    include: Include = None,
) -> None:
    """Offer the search to an agent, as an MCP server."""
    root = _folder(repo)
    check_installed()  # an agent should not start with a tool that cannot work
    from doclift.context import server

    # An ordinary exit would wait for the threads that index and that read standard input.
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    asyncio.new_event_loop().run_until_complete(server.serve(root, include or ()))
    os._exit(0)


def _folder(repo: str) -> Path:
    if is_url(repo):
        return open_repo(repo).root
    folder = expand_home(str(repo)).absolute()
    if not folder.is_dir():
        raise InputError("there is no such folder", "Give --repo a folder or a git URL.", file=repo)
    return folder


def _current_root() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
