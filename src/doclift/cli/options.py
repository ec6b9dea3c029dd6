"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from doclift.cli.output import JsonFlag
from doclift.records.run_folders import named_run


def run_by_name(path: Path | None) -> Path | None:
    """Let a run's name, as `doclift runs` prints it, stand for its folder."""
    return None if path is None else named_run(Path(path))


ExperimentPath = Annotated[
    Path,
    typer.Argument(
        metavar="EXP", help="The experiment file. Default: .doclift/experiment.toml", show_default=False
    ),
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run's name or folder.", callback=run_by_name)]
RepoPlace = Annotated[
    str,
    typer.Argument(
        metavar="REPO", help="A folder or a git URL. Default: this repository.", show_default=False
    ),
]
LessonsPath = Annotated[
    Path | None,
    typer.Argument(
        metavar="LESSONS",
        help="A lessons file, or a census run. Default: the newest census.",
        callback=run_by_name,
    ),
]
_OTHER_EXPERIMENT = typer.Option(metavar="EXP", help="Use another experiment file.", show_default=False)
ExperimentOption = Annotated[Path, _OTHER_EXPERIMENT]
OwnExperiment = Annotated[Path | None, _OTHER_EXPERIMENT]  # by default that of the run or the repository
AgentName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The agent or judge to ask. Default: the first agent.")
]
JudgeName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The judge to ask. Default: the first judge, or the first agent."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="RUN",
        help="The run to start or resume. Default: the newest unfinished one, or a new one.",
        callback=run_by_name,
    ),
]
Jobs = Annotated[
    int, typer.Option("--jobs", "-j", min=1, max=512, metavar="N", help="Run N attempts at a time.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Spend money without asking.")]
Wait = Annotated[bool, typer.Option("--wait", help="At a usage limit, wait until it resets.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as Markdown.")]
Holdout = Annotated[bool, typer.Option("--holdout", help="Include the tasks that are marked holdout.")]
RetryBlocked = Annotated[
    bool, typer.Option("--retry-blocked", help="Run again the trials that could not be measured.")
]
Pins = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="Always keep the rule that contains TEXT.")
]
Logs = Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Read only this log file or folder.")]
AnyFolder = Annotated[
    bool, typer.Option("--any-folder", help="Also read conversations from other repositories.")
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why you do this. Every report shows it.")]
Github = Annotated[bool, typer.Option("--github", help="Print GitHub Actions annotations.")]
DEFAULT_JOBS = 2
PAID_FLAGS = ("--out", "--jobs", "--yes", "--wait", "--markdown", "--json")


@dataclass(frozen=True)
class PaidOptions:
    """The options of every command that carries out a study."""

    out: Out = None
    jobs: Jobs = DEFAULT_JOBS
    yes: Yes = False
    wait: Wait = False
    markdown: Markdown = None
    as_json: JsonFlag = False

    @property
    def private(self) -> list[Path]:
        """What agents must not see."""
        return [self.out] if self.out else []


def with_paid_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of `PaidOptions`. It gets them together, as `paid`."""
    names = [field.name for field in fields(PaidOptions)]

    @wraps(command)
    def gathering(*args: Any, **given: Any) -> None:
        shared = {name: given.pop(name) for name in names if name in given}
        command(*args, paid=PaidOptions(**shared), **given)

    own = [one for one in inspect.signature(command).parameters.values() if one.name != "paid"]
    parameters = [*own, *inspect.signature(PaidOptions).parameters.values()]
    # Typer reads a command's options from these two.
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {one.name: one.annotation for one in parameters}
    return gathering
