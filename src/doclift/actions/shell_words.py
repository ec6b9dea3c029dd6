"""The words of a shell command, without their quotes."""

import re

from tree_sitter import Node

_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
# Most commands are only words in which nothing expands. Those need no parser.
_PLAIN_WORD = r"""(?:[\w./:@%+,=*-]|'[^']*'|"[^"$`\\]*")++"""
_PLAIN_COMMAND = rf"[\w./-]+(?: {_PLAIN_WORD})*"
PLAIN_COMMAND = re.compile(_PLAIN_COMMAND.encode())
PLAIN_REDIRECTS = (b"2>&1", b"2>/dev/null", b">/dev/null")  # they touch no file
_REDIRECT = b"|".join(PLAIN_REDIRECTS).decode()
_KEYWORD = r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function|coproc)\b"
_PLAIN_STEP = re.compile(
    rf"(?!{_KEYWORD})({_PLAIN_COMMAND})(?: (?:{_REDIRECT}))*(?:( && | \|\|? |; )(?!\Z)|\Z)", re.ASCII
)


def plain_steps(line: str) -> list[tuple[str, bool]] | None:
    """A line's commands, each with whether a pipe follows it. `None` unless all of them are plain."""
    steps = []
    position = 0
    while position < len(line):
        step = _PLAIN_STEP.match(line, position)
        if step is None:
            return None
        steps.append((step[1], step[2] == " | "))
        position = step.end()
    return steps


def plain_words(text: str) -> tuple[str, ...]:
    """The words of a command that matches `PLAIN_COMMAND`."""
    if "'" not in text and '"' not in text:
        return tuple(text.split(" "))
    words = re.findall(_PLAIN_WORD, text)
    return tuple(re.sub(r"""'([^']*)'|"([^"]*)\"""", r"\1\2", word) for word in words)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def is_expansion(name: Node) -> bool:
    """Whether a command's name is a variable or a substitution, and nothing else."""
    inner = name
    while inner.named_child_count == 1 and inner.type in ("command_name", "string"):
        inner = inner.named_children[0]
    return inner.type in _EXPANSIONS


def word_of(node: Node) -> str:
    """A word without its quotes. Variables and substitutions stay as they were written."""
    text = text_of(node)
    if node.type == "word":
        return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return unescaped(text[2:-1])
    if node.type == "string":
        return re.sub(r'\\(["$`\\])', r"\1", text[1:-1])
    if node.type in ("concatenation", "command_name"):
        return "".join(map(word_of, node.children))
    return text


def unescaped(text: str) -> str:
    return text.replace(r"\n", "\n").replace(r"\t", "\t")
