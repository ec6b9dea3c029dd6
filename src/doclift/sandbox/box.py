"""What the boxes of all sandboxes share."""

import os
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from doclift.files import remove_tree
from doclift.git import File
from doclift.sandbox import folders
from doclift.sandbox.base import Command, Finished, Layer, Owner, Written
from doclift.sandbox.copies import copy_layers
from doclift.sandbox.folders import blaming_the_sandbox, make_folder, parts_below
from doclift.sandbox.forward import Forwarder
from doclift.sandbox.network import certificate_variables, host_certificates
from doclift.sandbox.resources import DiskGuard
from doclift.sandbox.script import service_log, start_script
from doclift.sandbox.watch import Launcher, Watch
from doclift.spec.experiment import SandboxSpec

WORKSPACE = "/workspace"
HOME = "/home/agent"
EXCHANGE = "/run/exchange"
CONTROL = "/run/control"
AGENT_ID = 65432  # in a range that distributions give to no account
FIRST_PORT = 28400
INSIDE = Path(__file__).with_name("inside")


def etc_files(user: int, group: int) -> dict[str, bytes]:
    """The files of /etc that would otherwise tell of the host."""
    return {
        "passwd": b"root:x:0:0::/root:/bin/sh\nagent:x:%d:%d::%s:/bin/bash\n" % (user, group, HOME.encode()),
        "group": b"root:x:0:\nagent:x:%d:\n" % group,
        "hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
    }


class FolderBox:
    """A box whose workspace and HOME are folders on the host. A subclass says how a command starts."""

    workspace = WORKSPACE
    home = HOME
    exchange = EXCHANGE
    control = CONTROL

    def __init__(self, scratch: Path, owner: Owner) -> None:
        with blaming_the_sandbox("make a box"):
            scratch.mkdir(parents=True, exist_ok=True)
            self.root = Path(tempfile.mkdtemp(prefix="", dir=scratch))
        self.owner = owner
        self.host_workspace = self.root / "workspace"
        self.host_home = self.root / "home"
        self.host_exchange = self.root / "exchange"
        self.host_control = self.root / "control"
        self.online = False
        self.programs_run: set[str] | None = None
        self.certificates: dict[str, str] = {}
        self.exposed: list[Path] = []
        self.forwarder = Forwarder()

    @contextmanager
    def fresh(self, workspace: Sequence[Layer], home: Sequence[Layer]) -> Iterator[Self]:
        with self._lifetime():
            with blaming_the_sandbox("fill a box"):
                make_folder(self.host_workspace, self.owner)
                make_folder(self.host_home, self.owner)
                self.lay(workspace, home)
            yield self

    @contextmanager
    def for_setup(self, workspace: Path, home: Path) -> Iterator[Self]:
        self.host_workspace = workspace.resolve()
        self.host_home = home.resolve()
        self.online = True
        with self._lifetime():
            with blaming_the_sandbox("prepare a box for setup"):
                for folder in (workspace, home):
                    folder.mkdir(parents=True, exist_ok=True)
                    folders.give(folder, self.owner)
                if bundle := host_certificates():
                    self.hand_in("certificates.pem", bundle.read_bytes())
                    self.certificates = certificate_variables(f"{self.control}/certificates.pem")
            yield self

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        try:
            with blaming_the_sandbox("make a box"):
                make_folder(self.host_exchange, self.owner)
                make_folder(self.host_control)
            yield
        finally:
            self.forwarder.close()
            self.throw_away()

    def lay(self, workspace: Sequence[Layer], home: Sequence[Layer]) -> None:
        moved = {}
        for layers, place in ((workspace, self.workspace), (home, self.home)):
            for layer in layers:
                if layer.built_at and layer.built_at != place:
                    moved[layer.built_at] = place
        copy_layers(workspace, self.host_workspace, self.owner, moved)
        copy_layers(home, self.host_home, self.owner, moved)

    def throw_away(self) -> None:
        remove_tree(self.root)

    def put(self, path: str, file: File) -> None:
        for inside, root in ((self.home, self.host_home), (self.exchange, self.host_exchange)):
            if parts := parts_below(path, inside):
                with blaming_the_sandbox(f"write {path}"):
                    return folders.lay_file(root, parts, file, self.owner)
        raise ValueError(f"{path} is in neither HOME nor the exchange folder")

    def get(self, path: str) -> bytes | None:
        return folders.read_untrusted(self.host_exchange, parts_below(path, self.exchange))

    def expose(self, socket: Path) -> str:
        self.exposed.append(socket)
        return f"http://127.0.0.1:{FIRST_PORT + len(self.exposed) - 1}"

    def expose_on_host(self, target: Path) -> str:
        """For a box that shares the host's loopback."""
        with blaming_the_sandbox("listen on loopback"):
            listener = socket.create_server(("127.0.0.1", 0))
        self.forwarder.serve([listener], [target])
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    def written(self) -> Written:
        if os.geteuid() != 0:
            folders.make_readable(self.host_workspace)
        return Written(self.host_workspace, overlay=False)

    def run(self, command: Command) -> Finished:
        with blaming_the_sandbox("run a command"):
            self._write_script(command)
            disk = DiskGuard(self.root)
            watch = Watch(self.launch(), command, disk.breach)
            finished = watch.finish()
            if not watch.breach:
                disk.require_space()
        if finished.how == "service-failed":
            return replace(finished, stderr=self._service_report(command, int(watch.stage or 0)))
        return finished

    def launch(self) -> Launcher:
        """Start /bin/sh on the script `start` in the control folder."""
        raise NotImplementedError

    def environment(self) -> Mapping[str, str]:
        raise NotImplementedError

    def limits(self) -> Sequence[str]:
        raise NotImplementedError

    def hand_in(self, name: str, data: bytes) -> None:
        """Write a file to the control folder, which commands can only read."""
        folders.lay_file(self.host_control, [name], File(data), None)

    def variables(self, path: Sequence[str]) -> dict[str, str]:
        """What every box sets. What setup installed comes first on PATH."""
        installed = [f"{self.workspace}/{name}" for name in (".venv/bin", "node_modules/.bin")]
        installed += [f"{self.home}/{name}" for name in (".local/bin", ".cargo/bin", "go/bin")]
        return {
            "PATH": ":".join([*installed, *path]),
            "HOME": self.home,
            "USER": "agent",
            "LANG": "C.UTF-8",
            # The toolchains are not ours to change, so installers write to HOME.
            "PIP_BREAK_SYSTEM_PACKAGES": "1",
            "NPM_CONFIG_PREFIX": f"{self.home}/.local",
            **self.certificates,
        }

    def offline(self, spec: SandboxSpec) -> dict[str, str]:
        """The variables that tell installers when there is no network."""
        if self.online or spec.allow_hosts:
            return {}
        return {
            # These would fail on asking whether what setup fetched is still current.
            "UV_OFFLINE": "1",
            "CARGO_NET_OFFLINE": "true",
            # These would wait for up to 70 seconds before they give up.
            "npm_config_fetch_retries": "0",
            "PIP_RETRIES": "0",
        }

    def _write_script(self, command: Command) -> None:
        places = {"workspace": self.workspace, "control": self.control, "logs": self.exchange}
        script = start_script(command, self.environment(), self.limits(), **places)
        self.hand_in("start", script)
        if command.stdin:
            self.hand_in("stdin", command.stdin)

    def _service_report(self, command: Command, number: int) -> bytes:
        logs = (self.get(f"{self.exchange}/{service_log(number)}{end}") or b"" for end in ("", ".ready"))
        name = list(command.services)[number]
        return f'The service "{name}" did not get ready.\n'.encode() + b"".join(log[-4000:] for log in logs)
