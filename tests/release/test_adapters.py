"""What a user's own adapter, and other Python code, may rely on."""

import inspect
import os
from pathlib import Path

import pytest
from release.pinning.command import doclift_json
from release.pinning.pins import assert_pinned
from release.pinning.shop import make_shop, write_experiment, write_task
from support.repos import write

import doclift

# As docs/agents.md showed it.
DOCUMENTED = """
from doclift import Adapter, Launch


class Mine(Adapter):
    command_name = "my-agent"
    only_api = "openai"

    def launch(self, assignment):
        env = {"MY_URL": f"{assignment.gateway}/v1", "MY_KEY": assignment.token}
        return Launch([assignment.program, *self.spec.args], env, assignment.prompt.encode())
"""
# It uses the other members of Adapter, and what they are given.
THOROUGH = """
from doclift import InputError


class Thorough(Mine):
    efforts = ("low", "high")
    final_events = ("done",)

    def check(self):
        self.require("model", "Name one.")
        self.refuse_tools("web")
        if self.spec.args == ["bad"]:
            raise InputError("is bad", "Remove it.", key="args")

    def launch(self, assignment):
        launch = super().launch(assignment)
        tools = self.names_of({"read": ["cat"], "web": ["curl"]}, allowed=True)
        argv = [*launch.argv, *self.option("--effort", "effort"), *tools, self.api]
        files = self.home_files(assignment, {".mine/settings.json": {"quiet": True}})
        return Launch(argv=argv, env=launch.env, stdin=launch.stdin, home_files=files)

    def is_litter(self, path, before, after):
        return path == "litter.txt" and before is None and after.data == b"dust"

    def answer(self, stdout, transcript):
        parts = [part.text for part in transcript.parts if part.role == "assistant"]
        return f"{stdout.decode().strip()} {parts} {len(transcript.exchanges)}"
"""
# It derives from nothing, and has only the members of the protocol `Agent`.
BARE = """
class Bare:
    program = "my-agent"

    def __init__(self, spec):
        self.inner = Mine(spec)

    def upstream(self, environment):
        return self.inner.upstream(environment)

    def launch(self, assignment):
        return self.inner.launch(assignment)

    def is_done(self, stdout):
        return False

    def answer(self, stdout, transcript):
        return "bare"
"""
PROGRAM = """#!/usr/bin/python3 -IS
import json, os, sys, urllib.request as web
if "--version" in sys.argv:
    sys.exit(print("1.2.3"))
rules = open("AGENTS.md").read() if os.path.exists("AGENTS.md") else ""
body = {"model": "gpt-4o", "messages": [{"role": "user", "content": sys.stdin.read() + "\\n" + rules}]}
headers = {"Authorization": "Bearer " + os.environ["MY_KEY"], "Content-Type": "application/json"}
request = web.Request(os.environ["MY_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
open("result.txt", "w").write(json.load(web.urlopen(request))["choices"][0]["message"]["content"])
open("litter.txt", "w").write("dust")
print(*sys.argv[1:], os.path.exists(os.path.expanduser("~/.mine/settings.json")))
"""


def signature_lines(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [one.name for one in parameters if one.default is one.empty]
    yield f"{name} requires ({', '.join(required)})"
    for position, one in enumerate(parameters):
        place = "by keyword" if one.kind is one.KEYWORD_ONLY else f"at {position}"
        default = "" if one.default is one.empty else f" = {one.default!r}"
        yield f"{name} takes {'*' * (one.kind is one.VAR_POSITIONAL)}{one.name}{default} {place}"


def member_lines(name, thing):
    for member in dir(thing):
        if member.startswith("_") and member != "__init__":
            continue
        value = inspect.getattr_static(thing, member)
        yield f"{name}.{member}"
        if inspect.isfunction(value):
            yield from signature_lines(f"{name}.{member}", value)
        elif not isinstance(value, property):
            yield f"{name}.{member} is a value"


def python_lines():
    for name in ("load", "run", "analyse", "Launch", "Assignment"):
        yield from signature_lines(name, getattr(doclift, name))
    yield from signature_lines("InputError", doclift.InputError.__init__)
    error = doclift.InputError("cause", "fix", file="file", key="key")
    for member in ("cause", "mend", "file", "key"):
        yield f"InputError.{member} holds {getattr(error, member)}"
    yield from member_lines("Adapter", doclift.Adapter)
    yield f"Adapter leaves to its subclass {sorted(doclift.Adapter.__abstractmethods__)}"
    for member in ("upstream", "launch", "is_done", "answer"):
        yield from signature_lines(f"Agent.{member}", getattr(doclift.Agent, member))


def test_members_and_signatures():
    assert_pinned("python", python_lines())


@pytest.fixture
def experiment_for(tmp_path, monkeypatch, model):
    write(tmp_path, {"code/own_adapters.py": DOCUMENTED + THOROUGH + BARE, "tools/bin/my-agent": PROGRAM})
    (tmp_path / "tools/bin/my-agent").chmod(0o755)
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.environ['PATH']}")
    shop = make_shop(tmp_path / "shop")
    write_task(shop, "a")

    def experiment(name, **keys):
        agent = {"kind": f"own_adapters:{name}", "model": "gpt-4o", "base_url": f"{model.url}/v1"}
        write_experiment(shop, model.url, agents={"mine": agent | keys})
        return shop / ".doclift/experiment.toml"

    return experiment


def trials_of(report):
    """The one with the instructions comes second."""
    trials = sorted(report["trials"], key=lambda trial: trial["arm"] == "with")
    assert [trial["outcome"] for trial in trials] == ["fail", "pass"]
    return trials


@pytest.mark.parametrize(("name", "answer"), [("Mine", "kumquat"), ("Bare", "bare")])
def test_an_adapter_of_the_users_own_runs_a_trial(experiment_for, model, name, answer):
    report = doclift_json("run", experiment_for(name), "--yes")
    trial = trials_of(report)[1]
    assert Path(report["run"], trial["answer"]).read_text() == answer
    assert (trial["version"], trial["input_tokens"], trial["delivered"]) == ("1.2.3", 1000, ["AGENTS.md"])
    assert len(model.calls) == 2


def test_the_members_that_an_adapter_overrides_are_still_called(experiment_for):
    report = doclift.run(doclift.load(experiment_for("Thorough", effort="low", args=["first"])))
    trial = trials_of(report.json)[1]
    assert (report.path / trial["answer"]).read_text() == "first --effort low cat openai True ['kumquat'] 1"
    patch = (report.path / trial["patch"]).read_text()
    assert "result.txt" in patch and "litter.txt" not in patch


@pytest.mark.parametrize(
    "keys", [{"args": ["bad"]}, {"tools": ["web"]}, {"effort": "max"}, {"api": "gemini"}]
)
def test_an_adapter_refuses_what_it_cannot_honour(experiment_for, keys):
    [key] = keys
    with pytest.raises(doclift.InputError, match=f"agents.mine.{key}"):
        doclift.run(doclift.load(experiment_for("Thorough", **keys)))


def test_the_signatures_of_the_second_release():
    lines = []
    for name in ("plan", "validate", "run", "prune", "read"):
        lines += signature_lines(name, getattr(doclift, name))
    assert_pinned("python-2", lines)
