"""Processes and mounts of the machine that the tests run on."""

import os
import shlex
import time
from contextlib import suppress
from pathlib import Path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def with_own_disk(folder, size):
    """The start of a command line. For that command alone, `folder` is an empty disk of this size."""
    mount = f"mount -t tmpfs -o size={size},mode=755 tmpfs {shlex.quote(str(folder))}"
    if os.geteuid() == 0:
        return ["unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    script = f'{mount} && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    return ["unshare", "--user", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", script, "sh"]


def processes_with(text, where="cmdline"):
    """The ids of the processes that have this text in a file of /proc/PID."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(text) in (folder / where).read_bytes():
                found.append(int(folder.name))
    return found
