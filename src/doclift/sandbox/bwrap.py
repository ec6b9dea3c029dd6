"""The `bwrap` sandbox: Linux namespaces, and an overlay for a workspace."""

import os
import platform
import re
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from doclift.errors import InputError
from doclift.files import digest
from doclift.git import File
from doclift.limits import MIB
from doclift.sandbox import script, view
from doclift.sandbox.base import Box, Command, Finished, Layer, SandboxError, Written
from doclift.sandbox.box import AGENT_ID, CONTROL, EXCHANGE, FIRST_PORT, HOME, WORKSPACE, FolderBox, accounts
from doclift.sandbox.folders import lay_file, make_folder
from doclift.sandbox.forward import Forwarder
from doclift.sandbox.network import certificate_variables, host_certificates
from doclift.sandbox.toolchains import Toolchains
from doclift.sandbox.watch import Launcher
from doclift.spec.experiment import SandboxSpec

CERTIFICATES = "/run/certificates.pem"
# Listens on the box's loopback, hands the sockets to doclift, and becomes the next program.
LISTEN = """
import _signal, _socket as s, posix, sys
channel = s.socket(fileno=int(sys.argv[1]))
for port in sys.argv[2].split():
    listener = s.socket(); listener.bind(("127.0.0.1", int(port))); listener.listen(256)
    channel.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, listener.fileno().to_bytes(4, sys.byteorder))])
channel.close()
for number in _signal.SIGPIPE, _signal.SIGXFSZ: _signal.signal(number, _signal.SIG_DFL)
posix.execve(sys.argv[3], sys.argv[3:], {})
"""
OTHER_KINDS = 'Or choose kind = "container" under [sandbox].'


class BwrapSandbox:
    isolated = True

    def __init__(self, spec: SandboxSpec, folder: Path, private: Sequence[Path], scratch: Path) -> None:
        self.spec, self.scratch, self.bwrap = spec, scratch, _find_bwrap()
        self.owner = (AGENT_ID, AGENT_ID) if os.geteuid() == 0 else None
        self.tools = Toolchains(folder, private, spec.mounts)
        for path in self.tools.listed:
            view.require_usable(path, "sandbox.mounts")
        system = Path("/etc/os-release").read_bytes() if Path("/etc/os-release").exists() else b""
        self.identity = digest("bwrap", system, platform.machine(), str(self.owner), self.tools.fingerprint)
        ours = os.path.realpath(sys.executable)
        self.python = self.tools.find_program(shutil.which("/usr/bin/python3") or ours)
        self._look()
        self.overlay, self.own_users = True, True
        self._choose_what_works()

    @property
    def mounted(self) -> Sequence[Path]:
        return self.tools.mounted

    def find_program(self, name: str) -> str:
        program = self.tools.find_program(name)
        view.require_usable(Path(program))
        self._look()
        return program

    def open(self, workspace: Sequence[Layer], home: Sequence[Layer] = ()) -> AbstractContextManager[Box]:
        return BwrapBox(self).fresh(workspace, home)

    def open_for_setup(self, workspace: Path, home: Path) -> AbstractContextManager[Box]:
        return BwrapBox(self).for_setup(workspace, home)

    def host_view(self) -> tuple[list[str], list[str]]:
        if any(path.exists() for path in self.absent):  # such as the run folder, which now needs its mask
            self._look()
        return self.view

    def _look(self) -> None:
        with self.tools.lock:
            absent = [path for path in self.tools.private if not path.exists()]
            self.view, self.path = view.host_view(self.tools), self.tools.visible_path()
            self.venvs, self.absent = view.open_venvs(self.tools), absent

    def _choose_what_works(self) -> None:
        """An overlay needs bubblewrap 0.11 and a file system that can hold one. Root needs no user namespace."""
        for self.own_users in (True, False) if self.owner else (True,):
            for self.overlay in (True, False) if self.spec.workspace == "overlay" else (False,):
                if (problem := self._try_a_box()) is None:
                    return
        raise InputError(f"bubblewrap does not work here: {problem}", _mend(str(problem)), key="sandbox.kind")

    def _try_a_box(self) -> str | None:
        try:
            with tempfile.TemporaryDirectory(dir=self.scratch) as layer:
                lay_file(Path(layer), ["folder", "file"], File(b""), self.owner)
                with self.open([Layer(Path(layer))]) as box:
                    finished = box.run(Command(["/bin/sh", "-c", "rm -r folder && mkdir folder"], 60))
        except (SandboxError, OSError) as error:
            return str(error).removeprefix("the sandbox did not start: ")
        return None if finished.status == 0 else finished.stderr.decode(errors="replace")


class BwrapBox(FolderBox):
    def __init__(self, sandbox: BwrapSandbox) -> None:
        super().__init__(sandbox.scratch, sandbox.owner)
        self.sandbox = sandbox
        self.lower: dict[str, Sequence[Layer]] = {WORKSPACE: (), HOME: ()}

    def lay(self, workspace: Sequence[Layer], home: Sequence[Layer]) -> None:
        if self.sandbox.overlay:
            self.lower = {WORKSPACE: workspace, HOME: home}
        else:
            super().lay(workspace, home)

    def expose(self, socket: Path) -> str:
        return self.expose_on_host(socket) if self.online else super().expose(socket)

    def written(self) -> Written:
        return Written(super().written().root, overlay=bool(self.lower[WORKSPACE]))

    def run(self, command: Command) -> Finished:
        try:
            return super().run(command)
        finally:
            if self.exposed:
                self.forwarder.close()  # each command has a loopback of its own
            for work in self.root.glob("work-*/work"):
                work.chmod(0o700)

    def environment(self) -> Mapping[str, str]:
        certificates = certificate_variables(CERTIFICATES) if self.online and host_certificates() else {}
        return self.variables(self.sandbox.path) | self.sandbox.tools.variables | certificates

    def limits(self) -> Sequence[str]:
        return script.limits(memory_mb=self.sandbox.spec.memory_mb, processes=self.sandbox.spec.processes)

    def launch(self) -> Launcher:
        flags = [*self._namespaces(), *self._file_system()]
        return Bubblewrap(self, flags, [*self._become_agent(), "/usr/bin/setsid"])

    def _namespaces(self) -> list[str]:
        flags = ["--die-with-parent", "--unshare-ipc", "--unshare-pid", "--unshare-cgroup-try"]
        flags += ["--unshare-uts", "--hostname", "sandbox", *([] if self.online else ["--unshare-net"])]
        if not self.owner:
            return [*flags, "--unshare-user", "--uid", str(AGENT_ID), "--gid", str(AGENT_ID)]
        kept = [flag for name in ("SETUID", "SETGID", "SETPCAP") for flag in ("--cap-add", f"CAP_{name}")]
        return [*flags, "--cap-drop", "ALL", *kept]

    def _become_agent(self) -> list[str]:
        """For root, bubblewrap's --uid changes only the label: root's files would still be readable."""
        if not self.owner:
            return []
        argv = ["/usr/bin/setpriv", f"--reuid={AGENT_ID}", f"--regid={AGENT_ID}", "--clear-groups"]
        argv += ["--no-new-privs", "--inh-caps=-all", "--bounding-set=-all"]
        # The kernel counts a user's processes in each user namespace apart.
        return [*argv, "/usr/bin/unshare", "--map-current-user"] if self.sandbox.own_users else argv

    def _file_system(self) -> list[str]:
        host, masks = self.sandbox.host_view()
        in_memory = ["--perms", "1777", "--size", str(self.sandbox.spec.memory_mb * MIB // 2), "--tmpfs"]
        flags = ["--proc", "/proc", "--dev", "/dev", *in_memory, "/dev/shm", *in_memory, "/tmp", *host]
        for folder in ("/etc", "/home", "/run", "/var"):
            flags += ["--perms", "0755", "--dir", folder]
        flags += ["--symlink", "/tmp", "/var/tmp", *self._settings()]
        flags += [*self._writable(self.host_workspace, WORKSPACE), *self._writable(self.host_home, HOME)]
        flags += ["--bind", str(self.host_exchange), EXCHANGE, "--ro-bind", str(self.host_control), CONTROL]
        return [*flags, *(flag for path in (*masks, "/dev", "/") for flag in ("--remount-ro", path))]

    def _settings(self) -> list[str]:
        if not self.online:
            return []
        files = {"/etc/resolv.conf": "/etc/resolv.conf", "/etc/hosts": "/etc/hosts"}
        files |= {CERTIFICATES: str(bundle)} if (bundle := host_certificates()) else {}
        return [flag for inside, source in files.items() for flag in ("--ro-bind-try", source, inside)]

    def generated(self) -> dict[str, str]:
        """Small files that exist only inside."""
        etc = accounts(AGENT_ID, AGENT_ID) | {"hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n"}
        return {f"/etc/{name}": text for name, text in etc.items()}

    def _writable(self, folder: Path, inside: str) -> list[str]:
        if not self.lower[inside]:
            return ["--bind", str(folder), inside]
        work = self.root / f"work-{folder.name}"
        if not work.exists():
            make_folder(work)
        sources = [flag for layer in self.lower[inside] for flag in ("--overlay-src", str(layer.path))]
        return [*sources, "--overlay", str(folder), str(work), inside]


class Bubblewrap(Launcher):
    """Flags pass through a descriptor, so that /proc/1/cmdline names no folder of the host."""

    def __init__(self, box: BwrapBox, flags: list[str], prefix: list[str]) -> None:
        self.passed: list[int] = []
        argv = [*prefix, "/bin/sh", f"{CONTROL}/start"]
        with ExitStack() as stack:
            stack.callback(lambda: [os.close(fd) for fd in self.passed])
            files = [("--file", *item) for item in box.generated().items()]
            first = [
                f for kind, path, text in files for f in ("--perms", "0644", kind, self._data(text), path)
            ]
            flags = ["--perms", "0755", "--dir", "/etc", *first, *flags]
            for path, text in box.sandbox.venvs.items():
                at = flags.index("--remount-ro")
                flags[at:at] = ["--perms", "0644", "--ro-bind-data", self._data(text), path]
            self.info, info = os.pipe()
            self.passed.append(info)
            ours, theirs = socket.socketpair()
            stack.enter_context(ours)
            self.passed.append(theirs.detach())
            if box.exposed:
                ports = " ".join(str(FIRST_PORT + n) for n in range(len(box.exposed)))
                argv[len(prefix) : len(prefix)] = [
                    box.sandbox.python,
                    "-IS",
                    "-c",
                    LISTEN,
                    str(self.passed[-1]),
                    ports,
                ]
            else:
                os.close(self.passed.pop())
            arguments = self._data("\0".join([*flags, "--info-fd", str(info), "--chdir", "/", ""]))
            command = [box.sandbox.bwrap, "--args", arguments, *argv]
            super().__init__(command, env={}, cwd="/", pass_fds=self.passed)
            while self.passed:
                os.close(self.passed.pop())
            if box.owner:  # or `echo >/dev/stderr` is refused
                for pipe in (self.stdout, self.stderr):
                    os.fchown(pipe.fileno(), *box.owner)
            if box.exposed:
                _take_listeners(ours, box.exposed, box.forwarder)

    def _data(self, text: str) -> str:
        with (
            tempfile.TemporaryFile()
            if not hasattr(os, "memfd_create")
            else open(os.memfd_create("d"), "w+b") as file
        ):
            file.write(os.fsencode(text))
            file.seek(0)
            self.passed.append(os.dup(file.fileno()))
        return str(self.passed[-1])

    def end(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        with os.fdopen(self.info, "rb") as info:
            first = re.search(rb'"child-pid": *(\d+)', info.read())
        # The namespace's first process dies last.
        while first and _is_alive(int(first[1])):
            time.sleep(0.0005)


def _take_listeners(channel: socket.socket, targets: Sequence[Path], forwarder: Forwarder) -> None:
    received = [fd for _ in targets for fd in socket.recv_fds(channel, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]]
    forwarder.serve([socket.socket(fileno=fd) for fd in received], targets)


def _is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


def _find_bwrap() -> str:
    if platform.system() != "Linux":
        mend = 'Choose kind = "container" under [sandbox], with Docker or Podman.'
        raise InputError("the bwrap sandbox needs Linux", mend, key="sandbox.kind")
    if found := shutil.which("bwrap"):
        return found
    mend = f"Install it, for example with `sudo apt install bubblewrap`. {OTHER_KINDS}"
    raise InputError("bubblewrap (bwrap) is not on PATH", mend, key="sandbox.kind")


def _mend(problem: str) -> str:
    restriction = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if "is full" in problem or "No space" in problem:
        return "Free some space, or set DOCLIFT_CACHE to a folder on another disk."
    if restriction.exists() and restriction.read_text().strip() == "1":
        allow = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        return f"AppArmor forbids user namespaces. Give bwrap a profile, or run `{allow}`. {OTHER_KINDS}"
    return (
        "It needs user namespaces: check `sysctl user.max_user_namespaces kernel.unprivileged_userns_clone`, "
        f"and inside Docker use --privileged. {OTHER_KINDS}"
    )
