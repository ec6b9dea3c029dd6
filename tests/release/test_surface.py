"""What users' programs may rely on. A line may be added to surface.txt, and never changed or removed."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer

import doclift
from doclift.cli.app import COMMANDS
from doclift.spec.experiment import ExperimentSpec
from doclift.spec.proved import ProvedSpec
from doclift.spec.rules import RulesSpec
from doclift.spec.task import TaskSpec
from doclift.spec.triggers import TriggersSpec


def command_lines(name, command):
    yield name
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    yield from (f"{name} argument {n}{' (required)' * one.required}" for n, one in enumerate(arguments, 1))
    for option in (one for one in command.params if one not in arguments):
        yield from (f"{name} {flag}{' (required)' * option.required}" for flag in option.opts)
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from command_lines(f"{name} {subname}", subcommand)


def python_lines(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from (f"{name}({parameter})" for parameter in inspect.signature(thing).parameters)
    elif dataclasses.is_dataclass(thing):
        yield from (f"{name}.{one.name}" for one in dataclasses.fields(thing) if not one.name.startswith("_"))
    elif thing is doclift.Agent:
        yield from (f"{name}.{member}" for member in vars(thing) if not member.startswith("_"))


def key_lines(model):
    schema = model.model_json_schema()
    for table in (schema, *schema["$defs"].values()):
        yield from (f"key {table['title']}.{key}" for key in table.get("properties", ()))


def surface():
    for name in COMMANDS:
        yield from command_lines(
            f"doclift {name}", typer.main.get_command(import_module(f"doclift.cli.{name}").app)
        )
    for name in doclift.__all__:
        yield from python_lines(f"doclift.{name}", getattr(doclift, name))
    yield from key_lines(ExperimentSpec)
    yield from key_lines(TaskSpec)
    yield from key_lines(RulesSpec)
    yield from key_lines(ProvedSpec)
    yield from key_lines(TriggersSpec)


def test_the_public_surface_is_the_pinned_one():
    today = set(surface())
    pinned = Path(__file__).with_name("surface.txt").read_text().splitlines()
    assert sorted(today.difference(pinned)) == [], "Add these lines to surface.txt."
    # What was required may become optional, since every old command line still works.
    gone = [line for line in pinned if not {line, line.removesuffix(" (required)")} & today]
    assert gone == []
    assert pinned == sorted(set(pinned))
