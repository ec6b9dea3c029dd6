"""Short ways to open a box and to look at what it left."""

import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from doclift.sandbox import Command, Layer, make_sandbox
from doclift.spec.experiment import SandboxSpec

MTIME = 1_000_000_000


def sandbox_in(folder, private=(), **spec):
    return make_sandbox(SandboxSpec(**spec), folder=folder, private=private, scratch=folder / "scratch")


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def layer(sandbox, folder, files, removed=(), links=None):
    folder.mkdir()
    for name, text in files.items():
        os.utime(write(folder / name, text), (MTIME, MTIME))
    for name, target in (links or {}).items():
        (folder / name).symlink_to(target)
    for name in removed:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.mknod(folder / name, 0o020000, 0)
    if sandbox.owner:
        subprocess.run(["chown", "-hR", "{}:{}".format(*sandbox.owner), folder], check=True)
    return Layer(folder, tuple(removed))


def run(box, script, timeout=60, **settings):
    return box.run(Command(["/bin/sh", "-c", script], timeout, **settings))


def output(box, script, **settings):
    finished = run(box, script, **settings)
    assert (finished.how, finished.status) == ("exited", 0), finished
    return finished.stdout.decode()


def once(sandbox, script, **settings):
    with sandbox.open([]) as box:
        return output(box, script, **settings)


def processes_with(word):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [int(file.parent.name)] if word.encode() in file.read_bytes().split(b"\0") else []
    return found


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@contextmanager
def echo_server(path, greeting):
    """A unix socket that greets each client, then sends back what it gets."""

    def answer(client):
        with suppress(OSError), client:
            client.sendall(greeting)
            while data := client.recv(65536):
                client.sendall(data)

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(server.accept()[0],), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen(256)
        threading.Thread(target=serve, daemon=True).start()
        yield path
        server.shutdown(socket.SHUT_RDWR)
