"""What the boxes of all sandboxes share."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from doclift.git import File
from doclift.limits import MIB
from doclift.sandbox import folders
from doclift.sandbox.base import Command, Finished, Layer, SandboxError, Written
from doclift.sandbox.copies import copy_layers
from doclift.sandbox.folders import Owner, blaming_the_sandbox, make_folder, parts_below
from doclift.sandbox.forward import Forwarder
from doclift.sandbox.script import service_log, start_script
from doclift.sandbox.watch import Launcher, Watch

WORKSPACE, HOME, EXCHANGE, CONTROL = "/workspace", "/home/agent", "/run/exchange", "/run/control"
AGENT_ID = 65432  # in a range that distributions give to no account
FIRST_PORT = 28400
DISK_BYTES = 16384 * MIB  # what one box may write
RESERVE_BYTES = 128 * MIB  # left free, so that the run can still be recorded


def accounts(user: int, group: int) -> dict[str, str]:
    """The files of /etc that name the one user."""
    shell = "/bin/bash"
    return {
        "passwd": f"root:x:0:0::/root:/bin/sh\nagent:x:{user}:{group}::{HOME}:{shell}\n"
        "nobody:x:65534:65534::/:/bin/false\n",
        "group": f"root:x:0:\nagent:x:{group}:\nnogroup:x:65534:\n",
    }


class FolderBox:
    """A box whose workspace and HOME are folders on the host. A subclass says how a command starts."""

    workspace, home, exchange, control = WORKSPACE, HOME, EXCHANGE, CONTROL

    def __init__(self, scratch: Path, owner: Owner) -> None:
        with blaming_the_sandbox("make a box"):
            scratch.mkdir(parents=True, exist_ok=True)
            self.root = Path(tempfile.mkdtemp(prefix="", dir=scratch))
        self.owner = owner
        self.host_workspace, self.host_home = self.root / "workspace", self.root / "home"
        self.host_exchange, self.host_control = self.root / "exchange", self.root / "control"
        self.online = False
        self.exposed: list[Path] = []
        self.forwarder = Forwarder()
        self.free_when_measured = 0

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
        self.host_workspace, self.host_home, self.online = workspace.resolve(), home.resolve(), True
        with self._lifetime():
            with blaming_the_sandbox("prepare a box for setup"):
                for folder in (workspace, home):
                    folder.mkdir(parents=True, exist_ok=True)
                    folders.give(folder, self.owner)
            yield self

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        try:
            with blaming_the_sandbox("make a box"):
                make_folder(self.host_exchange, self.owner)
                make_folder(self.host_control)
                self.free_when_measured = shutil.disk_usage(self.root).free
            yield
        finally:
            self.forwarder.close()
            self.throw_away()

    def lay(self, workspace: Sequence[Layer], home: Sequence[Layer]) -> None:
        places = ((workspace, self.workspace), (home, self.home))
        built = {layer.built_at: place for layers, place in places for layer in layers}
        moved = {old: new for old, new in built.items() if old and old != new}
        copy_layers(workspace, self.host_workspace, self.owner, moved)
        copy_layers(home, self.host_home, self.owner, moved)

    def throw_away(self) -> None:
        folders.discard(self.root)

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
            watch = Watch(self.launch(), command, self.trouble)
            finished = watch.finish()
            if not watch.breach:
                self._require_space(shutil.disk_usage(self.root).free)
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
        }

    def trouble(self) -> str | None:
        """The box is measured only when the disk has lost much, or is nearly full."""
        free = shutil.disk_usage(self.root).free
        if free >= 2 * RESERVE_BYTES and self.free_when_measured - free < DISK_BYTES // 8:
            return None
        self.free_when_measured = free
        used = sum(found.st_blocks * 512 for _, found in folders.walk(self.root))
        if used > DISK_BYTES:
            return f"the command wrote more than {DISK_BYTES // MIB} MiB"
        # The box that filled the disk goes first, and its space may save the others.
        self._require_space(free - min(used, RESERVE_BYTES))
        return None

    def _require_space(self, free: int) -> None:
        if free < RESERVE_BYTES:
            raise SandboxError(f"the disk that holds {self.root.parent} is full")

    def _write_script(self, command: Command) -> None:
        places = {"workspace": self.workspace, "control": self.control, "logs": self.exchange}
        script = start_script(command, self.environment(), self.limits(), **places)
        for name, data in (("start", script), ("stdin", command.stdin)):
            folders.lay_file(self.host_control, [name], File(data), None)

    def _service_report(self, command: Command, number: int) -> bytes:
        logs = (self.get(f"{self.exchange}/{service_log(number)}{end}") or b"" for end in ("", ".ready"))
        name = list(command.services)[number]
        return f'The service "{name}" did not get ready.\n'.encode() + b"".join(log[-4000:] for log in logs)
