"""A command that misbehaves harms neither the host nor another box."""

import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.sandboxes import eventually, layer, once, output, run, write

from doclift.limits import MIB, OUTPUT_BYTES
from doclift.sandbox import Command, SandboxError, resources

FORK = """
import os, time
count = 0
try:
    while count < 200:
        if os.fork() == 0:
            time.sleep(60); os._exit(0)
        count += 1
except OSError:
    pass
open("full", "w").close()
while not os.path.exists(os.environ["GO_ON"]):
    time.sleep(0.02)
print(count)
"""
MESS = """
import os, sys
os.mkfifo("pipe"); os.symlink(sys.argv[1], "out"); os.makedirs("shut/in"); open("shut/in/f", "w").write("x")
for path in ("shut/in/f", "shut/in", "shut", os.environ["HOME"]):
    os.chmod(path, 0)
top = os.getcwd()
for _ in range(1500):
    os.mkdir("deep"); os.chdir("deep")
os.chmod(".", 0); os.chmod(top, 0)
"""


def test_endless_output_keeps_its_start_and_end(sandbox):
    tracemalloc.start()
    with sandbox.open([]) as box:
        finished = run(box, f"echo first; yes | head -c {8 * OUTPUT_BYTES}; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(finished.stdout) == OUTPUT_BYTES and peak < 4 * OUTPUT_BYTES
    assert finished.stdout.startswith(b"first\n") and finished.stdout.endswith(b"y\nlast\n")


def test_endless_output_does_not_stop_the_clock(sandbox):
    with sandbox.open([]) as box:
        assert run(box, "yes >&2 & yes", 0.3).how == "timed-out"


def test_each_box_has_its_own_count_of_processes(isolated):
    with isolated.open([]) as box, ThreadPoolExecutor() as pool:
        command = Command(["python3", "-c", FORK], 60, env={"GO_ON": f"{box.workspace}/go-on"})
        greedy, root = pool.submit(box.run, command), box.written().root
        eventually((root / "full").exists)
        try:
            assert once(isolated, "for n in 1 2 3 4 5 6 7 8 9; do sleep 0.1 & done; wait; echo ok") == "ok\n"
        finally:
            (root / "go-on").touch()
        assert 40 < int(greedy.result().stdout) < 64


def test_a_process_that_eats_memory_dies_alone(sandbox):
    eat = "python3 -c 'import time; held = b\"x\" * (700 << 20); time.sleep(30)'"
    assert once(sandbox, f"{eat} || echo survived", timeout=25) == "survived\n"


def test_a_file_cannot_grow_without_end(sandbox):
    with sandbox.open([]) as box:
        assert run(box, f"truncate -s {resources.FILE_BYTES + 1} huge").status != 0


def test_a_box_that_writes_too_much_is_killed(sandbox, monkeypatch):
    monkeypatch.setattr(resources, "DISK_BYTES", 8 * MIB)
    shrinking = iter(range(1 << 40, 0, -MIB))  # the real disk's free space depends on other tests
    monkeypatch.setattr(resources.DiskGuard, "_free", lambda _: next(shrinking))
    with sandbox.open([]) as box:
        finished = run(box, f"yes | head -c {9 * MIB} >big; sleep 60")
    assert (finished.how, finished.status) == ("exited", 137)
    assert b"wrote more than 8 MiB" in finished.stderr


def test_a_full_disk_is_the_sandboxs_failure(sandbox, monkeypatch):
    monkeypatch.setattr(resources, "RESERVE_BYTES", 1 << 60)
    with pytest.raises(SandboxError, match="is full"):
        once(sandbox, "true")


def test_a_mess_is_readable_and_is_cleaned_up(sandbox, tmp_path):
    outside = write(tmp_path / "outside/file", "kept", 0o400)
    with sandbox.open([layer(sandbox, tmp_path / "base", {"a": ""})]) as box:
        output(box, f"python3 - {outside.parent}", stdin=MESS.encode())
        assert (box.written().root / "shut/in/f").read_text() == "x"
    assert not os.listdir(sandbox.scratch)  # noqa: PTH208
    assert outside.read_text() == "kept" and outside.stat().st_mode & 0o777 == 0o400
