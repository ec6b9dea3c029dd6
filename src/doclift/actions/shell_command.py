"""One simple command of a shell line, and what its words tell."""

import re
from dataclasses import dataclass, field

from doclift.actions.shell_words import unescaped

_SYSTEM_FOLDER = re.compile(r"^/(?:usr/(?:local/)?)?s?bin/")


@dataclass(slots=True)
class SimpleCommand:
    """Never changed once it is made, since parsed lines are cached. Freezing it would slow the parse."""

    written: str  # its words as they were written, without leading variables or redirections
    words: tuple[str, ...]  # without their quotes
    folder: str = ""  # where `cd` has led, from the folder in which the line began
    reads: tuple[str, ...] = ()  # files after <
    writes: tuple[str, ...] = ()  # files after >
    appends: tuple[str, ...] = ()  # files after >>
    stdin: str | None = None  # a here-document, or what `echo` pipes in
    variables: tuple[str, ...] = ()  # each NAME=value that is set for it alone
    program: str = field(init=False)  # the first word, without its folder

    def __post_init__(self) -> None:
        self.program = self.words[0].rpartition("/")[2] if self.words else ""


def plain_text(command: SimpleCommand) -> str:
    """A command without its quotes, and without a system folder before its program."""
    text = " ".join(command.words)
    return _SYSTEM_FOLDER.sub("", text) if text.startswith("/") else text


def joined(folder: str, path: str) -> str:
    """A path as seen from where the line began."""
    return path if not folder or path.startswith(("/", "~", "$")) else f"{folder}/{path}"


def printed_by(command: SimpleCommand) -> str | None:
    """What a command prints, if its words tell."""
    arguments = list(command.words[1:])
    if command.program == "echo":
        options = ""
        while arguments and re.fullmatch(r"-[neE]+", arguments[0]):
            options += arguments.pop(0)
        text = " ".join(arguments)
        return unescaped(text) if "e" in options else text
    if command.program == "printf" and arguments:
        if arguments[0] in ("%s", r"%s\n"):
            return "\n".join(arguments[1:])
        return unescaped(arguments[0]) if len(arguments) == 1 else None
    is_filter = command.program == "tee" or (command.program == "cat" and not arguments)
    return command.stdin if is_filter else None
