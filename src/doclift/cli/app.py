"""The table of commands, and the one place where errors become messages and exit statuses."""

import errno
import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from doclift.errors import InputError

BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130

# Each is the `app` of the module `doclift.cli.NAME`, imported only when used, so that start-up stays quick.
GROUPS = {
    "Start here": {
        "review": "Learn which rules to keep, cut or rewrite.",
        "demo": "Try doclift on a small local model, for free.",
    },
    "Look at your instructions, for free": {
        "lint": "Find mistakes in instruction files and docs.",
        "inventory": "List the instruction files, and who loads them.",
        "rules": "List the rules in those files.",
        "observe": "Count how often your agents followed each rule.",
    },
    "Set up an experiment": {
        "init": "Write a first experiment file.",
        "mine": "Turn past commits into tasks.",
        "import": "Turn the evals of a skill or a plugin into tasks.",
        "validate": "Check that each task can be passed and failed.",
        "doctor": "Check the sandbox, the keys and the agents.",
        "plan": "Show the trials and their likely cost.",
    },
    "Measure, with a paid model": {
        "run": "Run an experiment, or resume it.",
        "prune": "Find the rules of a file that help or harm.",
        "triggers": "Test whether each skill is used at the right time.",
        "audit": "Find docs that disagree with the code.",
        "lessons": "Find your team's lessons, and see if agents get them.",
        "draft": "Write tasks from lessons or rules.",
    },
    "Read the results": {
        "runs": "List the runs.",
        "report": "Show what a run found.",
        "show": "List a run's trials, or show one.",
    },
    "Correct a run": {
        "regrade": "Grade a run again, with fixed checks.",
        "override": "Correct a trial's result, or leave it out.",
        "agreement": "Compare a judge with another, or with a person.",
    },
    "Other tools": {
        "context": "Search design notes, also as an MCP server.",
        "export": "Write Harbor tasks or ATIF transcripts.",
        "clean": "Empty the cache.",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
_OWN_OPTIONS = [
    ("-h, --help", "Show this help. It also works after each command."),
    ("--version", "Print the version."),
    ("--install-completion", "Let the Tab key complete commands in your shell."),
    ("--show-completion", "Print the script that does that."),
]


class LazyGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, summary in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(typer.main.get_command(import_module(f"doclift.cli.{args[0]}").app), args[0])
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in group.items()])
        with formatter.section("Options"):
            formatter.write_dl(_OWN_OPTIONS)


class StrictCommand(TyperCommand):
    """A command with plain help, which loses none of its options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given twice. The parser would drop the first."""
        if not ctx.resilient_parsing:  # as it is during shell completion
            _, _, given = self.make_parser(ctx).parse_args(args=list(args))
            for option in given:
                takes_one = not (option.multiple or getattr(option, "is_flag", False))
                if takes_one and given.count(option) > 1:
                    fix = "Give it once. For several values, run the command once for each."
                    raise InputError("is given more than once, and takes one value", fix, key=option.opts[0])
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        from doclift.cli.help import help_sections  # `doclift --help` does without its imports

        for heading, rows in help_sections(self).items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class App(typer.Typer):
    def command(self, *args: Any, **settings: Any) -> Any:
        return super().command(*args, cls=StrictCommand, **settings)


def new_app(**settings: Any) -> typer.Typer:
    return App(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        **{"add_completion": False, **settings},
    )


app = new_app(cls=LazyGroup, add_completion=True, no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"doclift {version('doclift')}")
        raise typer.Exit


@app.callback()
def doclift(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure whether the text you write for coding agents helps them.

    New here? Run `doclift review --free` in your repository.
    """


def _fail(error: InputError, status: int) -> None:
    from doclift.cli.output import complain

    complain(str(error))
    sys.exit(status)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal that lacks a character must not end the command
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="doclift")
    except InputError as error:
        _fail(error, BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        where = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else None
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            fix = "Free some space. What had finished is kept, and the same command will resume."
            _fail(InputError("the disk is full", fix, file=where), INCOMPLETE)
        if where is None:
            raise
        _fail(InputError(str(error.strerror), "Check the path and its permissions.", file=where), BAD_INPUT)
