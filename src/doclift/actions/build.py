"""From an agent's tool calls to its actions, with the same meaning for every agent."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from doclift.actions.model import ANSWER, SKILL, Action, ActionKind, Actions, ToolCall
from doclift.actions.patches import added_by_patch, new_lines, written_whole
from doclift.actions.script import calls_in_script
from doclift.actions.shell import parse_shell
from doclift.actions.shell_command import SimpleCommand, joined, plain_text
from doclift.actions.shell_files import files_changed, files_read, is_plain_path, may_change_others
from doclift.agents import built_in
from doclift.agents.tools import AgentTool, ToolEffect

OldText = Callable[[str], str | None]
"""Gives a file's text from before the agent began: empty if there was no such file, `None` if unknown."""

_GROUPS: dict[ToolEffect, str] = {
    "run": "shell",
    "read": "read",
    "search": "search",
    "list": "search",
    "write": "edit",
    "edit": "edit",
    "patch": "edit",
    "delegate": "subagents",
    "web": "web",
}
# Versions of one agent, and agents that we do not know, give these arguments other names.
_COMMAND_KEYS = ("command", "cmd")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
_OLD_KEYS = ("old_string", "oldString", "oldText", "old_str")
_NEW_KEYS = ("new_string", "newString", "newText", "new_str", "new_source")
_PATCH_KEYS = ("patchText", "input", "patch")
_SKILL_FILE = re.compile(r"([^/]+)/SKILL\.md$")  # in any folder, since a link may lead there
_THROUGH_TOOLS: tuple[ActionKind, ...] = ("ran", "read", "edited", "skill")


@cache
def _tools_of(agent: str | None) -> dict[str, AgentTool]:
    """An agent's tools by name. One that we do not know is taken to name its tools as the others do."""
    kinds = [agent] if agent in built_in() else list(built_in())
    return {tool.name: tool for kind in reversed(kinds) for tool in built_in()[kind].known_tools}


class ActionBuilder:
    """Turns calls, given in order, into `actions`."""

    def __init__(self, agent: str | None, roots: Sequence[str], old_text: OldText = lambda _: None) -> None:
        """`agent` is its kind. `roots` are where it saw the repository; it began in the first."""
        adapter = built_in().get(agent or "")
        self.actions = Actions(calls_in_order=bool(adapter and adapter.runs_calls_in_order))
        self.opaque_calls: list[tuple[ToolCall, str]] = []  # that may have changed any file, with their text
        self._tools = _tools_of(agent)
        self._is_known_agent = adapter is not None
        self._keeps_folder = bool(adapter and adapter.keeps_shell_folder)
        self._roots = sorted((root.rstrip("/") for root in roots), key=len, reverse=True)
        self._start = roots[0]
        self._old_text = old_text
        self._shell_folder = roots[0]
        self._seen: set[str] = set()  # files that it has read or changed, and so exist
        self._calls = 0
        self._lane = 0

    def add(self, call: ToolCall) -> None:
        self._calls += 1
        call.index = self._calls
        self._lane = 0
        if call.tool == ANSWER:
            self._note("said", str(call.arguments), call)
        elif call.tool == SKILL:
            self._note("skill", str(_first(call.arguments, ("name",))), call)
        else:
            self._use(call.tool, call.arguments, call)

    def _note(self, kind: ActionKind, subject: str, call: ToolCall, **details: Any) -> None:
        self.actions.add(Action(kind, subject, call, lane=self._lane, **details))

    def _use(self, name: str, arguments: Any, call: ToolCall) -> None:
        tool = self._tools.get(name)
        if tool and tool.effect == "script":
            self._script(_first(arguments, ("input", "code")), call)
            return
        self._note("tool", name, call, alias=_GROUPS.get(tool.effect, "") if tool else None)
        if tool is None:
            if not self._is_known_agent and not name.startswith("mcp"):
                self.actions.unseen.update(_THROUGH_TOOLS)
        elif tool.effect == "run":
            self._run(tool, arguments, call)
        elif not call.failed:
            self._touch_files(tool, arguments, call)

    def _touch_files(self, tool: AgentTool, arguments: Any, call: ToolCall) -> None:
        folder = call.folder or self._start
        subject = _first(arguments, (tool.key, *(_PATCH_KEYS if tool.effect == "patch" else _PATH_KEYS)))
        if tool.effect == "skill" and isinstance(subject, str):
            self._note("skill", subject.lstrip("/"), call)
        elif tool.effect == "read":
            for path in subject if isinstance(subject, list) else [subject]:
                if isinstance(path, str):
                    self._read(self._path(folder, path), call)
        elif tool.effect in ("write", "edit", "patch"):
            if not isinstance(subject, str):
                self.actions.unseen.add("edited")
            elif tool.effect == "patch":
                self._patch(subject, folder, call)
            elif tool.effect == "edit":
                self._edit(self._path(folder, subject), call, added=_replaced_lines(arguments))
            else:
                self._write(self._path(folder, subject), _first(arguments, (tool.text_key, "content")), call)

    def _script(self, script: Any, call: ToolCall) -> None:
        calls, is_whole = calls_in_script(script) if isinstance(script, str) else ([], False)
        if not is_whole:
            self.actions.unseen.update((*_THROUGH_TOOLS, "tool"))
        for inner in calls:
            self._lane = inner.lane
            self._use(inner.tool, inner.arguments, call)

    def _run(self, tool: AgentTool, arguments: Any, call: ToolCall) -> None:
        line = _shell_line(_first(arguments, (tool.key, *_COMMAND_KEYS)))
        if line is None:
            self.actions.unseen.update(_THROUGH_TOOLS)
            return
        is_main = not call.thread
        folder = call.folder or (self._shell_folder if is_main else self._start)
        asked_folder = _first(arguments, _FOLDER_KEYS) if isinstance(arguments, Mapping) else None
        if isinstance(asked_folder, str):
            folder = posixpath.join(folder, asked_folder)
        parsed = parse_shell(line)
        if not parsed.is_whole:
            self.actions.unseen.add("ran")
        for command in parsed.commands:
            self._command(command, joined(folder, command.folder), call)
        if any(map(may_change_others, parsed.commands)):
            self.opaque_calls.append((call, line))
        if self._keeps_folder and is_main and parsed.folder:
            moved = posixpath.normpath(joined(folder, parsed.folder))
            self._shell_folder = self._start if self._path(moved, ".").startswith(("/", "~")) else moved

    def _command(self, command: SimpleCommand, folder: str, call: ToolCall) -> None:
        if command.words:
            self._note("ran", command.written, call, alias=plain_text(command), variables=command.variables)
        for path in filter(is_plain_path, files_read(command)):
            self._read(self._path(folder, path), call)
        for change in files_changed(command):
            if not is_plain_path(change.path):
                continue
            path = self._path(folder, change.path)
            if change.replaces:
                self._write(path, change.text, call)
            else:
                self._edit(
                    path, call, tuple((change.text or "").splitlines()), hides_text=change.text is None
                )
        if command.program in ("apply_patch", "patch") or command.words[:2] == ("git", "apply"):
            self._patch(command.stdin or command.words[-1], folder, call)

    def _read(self, path: str, call: ToolCall) -> None:
        self._seen.add(path)
        self._note("read", path, call)
        if skill := _SKILL_FILE.search(path):  # some agents have no other way to use a skill
            self._note("skill", skill[1], call)

    def _edit(self, path: str, call: ToolCall, added: tuple[str, ...], **details: Any) -> None:
        self._seen.add(path)
        self._note("edited", path, call, added=added, **details)

    def _patch(self, patch: str, folder: str, call: ToolCall) -> None:
        whole = written_whole(patch)
        for path, lines in added_by_patch(patch).items():
            if path in whole:
                self._write(self._path(folder, path), "\n".join(lines), call)
            else:
                self._edit(self._path(folder, path), call, tuple(lines))

    def _write(self, path: str, text: Any, call: ToolCall) -> None:
        if not isinstance(text, str):
            self._edit(path, call, (), hides_text=True)
            return
        old = self._old_text(path) if call.replaced is None else call.replaced
        if old is None and path in self._seen:
            self._edit(path, call, (), perhaps_added=tuple(text.splitlines()))
        else:
            self._edit(path, call, new_lines(old or "", text))

    def _path(self, folder: str, written: str) -> str:
        """A path from the repository's root. One outside it stays absolute."""
        path = posixpath.normpath(joined(folder, written))
        for root in self._roots:
            if path == root or path.startswith(f"{root}/"):
                return path[len(root) + 1 :]
        return path


def actions_of(calls: Iterable[ToolCall], agent: str | None, roots: Sequence[str]) -> Actions:
    """The actions of a conversation whose files are not at hand, as in a log."""
    builder = ActionBuilder(agent, roots)
    for call in calls:
        builder.add(call)
    return builder.actions


def _first(arguments: Any, keys: Iterable[str | None]) -> Any:
    """The first of these arguments that a call has. A call of free text has only that text."""
    if not isinstance(arguments, Mapping):
        return arguments
    return next((arguments[key] for key in keys if key in arguments), None)


def _shell_line(command: Any) -> str | None:
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return shlex.join(command)
    return command if isinstance(command, str) else None


def _replaced_lines(arguments: Any) -> tuple[str, ...]:
    """The lines that one replacement adds, or a list of them."""
    edits = arguments.get("edits") if isinstance(arguments, Mapping) else None
    added: tuple[str, ...] = ()
    for edit in edits if isinstance(edits, list) else [arguments]:
        old = _first(edit, _OLD_KEYS)
        new = _first(edit, _NEW_KEYS)
        if isinstance(new, str):
            added += new_lines(old if isinstance(old, str) else "", new)
    return added
