"""Write the command reference and the JSON Schemas. With --check, fail if they are stale."""

import json
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import typer

from doclift.cli.app import GROUPS
from doclift.cli.help import ARGUMENTS, OPTIONS, PAID, help_sections
from doclift.spec.experiment import ExperimentSpec
from doclift.spec.rules import RulesSpec
from doclift.spec.task import TaskSpec
from doclift.spec.triggers import TriggersSpec

ROOT = Path(__file__).parent.parent
INTRODUCTION = (
    "`make generate` writes this page from `doclift --help`. All commands but `context serve` take `--json`."
)


def leaf_commands(name, command):
    """A command by its full name, or each of its subcommands."""
    if not hasattr(command, "commands"):
        return {name: command}
    return {f"{name} {subname}": subcommand for subname, subcommand in command.commands.items()}


def commands_of(group):
    commands = {}
    for name in group:
        commands |= leaf_commands(name, typer.main.get_command(import_module(f"doclift.cli.{name}").app))
    return commands


def item(row):
    spelling, meaning = row
    return f"- `{spelling}`: {meaning}"


def long_flag(row):
    return next(word for word in row[0].split() if word.startswith("--"))


def command_page(name, command, shared):
    sections = help_sections(command)
    usage = [name]
    for argument in command.params:
        if argument.param_type_name == "argument":
            usage.append(argument.metavar if argument.required else f"[{argument.metavar}]")
    rows = sections[ARGUMENTS] + sections[OPTIONS]
    flags = [f"`{long_flag(row)}`" for row in sections[OPTIONS] if row in shared and row[0] != "--json"]
    if sections[PAID]:
        flags.insert(0, "the common options")
    about = f"{command.help} Takes {', '.join(flags)}." if flags else command.help
    own = "\n".join(item(row) for row in rows if row not in shared)
    return [f"### `{' '.join(usage)}`", about, own]


def reference():
    """What several commands share, with the same words, is described once."""
    groups = {heading: commands_of(group) for heading, group in GROUPS.items()}
    sections = [help_sections(command) for group in groups.values() for command in group.values()]
    paid = next(one[PAID] for one in sections if one[PAID])
    uses = Counter(row for one in sections for row in one[ARGUMENTS] + one[OPTIONS])
    shared = [row for row, times in uses.items() if times > 1 and row not in paid]
    shared.sort(key=lambda row: (row[0].startswith("-"), row[0]))
    parts = ["# Commands", INTRODUCTION, f"## {PAID}", "\n".join(map(item, paid))]
    parts += ["## Shared arguments and options", "\n".join(map(item, shared))]
    for heading, group in groups.items():
        parts.append(f"## {heading}")
        for name, command in group.items():
            parts += command_page(name, command, paid + shared)
    return "\n\n".join(filter(None, parts)) + "\n"


def without_null(node):
    """TOML has no null, and editors show a plain type better than a union with one."""
    if isinstance(node, list):
        return [without_null(item) for item in node if item != {"type": "null"}]
    if not isinstance(node, dict):
        return node
    cleaned = {key: without_null(value) for key, value in node.items() if value is not None}
    if len(cleaned.get("anyOf", ())) == 1:
        cleaned |= cleaned.pop("anyOf")[0]
    return cleaned


def schema(model):
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | model.model_json_schema()
    return json.dumps(without_null(document), indent=2) + "\n"


def main():
    wanted = {
        "docs/commands.md": reference(),
        "schemas/experiment.json": schema(ExperimentSpec),
        "schemas/task.json": schema(TaskSpec),
        "schemas/rules.json": schema(RulesSpec),
        "schemas/triggers.json": schema(TriggersSpec),
    }
    stale = [
        name
        for name, text in wanted.items()
        if not (ROOT / name).exists() or (ROOT / name).read_text() != text
    ]
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale: {', '.join(stale)}. Run `make generate`.")
    for name in stale:
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(wanted[name])


main()
