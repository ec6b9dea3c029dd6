"""Commands that run other commands, such as `sh -c`, `sudo` and `find -exec`."""

import re
import shlex
from collections.abc import Iterator

from doclift.actions.shell_command import SimpleCommand

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# Programs that run the command that follows them, with those of their options that take a value.
_WRAPPERS: dict[str, tuple[str, ...]] = {
    "command": (),
    "env": ("-u", "-C", "--unset", "--chdir"),
    "exec": ("-a",),
    "nice": ("-n",),
    "nohup": (),
    "stdbuf": ("-i", "-o", "-e"),
    "sudo": ("-u", "-g", "-C", "-D", "-p"),
    "time": ("-f", "-o"),
    "timeout": ("-s", "-k", "--signal", "--kill-after"),
    "xargs": ("-I", "-n", "-P", "-L", "-d", "-s", "-a", "-E"),
}
WRAPPING_PROGRAMS = frozenset([*_WRAPPERS, "find"])


def script_of(command: SimpleCommand) -> str | None:
    """The shell code that a command is given to run."""
    if command.program == "eval":
        return " ".join(command.words[1:])
    if command.program not in _SHELLS:
        return None
    arguments = command.words[1:]
    for position, word in enumerate(arguments[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word):
            return next((rest for rest in arguments[position + 1 :] if not rest.startswith("-")), None)
    return command.stdin if all(word.startswith("-") for word in arguments) else None


def wrapped_commands(command: SimpleCommand) -> Iterator[SimpleCommand]:
    """The commands that a program such as `sudo` or `find -exec` runs."""
    for words in _wrapped_words(command):
        given = filter(_ASSIGNMENT.match, command.words[: -len(words)])
        variables = (*command.variables, *given)
        yield SimpleCommand(
            shlex.join(words), words, command.folder, stdin=command.stdin, variables=variables
        )


def _wrapped_words(command: SimpleCommand) -> Iterator[tuple[str, ...]]:
    words = command.words[1:]
    if command.program == "find":
        for position, word in enumerate(words):
            if word in ("-exec", "-execdir"):
                rest = words[position + 1 :]
                end = next((at for at, last in enumerate(rest) if last in (";", "+")), len(rest))
                if end:
                    yield rest[:end]
    if command.program not in _WRAPPERS or (command.program == "command" and {"-v", "-V"} & set(words[:1])):
        return
    while words and (words[0].startswith("-") or _ASSIGNMENT.match(words[0])):
        words = words[2:] if words[0] in _WRAPPERS[command.program] else words[1:]
    if command.program == "timeout":
        words = words[1:]
    if words:
        yield words
