"""Hooks in words, the same in the inventory, in `doctor` and in a run's report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from doclift.report.safe_text import printable
from doclift.wording import some

if TYPE_CHECKING:
    from doclift.instructions.hooks import Hook
    from doclift.records.plan import PlannedHook

HOW_TO_REMOVE = (
    'To run without the repository\'s hooks, add { remove = "@hooks" } to `edits`. '
    "Those under ~/ come from an arm's `home`."
)
_LONGEST_COMMAND = 70


def hook_names(hooks: Iterable[PlannedHook]) -> str:
    """Each file with its events, such as "Stop in .claude/settings.json". A command may hold a secret."""
    events: dict[str, dict[str, None]] = {}
    for hook in hooks:
        events.setdefault(hook.file, {})[hook.event] = None
    return some([f"{', '.join(of_file)} in {file}" for file, of_file in events.items()])


def in_every_arm(by_arm: Mapping[str, Sequence[PlannedHook]]) -> list[PlannedHook]:
    """The hooks that all the arms share."""
    first, *others = by_arm.values()
    return [hook for hook in first if all(hook in other for other in others)]


def shared_hooks_words(hooks: Sequence[PlannedHook], arms: int) -> str:
    """Say that some hooks are part of every arm, and so are not what is measured."""
    where = "both conditions" if arms == 2 else "every condition"
    return f"hooks act under {where}, and may steer the agent whatever the text says: {hook_names(hooks)}"


def hooks_json(hooks: Iterable[Hook]) -> list[dict[str, Any]]:
    """A project's hooks, as `inventory --json` lists them."""
    return [
        {
            "agent": hook.file.agent,
            "file": hook.file.path,
            "event": hook.event,
            "matcher": hook.matcher or None,
            "command": hook.command,
            "condition": hook.condition or None,
        }
        for hook in hooks
    ]


def hooks_text(hooks: Iterable[Hook]) -> str:
    """A project's hooks, file by file. Empty if there are none."""
    by_file: dict[str, dict[str, list[Hook]]] = {}
    for hook in hooks:
        by_file.setdefault(hook.file.path, {}).setdefault(hook.file.agent, []).append(hook)
    if not by_file:
        return ""
    lines = ['Hooks, which act in every arm that lacks { remove = "@hooks" }:']
    for path, by_agent in by_file.items():
        readers = [_reader(own[0]) for own in by_agent.values()]
        lines.append(f"  {path} ({'; '.join(readers)})")
        lines += map(_hook_line, next(iter(by_agent.values())))
    return printable("\n".join(lines))


def _reader(hook: Hook) -> str:
    if hook.condition:
        return f"{hook.file.agent}, {hook.condition}"
    return hook.file.agent


def _hook_line(hook: Hook) -> str:
    command = " ".join(hook.command.split())
    if len(command) > _LONGEST_COMMAND:
        command = f"{command[:_LONGEST_COMMAND]}..."
    if hook.matcher:
        return f"    {hook.event} ({hook.matcher}): {command}"
    return f"    {hook.event}: {command}"
