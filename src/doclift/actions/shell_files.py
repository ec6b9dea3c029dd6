"""Which files a simple command reads and changes, as far as its words tell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from doclift.actions.shell_command import SimpleCommand, printed_by

# Programs that show the files they are given, with those of their options that take a value.
_READERS: dict[str, tuple[str, ...]] = {
    "bat": ("-r", "-l", "--line-range"),
    "cat": (),
    "head": ("-n", "-c"),
    "less": (),
    "more": (),
    "nl": ("-b", "-w", "-s", "-v", "-n"),
    "tac": (),
    "tail": ("-n", "-c"),
}
_SCRIPT_OPTIONS = ("-e", "-f", "--expression", "--file")
_GIT_THAT_ONLY_LOOKS = ("status", "diff", "log", "show", "blame", "grep", "ls-files", "rev-parse", "branch")
_CHANGE_NOTHING = {
    *_READERS,
    *("[", "[[", "basename", "cd", "cut", "date", "diff", "dirname", "du", "echo", "env", "export", "false"),
    *(
        "fd",
        "file",
        "find",
        "grep",
        "jq",
        "ls",
        "printf",
        "pwd",
        "rg",
        "set",
        "sleep",
        "sort",
        "stat",
        "test",
    ),
    *("tr", "tree", "true", "uniq", "wc", "which", "awk", "mkdir", "timeout", "time", "sudo", "xargs"),
}
_UNDERSTOOD = {"cp", "mv", "rm", "sed", "tee", "touch", "truncate", "unlink", "apply_patch"}
_CHANGERS = {*_UNDERSTOOD, "git", "perl"}


class FileChange(NamedTuple):
    path: str
    text: str | None = None  # what was written, if that can be seen
    replaces: bool = False  # the text is the whole file


def files_read(command: SimpleCommand) -> list[str]:
    """The files whose text a command shows. A search is no reading."""
    found = list(command.reads)
    if command.program in _READERS:
        found += _operands(command.words, _READERS[command.program])
    elif command.program == "sed" and not _edits_in_place(command):
        found += _after_script(command)
    elif command.program == "awk":
        found += _operands(command.words, ("-F", "-v", "-f"))[1:]
    return found


def files_changed(command: SimpleCommand) -> Iterator[FileChange]:
    """The files that a command writes, makes or removes."""
    if not (command.writes or command.appends or command.program in _CHANGERS):
        return
    printed = printed_by(command) if command.words else ""
    for path in command.writes:
        yield FileChange(path, printed, replaces=True)
    for path in command.appends:
        yield FileChange(path, printed)
    yield from _changed_by_program(command)


def may_change_others(command: SimpleCommand) -> bool:
    """Whether a command may change files that its words do not name, as a script or a formatter does."""
    if command.program == "git":
        return not set(command.words[1:4]).intersection(_GIT_THAT_ONLY_LOOKS)
    if command.program in _UNDERSTOOD:
        return not all(map(is_plain_path, _operands(command.words, ())[-1:]))
    return bool(command.words) and command.program not in _CHANGE_NOTHING


def is_plain_path(word: str) -> bool:
    """Whether a word names one file, and is no variable or placeholder."""
    return bool(word) and not re.search(r"[$`\n]|^\{\}$|^-$", word)


def _changed_by_program(command: SimpleCommand) -> Iterator[FileChange]:
    words = command.words
    program = command.program
    if program == "git" and words[1:2] in (("mv",), ("rm",)) and "--cached" not in words:
        words = words[1:]
        program = words[0]
    operands = _operands(words, ("-s",) if program == "truncate" else ())
    if program == "tee":
        appends = bool({"-a", "--append"}.intersection(words))
        yield from (FileChange(path, command.stdin, not appends) for path in operands if path != "/dev/null")
    elif program in ("rm", "unlink", "touch", "truncate"):
        yield from (FileChange(path, "") for path in operands)
    elif program in ("mv", "cp") and len(operands) > 1:
        yield from _moved(operands, keeps_sources=program == "cp")
    elif program in ("sed", "perl") and _edits_in_place(command):
        yield from map(FileChange, _after_script(command))


def _moved(operands: list[str], *, keeps_sources: bool) -> Iterator[FileChange]:
    *sources, target = operands
    is_folder = len(sources) > 1 or target.endswith("/") or target in (".", "..")
    for source in sources:
        if not keeps_sources:
            yield FileChange(source, "")
        name = source.rstrip("/").rpartition("/")[2]
        yield FileChange(f"{target}/{name}" if is_folder else target, None if keeps_sources else "")


def _edits_in_place(command: SimpleCommand) -> bool:
    return any(re.match(r"-[a-zA-Z0-9]{0,3}i|--in-place", word) for word in command.words[1:])


def _after_script(command: SimpleCommand) -> list[str]:
    """The files of `sed` or `perl`, whose script is an option's value or else the first operand."""
    with_script = [
        word for word in command.words[1:] if word in _SCRIPT_OPTIONS or re.fullmatch(r"-\w+e", word)
    ]
    operands = _operands(command.words, tuple(with_script))
    return operands if with_script else operands[1:]


def _operands(words: tuple[str, ...], with_value: tuple[str, ...]) -> list[str]:
    """The words that are no options, nor the values of options."""
    operands: list[str] = []
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            operands += rest
        elif word in with_value:
            next(rest, None)
        elif word and not word.startswith(("-", "+")):
            operands.append(word)
    return operands
