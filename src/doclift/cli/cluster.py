"""The `--ray` option of the commands that run trials."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from doclift.runner.cluster import open_cluster
from doclift.runner.prepared import PreparedExperiment
from doclift.runner.trials import Executor

Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT.")]


def executor(address: str | None, prepared: PreparedExperiment) -> AbstractContextManager[Executor | None]:
    """`None`: attempts run on this machine."""
    return nullcontext() if address is None else open_cluster(address, prepared)
