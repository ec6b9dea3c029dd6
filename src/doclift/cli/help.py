"""The lines of `--help` for arguments and options, in plain words. docs/commands.md is made of the same."""

from typing import Any

from doclift.cli.options import PAID_FLAGS

ARGUMENTS = "Arguments"
OPTIONS = "Options"
PAID = "Common options"

HelpRow = tuple[str, str]  # how it is written, and what it does


def help_sections(command: Any) -> dict[str, list[HelpRow]]:
    """A command's arguments and options, under their headings."""
    params = [param for param in command.params if not param.hidden]
    is_paid = set(PAID_FLAGS) <= {flag for param in params for flag in param.opts}
    sections: dict[str, list[HelpRow]] = {ARGUMENTS: [], OPTIONS: [], PAID: []}
    for param in params:
        if param.param_type_name == "argument":
            sections[ARGUMENTS].append((param.metavar, _meaning(param)))
        else:
            is_shared = is_paid and param.opts[0] in PAID_FLAGS
            heading = PAID if is_shared else OPTIONS
            sections[heading].append((_spelling(param), _meaning(param)))
    return sections


def _spelling(option: Any) -> str:
    flags = ", ".join(sorted(option.opts, key=len))
    return flags if option.is_flag else f"{flags} {option.metavar}"


def _meaning(param: Any) -> str:
    sentences = [param.help] if param.help else []  # an old typer with a new click loses an argument's
    if param.multiple:
        sentences.append("Repeatable.")
    if param.required and param.param_type_name == "option":
        sentences.append("Required.")
    if param.show_default and not param.required and param.default not in (None, False):
        sentences.append(f"Default: {param.default}")
    return " ".join(sentences)
