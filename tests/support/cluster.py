"""Real Ray nodes on loopback. Each has a cache of its own, and cannot see the driver's files."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from doclift.sandbox.resources import descendants
from support.machine import processes_with, with_own_disk

# With these, loopback only, and the file that `Nodes` writes to HOME, Ray asks no outside address.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NODE_KEYS = {"MODEL_KEY": "sk-of-the-nodes-0123456789", "NOTES_TOKEN": "token-of-the-nodes-0123456789"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


# Ray's own way to have several nodes on one machine: `ray start --address` refuses loopback mode.
KEEPER = """
import json, os, sys
from ray.cluster_utils import Cluster
usual = {"object_store_memory": 100_000_000, "plasma_directory": os.getcwd(), "include_dashboard": False}
soon = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 1000}
cluster = Cluster(initialize_head=True, head_node_args=usual | {"num_cpus": 0, "_system_config": soon})
print("ready", cluster.address, flush=True)
for env in map(json.loads, sys.stdin):
    os.environ.update(env)
    node = cluster.add_node(num_cpus=1, **usual)
    for name in env:
        del os.environ[name]
    print("ready", node.all_processes["raylet"][0].process.pid, flush=True)
"""


def kill_family(root):
    for pid in [root, *descendants(root)]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Node:
    def __init__(self, raylet, cache):
        self.raylet, self.cache, self.alive = raylet, cache, True

    def workers(self):
        return set(descendants(self.raylet)) & set(processes_with("ray::Worker"))

    def kill(self):
        kill_family(self.raylet)
        self.alive = False


class Nodes:
    """The head has no CPU, so only the added nodes run attempts. `folder` needs a short path."""

    def __init__(self, folder, hidden):
        assert {name for _, name in socket.if_nameindex()} == {"lo"}
        self.folder, self.hidden, self.all = Path(folder), hidden, []
        (self.folder / "home").mkdir()
        (self.folder / "home/ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        self.env = QUIET | {"HOME": str(self.folder / "home"), "RAY_TMPDIR": str(self.folder)}
        self.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.keeper = subprocess.Popen(
            [*with_own_disk(hidden, "1m"), sys.executable, "-c", KEEPER],
            env={"PATH": os.environ["PATH"]} | self.env,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def wait_for_head(self):
        self.address = self._answer()

    def add(self, env=NODE_KEYS):
        cache = self.folder / f"cache-{len(self.all)}"
        print(json.dumps(env | {"DOCLIFT_CACHE": str(cache)}), file=self.keeper.stdin, flush=True)
        self.all.append(Node(int(self._answer()), cache))

    def _answer(self):
        return next(line.split()[1] for line in self.keeper.stdout if line.startswith("ready "))

    def stop(self):
        with self.keeper:
            kill_family(self.keeper.pid)
