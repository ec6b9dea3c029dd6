"""Runs on two real nodes give what the local runner gives, whatever is killed."""

import json
import os
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from support.cli import doclift, doclift_json, start
from support.cluster import NODE_KEYS, Nodes
from support.experiments import ARMS, FILES, OBEDIENT, RULE, make_experiment, run
from support.machine import processes_with, wait_for
from support.repos import write

from doclift.files import remove_tree
from doclift.gateway.standin import Reply, StandIn, Tokens

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

DRIVER_KEYS = {name: f"driver-secret-{name}" for name in (*NODE_KEYS, "SETUP_TOKEN")}
POST = """
import json, os, sys, urllib.request as web
def post(url, **body):
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
    return web.urlopen(web.Request(url, json.dumps(body).encode(), headers)).read().decode()
said = [{"role": "user", "content": sys.stdin.read()}]
post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", model="m", messages=said)
for url in json.loads(os.environ.get("DOCLIFT_MCP", "{}")).values():
    print(post(url, jsonrpc="2.0", id=1, method="tools/call", params={"name": "whose", "arguments": {}}))
"""
SERVER = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    said = "served by a node" if "nodes" in os.environ["NOTES_TOKEN"] else "served by the driver"
    tools = [{"name": "whose", "inputSchema": {"type": "object"}}]
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": tools}
    result |= {"serverInfo": {"name": "n", "version": "1"}, "content": [{"type": "text", "text": said}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    nodes = Nodes(tempfile.mkdtemp(prefix="ray", dir="/tmp"), tmp_path_factory.mktemp("driver"))
    try:
        nodes.wait_for_head()
        nodes.add()
        nodes.add()
        yield nodes
    finally:
        nodes.stop()
        remove_tree(nodes.folder)


def working(nodes):
    return [node for node in nodes.all if node.alive]


class Study:
    """Each attempt pays $1 to the model, and then waits for as long as the file `hold` exists."""

    def __init__(self, nodes, model, state):
        self.nodes, self.model, self.hold = nodes, model, state / "hold"
        self.root, self.marker = nodes.hidden / uuid.uuid4().hex, uuid.uuid4().hex
        self.out = self.root / "run"
        self.env = nodes.env | DRIVER_KEYS | {"DOCLIFT_CACHE": str(self.root / "cache")}

    def write(self, files=FILES, first="", **keys):
        script = f"python3 -c '{POST}'; while [ -f {self.hold} ]; do sleep 0.1; done; {first}{OBEDIENT}"
        agent = {"kind": "command", "command": ["sh", "-c", script, self.marker], "api": "anthropic"}
        agent |= {"model": "m", "base_url": self.model.url, "api_key_env": "MODEL_KEY"}
        usual = {"agents": {"sh": agent | {"price": {"input": 1, "output": 0}}}, "tasks": "ab"}
        usual["sandbox"] = {"mounts": [str(self.hold.parent)]}
        self.path = make_experiment(self.root / "repo", files=files, **usual | keys)

    def run(self, *flags, **settings):
        return run(
            self.path, "--ray", self.nodes.address, "--out", self.out, *flags, env=self.env, **settings
        )

    def start_and_hold(self):
        """Returns once one attempt on each node has paid."""
        self.write()
        self.hold.touch()
        flags = ("--yes", "--json", "--out", self.out, "--ray", self.nodes.address)
        driver = start("run", self.path, *flags, env=self.env)
        wait_for(lambda: self.settled_attempts() == 2 or driver.poll() is not None)
        assert driver.poll() is None, driver.communicate()
        return driver

    def settled_attempts(self):
        """Counts the attempts that have paid and cleared their estimate. An earlier kill would count both."""
        paid = self.out.glob("trials/*/1/spend.jsonl")
        return sum(path.with_name("pending.jsonl").read_text().endswith("{}\n") for path in paid)

    def records(self, ending):
        found = (json.loads(path.read_text()) for path in self.out.glob("trials/*/*/attempt.json"))
        return [record for record in found if record["ending"] == ending]

    def check(self, report, lost):
        """Every call of the model is an attempt on the record, and is paid for."""
        passed = {(trial["task"], trial["arm"]): trial["outcome"] == "pass" for trial in report["trials"]}
        assert passed == {(task, arm): arm == "with" for task in "ab" for arm in ARMS}
        assert {trial["outcome"] for trial in report["trials"]} == {"pass", "fail"}
        unsent = len(self.records("no-worker"))
        assert sum(trial["attempts"] for trial in report["trials"]) == 4 + lost + unsent
        assert report["spend_usd"] == len(self.model.requests) == 4 + lost
        wait_for(lambda: not processes_with(self.marker))


@pytest.fixture
def study(nodes, tmp_path):
    with StandIn(lambda request: Reply("Yes.", tokens=Tokens(input=1_000_000, output=1))) as model:
        (tmp_path / "state").mkdir()
        yield Study(nodes, model, tmp_path / "state")


def test_outcomes_equal_the_local_runners_and_no_key_travels(study, nodes):
    server = {"notes": {"command": ["python3", "notes.py"], "pass_env": ["NOTES_TOKEN"]}}
    study.write(
        FILES | {"big.bin": os.urandom(17 << 20)},
        'git status --short; ls -l tool | wc -l; cat "$HOME/made"; ./tool; ',
        arms=ARMS | {"with": {"mcp": server}},
        setup='test -n "$SETUP_TOKEN"; ln -s /bin/true tool; echo by setup > "$HOME/made"',
        setup_env=["SETUP_TOKEN"],
    )
    write(study.path.parent, {"notes.py": SERVER})
    flags = ("--yes", "--json", "--out", study.out, "--ray", nodes.address)
    done = doclift("run", study.path, *flags, env=study.env)
    report = json.loads(done.stdout)
    study.check(report, lost=0)
    assert done.stderr.count("Sending base") == 2
    assert {request.headers["x-api-key"] for request in study.model.requests} == {NODE_KEYS["MODEL_KEY"]}

    local = run(study.path, env=study.env)
    for there, here in zip(report["trials"], local["trials"], strict=True):
        assert there | {"seconds": 0} == here | {"seconds": 0}
        for kind in ("answer", "patch"):
            text = Path(local["run"], here[kind]).read_text().replace("the driver", "a node")
            assert (study.out / there[kind]).read_text() == text
        assert ("served by a node" in (study.out / there["answer"]).read_text()) == (here["arm"] == "with")

    keys = [word for key in (*DRIVER_KEYS.values(), *NODE_KEYS.values()) for word in ("-e", key)]
    assert subprocess.run(["grep", "-rlF", "-D", "skip", *keys, nodes.folder, study.out]).returncode == 1
    assert not any(list(node.cache.glob("scratch/*")) for node in working(nodes))


def test_prune_runs_there(study, nodes):
    files = FILES | {"AGENTS.md": f"- {RULE}\n- Name branches after the ticket that they close.\n"}
    agent = {"sh": {"kind": "command", "command": ["sh", "-c", OBEDIENT]}}
    study.write(files, agents=agent, tasks="a")
    flags = ("prune", study.path, "--file", "AGENTS.md", "--yes", "--jobs", "1")
    there = doclift_json(*flags, "--out", study.out, "--ray", nodes.address, env=study.env)
    assert any(list(node.cache.glob("bases/*/layers/*/AGENTS.md")) for node in working(nodes))
    here = doclift_json(*flags, env=study.env)
    assert (there["rules"], there["attempts"]) == (here["rules"], here["attempts"])


def finish(study, driver):
    wait_for(lambda: study.records("worker-lost"))
    study.hold.unlink()
    stdout, stderr = driver.communicate()
    assert driver.returncode == 0, stderr
    assert [record["usage"]["cost_usd"] for record in study.records("worker-lost")] == [1]
    study.check(json.loads(stdout), lost=1)


def test_a_killed_worker_loses_one_attempt_on_the_record(study, nodes):
    with study.start_and_hold() as driver:
        (worker,) = working(nodes)[0].workers()
        os.kill(worker, signal.SIGKILL)
        finish(study, driver)


@pytest.mark.parametrize(("how", "status", "recorded"), [(signal.SIGKILL, -9, 0), (signal.SIGINT, 130, 2)])
def test_agents_end_with_their_driver_and_the_run_resumes(study, how, status, recorded):
    with study.start_and_hold() as driver:
        driver.send_signal(how)
        driver.communicate()
    assert (driver.returncode, len(study.records("interrupted"))) == (status, recorded)
    wait_for(lambda: not processes_with(study.marker))
    study.hold.unlink()
    study.check(study.run(), lost=2)


def test_a_killed_node_loses_one_attempt_on_the_record(study, nodes):
    with study.start_and_hold() as driver:
        working(nodes)[0].kill()
        finish(study, driver)


def test_a_run_pauses_when_no_node_is_left(study, nodes):
    with study.start_and_hold() as driver:
        for node in working(nodes):
            node.kill()
        stderr = driver.communicate()[1]
    assert driver.returncode == 3 and "no node left" in stderr and "will resume" in stderr
    assert len(study.records("worker-lost")) == 2
    study.hold.unlink()
    study.check(run(study.path, "--out", study.out, env=study.env), lost=2)


def test_a_node_that_lacks_something_is_named_before_anything_is_spent(study, nodes, tmp_path_factory):
    tools = tmp_path_factory.mktemp("bin")
    write(tools, {"my-agent": "#!/bin/sh\n"})
    (tools / "my-agent").chmod(0o755)
    nodes.add({})
    study.env["PATH"] = f"{tools}:{os.environ['PATH']}"

    def refusal(**keys):
        remove_tree(study.root)
        study.write(**keys)
        said = doclift("run", study.path, "--yes", "--ray", nodes.address, env=study.env, status=2).stderr
        assert "cannot run this experiment" in said and not (study.path.parent / "runs").exists()
        return said

    assert "MODEL_KEY is not set" in refusal()
    assert '"my-agent" is not on PATH' in refusal(agents={"a": {"kind": "command", "command": ["my-agent"]}})
    assert "its sandbox differs" in refusal(setup="true")
    (data := nodes.hidden / "data").mkdir()
    assert "data does not exist" in refusal(sandbox={"mounts": [str(data)]})
