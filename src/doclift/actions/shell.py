"""Taking a shell line apart into its simple commands."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from doclift.actions.shell_command import SimpleCommand, joined, printed_by
from doclift.actions.shell_words import (
    PLAIN_COMMAND,
    PLAIN_REDIRECTS,
    is_expansion,
    plain_steps,
    plain_words,
    text_of,
    word_of,
)
from doclift.actions.shell_wrappers import WRAPPING_PROGRAMS, script_of, wrapped_commands

_DEEPEST = 6  # shells within shells
_SIMPLE = ("command", "declaration_command", "unset_command", "test_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_OWN_FOLDER = ("subshell", "command_substitution", "process_substitution")


@dataclass(frozen=True, slots=True)
class ShellLine:
    commands: tuple[SimpleCommand, ...]
    folder: str  # where `cd` has led by its end
    is_whole: bool  # False: some command's name or text could not be read


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=4096)
def parse_shell(line: str, depth: int = 0) -> ShellLine:
    """Find the simple commands of a shell line, in the order in which they start."""
    walk = _Walk(line.encode(errors="replace"), depth)
    try:
        walk.read()
    except RecursionError:
        walk.is_whole = False
    return ShellLine(tuple(walk.commands), walk.folder, walk.is_whole)


class _Walk:
    def __init__(self, source: bytes, depth: int) -> None:
        self._source = source
        self.commands: list[SimpleCommand] = []
        self.folder = ""
        self.is_whole = True
        self._depth = depth
        self._piped: str | None = None

    def read(self) -> None:
        if steps := plain_steps(self._source.decode()):
            for text, is_piped in steps:
                self._add(SimpleCommand(text, plain_words(text), self.folder, stdin=self._piped))
                self._piped = printed_by(self.commands[-1]) if is_piped else None
            return
        root = Parser(_language()).parse(self._source).root_node
        self.is_whole = not root.has_error
        self.visit(root)

    def visit(self, node: Node, redirects: tuple[Node, ...] = ()) -> None:
        """`redirects` are those that stand after the node, and belong to its last command."""
        kind = node.type
        if kind in _SIMPLE:
            self._simple(node, redirects)
        elif kind == "redirected_statement":
            self._redirected(node, redirects)
        elif kind == "pipeline":
            self._pipeline(node, redirects)
        elif kind in _OWN_FOLDER:
            folder = self.folder
            self._children(node, redirects)
            self.folder = folder
        elif node.named_child_count:
            self._children(node, redirects)

    def _children(self, node: Node, redirects: tuple[Node, ...]) -> None:
        children = [child for child in node.named_children if child.type != "comment"]
        for child in children:
            self.visit(child, redirects if child is children[-1] else ())

    def _pipeline(self, node: Node, redirects: tuple[Node, ...]) -> None:
        stages = node.named_children
        for stage in stages:
            self.visit(stage, redirects if stage is stages[-1] else ())
            is_piped = self.commands and stage is not stages[-1]
            self._piped = printed_by(self.commands[-1]) if is_piped else None

    def _redirected(self, node: Node, outer: tuple[Node, ...]) -> None:
        redirects = list(outer)
        following = []  # the parser puts the rest of a here-document's first line inside it
        for child in node.named_children:
            if child.type in _REDIRECTS:
                redirects.append(child)
            if child.type == "heredoc_redirect":
                redirects += [inner for inner in child.named_children if inner.type == "file_redirect"]
                following += [inner for inner in child.named_children if not _is_part_of_heredoc(inner)]
        body = node.child_by_field_name("body")
        if body:
            self.visit(body, tuple(redirects))
        else:
            self._add(self._with_redirects(SimpleCommand("", (), self.folder), redirects))
        for rest in following:
            if rest.type == "pipeline" and self.commands:
                self._piped = printed_by(self.commands[-1])
            self.visit(rest)

    def _simple(self, node: Node, outer: tuple[Node, ...]) -> None:
        piped = self._piped
        self._piped = None
        text = self._source[node.start_byte : node.end_byte]
        if all(map(self._is_plain_redirect, outer)) and PLAIN_COMMAND.fullmatch(text):
            plain = text.decode()
            self._add(SimpleCommand(plain, plain_words(plain), self.folder, stdin=piped))
            return
        redirects = [child for child in node.children if child.type in _REDIRECTS] + list(outer)
        parts = [child for child in node.children if child.type not in (*_REDIRECTS, "comment")]
        for redirect in redirects:
            if redirect.type == "file_redirect":  # words after a redirection are the command's
                parts += redirect.children_by_field_name("destination")[1:]
        for part in parts:
            if part.named_child_count:
                self._substitutions(part)
        variables = []
        while node.type == "command" and parts and parts[0].type == "variable_assignment":
            variables.append("".join(map(word_of, parts.pop(0).children)))
        if parts and parts[0].type == "command_name" and is_expansion(parts[0]):
            self.is_whole = False
        written = " ".join(map(text_of, parts))
        words = tuple(map(word_of, parts))
        command = SimpleCommand(written, words, self.folder, stdin=piped, variables=tuple(variables))
        self._add(self._with_redirects(command, redirects))

    def _is_plain_redirect(self, redirect: Node) -> bool:
        """Whether a redirection touches no file, and has no word of the command after it."""
        return self._source[redirect.start_byte : redirect.end_byte] in PLAIN_REDIRECTS

    def _substitutions(self, node: Node) -> None:
        for child in [node] if node.type in _OWN_FOLDER else node.named_children:
            if child.type in _OWN_FOLDER:
                self.visit(child)
            elif child.named_child_count:
                self._substitutions(child)

    def _with_redirects(self, command: SimpleCommand, redirects: list[Node]) -> SimpleCommand:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                bodies = [child for child in redirect.children if child.type == "heredoc_body"]
                for body in bodies:
                    self._substitutions(body)
                command = replace(command, stdin="".join(map(text_of, bodies)))
            elif redirect.type == "herestring_redirect":
                command = replace(command, stdin=word_of(redirect.children[-1]))
            elif target := redirect.child_by_field_name("destination"):
                self._substitutions(target)
                command = _redirect(command, _operator(redirect), target)
        return command

    def _add(self, command: SimpleCommand) -> None:
        self.commands.append(command)
        if command.program in ("cd", "pushd"):
            targets = [word for word in command.words[1:] if not word.startswith("-")]
            self.folder = joined(self.folder, targets[0] if targets else "~")
        elif (script := script_of(command)) is not None:
            self._add_script(script, command.folder)
        elif command.program in WRAPPING_PROGRAMS:
            for inner in wrapped_commands(command):
                self._add(inner)

    def _add_script(self, script: str, folder: str) -> None:
        if self._depth >= _DEEPEST:
            self.is_whole = False
            return
        inner = parse_shell(script, self._depth + 1)
        self.is_whole &= inner.is_whole
        for command in inner.commands:
            self.commands.append(replace(command, folder=joined(folder, command.folder).rstrip("/")))


def _is_part_of_heredoc(node: Node) -> bool:
    return node.type.startswith("heredoc_") or node.type == "file_redirect"


def _operator(redirect: Node) -> str:
    return next((child.type for child in redirect.children if not child.is_named), "")


def _redirect(command: SimpleCommand, operator: str, target: Node) -> SimpleCommand:
    path = word_of(target)
    if target.type in ("number", "process_substitution") or path.startswith("/dev/") or path == "-":
        return command
    if operator == "<":
        return replace(command, reads=(*command.reads, path))
    if operator in (">>", "&>>"):
        return replace(command, appends=(*command.appends, path))
    return replace(command, writes=(*command.writes, path))
