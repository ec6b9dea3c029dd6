"""What every sandbox must do."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.sandboxes import (
    MTIME,
    echo_server,
    eventually,
    layer,
    once,
    output,
    processes_with,
    run,
    write,
)

from doclift.errors import InputError
from doclift.git import File
from doclift.sandbox import Command, Layer, SandboxError
from doclift.spec.experiment import ServiceSpec

CLIENT = """
import socket, sys, threading
from concurrent.futures import ThreadPoolExecutor
def talk(url):
    client, sent = socket.create_connection(("127.0.0.1", int(url.split(":")[2]))), bytes(range(256)) * 2000
    threading.Thread(target=lambda: (client.sendall(sent), client.shutdown(socket.SHUT_WR))).start()
    got = client.makefile("rb").read()
    return got[:1].decode() if got[1:] == sent else "?"
print("".join(ThreadPoolExecutor(8).map(talk, sys.argv[1:] * 8)))
"""
DRIVER = """
import json, sys
from pathlib import Path
from support.sandboxes import run, sandbox_in
with sandbox_in(Path(sys.argv[1]), **json.loads(sys.argv[2])).open([]) as box:
    run(box, sys.argv[3])
"""


@pytest.fixture
def long_time():
    """An argument for `sleep` by which to know its process."""
    return f"{100 + random.SystemRandom().random():.12f}"


def test_layers_stack_and_stay_unchanged(sandbox, tmp_path):
    base = layer(sandbox, tmp_path / "a", {"kept": "1", "edited": "old", "gone": "", "docs/a": "", "x/y": ""})
    arm = layer(sandbox, tmp_path / "b", {"edited": "new", "x": "3"}, removed=["gone", "docs"])
    with sandbox.open([base, arm]) as box:
        seen = output(box, "ls; cat edited x; stat -c ' %Y' kept; echo 2 >>kept; rm edited; mkdir made")
        assert seen.split() == ["edited", "kept", "x", "new3", str(MTIME)]
        assert output(box, "ls; cat kept").split() == ["kept", "made", "x", "12"]
        assert (box.written().root / "kept").read_text() == "12\n"
    assert (base.path / "kept").read_text() == "1"
    with sandbox.open([base, arm]) as box:
        assert output(box, "ls; cat kept").split() == ["edited", "kept", "x", "1"]


def test_arguments_variables_input_and_output_pass_exactly(sandbox):
    awkward = 'it\'s "$HOME" `x`\n\\ é *'
    script = 'printf %s "$0|$WORD|"; cat >/dev/stdout; echo problem >/dev/stderr; exit 3'
    data = bytes(range(256)) * 1000
    with sandbox.open([]) as box:
        finished = box.run(Command(["sh", "-c", script, awkward], 60, env={"WORD": awkward}, stdin=data))
    assert (finished.how, finished.status, finished.stderr) == ("exited", 3, b"problem\n")
    assert finished.stdout == f"{awkward}|{awkward}|".encode() + data


def test_statuses_are_the_commands_own(sandbox):
    with sandbox.open([]) as box:
        assert box.run(Command(["no-such-program"], 60)).status == 127
        assert run(box, "cat; kill -KILL 0").status == 137
        assert run(box, "echo 'bwrap: no' >&2; echo doclift-stage:0 >&2; exit 125").status == 125


def test_a_missing_layer_is_the_sandboxs_failure(sandbox, tmp_path):
    with pytest.raises(SandboxError), sandbox.open([Layer(tmp_path / "gone")]) as box:
        run(box, "true")


def test_home_is_fresh_and_the_hosts_variables_are_absent(sandbox, monkeypatch):
    monkeypatch.setenv("HOST_WORD", "xyzzy")
    with sandbox.open([]) as box:
        seen = output(box, 'ls -A "$HOME"; echo "$HOME $PWD $PATH"; touch ~/left; env').splitlines()
        assert seen[0].startswith(f"{box.home} {box.workspace} {box.workspace}/.venv/bin:")
        assert "xyzzy" not in str(seen)
    assert once(sandbox, "ls -A ~") == ""


def test_put_and_get_follow_no_link(sandbox, tmp_path):
    outside = write(tmp_path / "outside/file", "host's")
    home = layer(sandbox, tmp_path / "home", {"d/old": "1"}, links={"away": outside.parent, "file": outside})
    with sandbox.open([], [home]) as box:
        for name in ("away/file", "file", "d/new"):
            box.put(f"{box.home}/{name}", File(b"2"))
        box.put(f"{box.exchange}/tool", File(b"#!/bin/sh\necho 3", 0o100755))
        leave = (
            f"echo 4 >plain; mkfifo pipe; ln -s {outside} link; ln -s {outside.parent} in; truncate -s 1G big"
        )
        seen = output(
            box, f"cd; cat d/* away/file file; touch d/new away/x; cd {box.exchange}; ./tool; {leave}"
        )
        assert seen == "21223\n"
        assert box.get(f"{box.exchange}/plain") == b"4\n"
        for name in ("pipe", "link", "in/file", "big", "missing", "../control/start", ""):
            assert box.get(f"{box.exchange}/{name}") is None
    assert outside.read_text() == "host's"


def test_exposed_sockets_carry_parallel_streams(sandbox, tmp_path):
    with (
        echo_server(tmp_path / "a", b"a") as a,
        echo_server(tmp_path / "b", b"b") as b,
        sandbox.open([]) as box,
    ):
        command = Command(["python3", "-c", CLIENT, box.expose(a), box.expose(b)], 60)
        for _ in range(2):
            finished = box.run(command)
            assert finished.stdout == b"ab" * 8 + b"\n", finished


def test_a_timeout_keeps_the_output_and_leaves_nothing(sandbox, long_time):
    with sandbox.open([]) as box:
        finished = run(box, f"echo half; setsid sleep {long_time} & trap '' TERM; sleep {long_time}", 0.5)
        assert not processes_with(long_time)
    assert (finished.how, finished.status, finished.stdout) == ("timed-out", None, b"half\n")


def test_a_child_in_the_background_is_ended_and_not_awaited(sandbox, long_time):
    with sandbox.open([]) as box:
        finished = run(box, f"(setsid sleep {long_time} &); sleep {long_time} & sleep 0.1", 30)
        assert not processes_with(long_time)
    assert (finished.how, finished.status) == ("exited", 0)


def test_stopped_time_does_not_count_and_output_can_end_a_command(sandbox):
    with sandbox.open([]) as box:
        settings = {"stopped_seconds": time.monotonic, "should_stop": lambda out: out.endswith(b"done\n")}
        assert run(box, "sleep 0.4; echo done; sleep 60", 0.1, **settings).how == "stopped"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_nothing_outlives_doclift(spec, tmp_path, long_time, ending):
    script = f"(setsid sleep {long_time} &); sleep {long_time}"
    argv = [sys.executable, "-c", DRIVER, tmp_path, json.dumps(spec), script]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(argv, env=env, start_new_session=True, stderr=subprocess.DEVNULL) as driver:
        try:
            eventually(lambda: len(processes_with(long_time)) == 2)
            assert driver.pid not in map(os.getsid, processes_with(long_time))
        finally:
            driver.send_signal(ending)
    eventually(lambda: not processes_with(long_time))
    if spec.get("engine"):
        eventually(lambda: not subprocess.check_output(["podman", "ps", "--all", "--quiet"]))


def test_what_setup_builds_works_from_a_layer(sandbox, tmp_path):
    workspace, home = tmp_path / "w", tmp_path / "h"
    build = (
        'mkdir -p .venv/bin; echo built >data; ln -s "$PWD/data" ~/link; '
        'printf "#!/bin/sh\\necho more >>$PWD/data; cat $HOME/link" >.venv/bin/tool; chmod +x .venv/bin/tool'
    )
    with sandbox.open_for_setup(workspace, home) as box:
        output(box, build)
        layers = [Layer(workspace, built_at=box.workspace)], [Layer(home, built_at=box.home)]
    with sandbox.open(*layers) as box:
        assert output(box, "tool") == "built\nmore\n"
    assert (workspace / "data").read_text() == "built\n"


def test_only_setup_reaches_the_hosts_network(isolated, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"python3 -c 'import socket; socket.create_connection({server.getsockname()})'"
        connect = connect.replace("'127.0.0.1'", '"127.0.0.1"')
        with isolated.open_for_setup(tmp_path / "w", tmp_path / "h") as box:
            assert "BEGIN CERTIFICATE" in output(box, f'{connect} && cat "$SSL_CERT_FILE"')
        with isolated.open([]) as box:
            assert b"ConnectionRefusedError" in run(box, connect).stderr


def test_the_host_is_out_of_sight_and_the_user_is_not_root(isolated, tmp_path, user_folders, monkeypatch):
    monkeypatch.setenv("HOST_WORD", "xyzzy")
    files = [write(user_folders / "CLAUDE.md", ""), write(tmp_path / "secret", "")]
    script = f"id -un; ls {files[0]} {files[1]}; touch /x /bin/x && echo wrote; echo; cat /proc/*/environ"
    with isolated.open([layer(isolated, tmp_path / "the-arms-name", {"a": ""})]) as box:
        seen = run(box, f"{script} /proc/*/cmdline /proc/self/mountinfo /proc/self/status").stdout
        assert (box.workspace, box.home) == ("/workspace", "/home/agent")
    assert seen.startswith(b"agent\n\n")
    assert b"CapEff:\t0000000000000000" in seen and b"NoNewPrivs:\t1" in seen and b"Uid:\t0\t" not in seen
    assert b"xyzzy" not in seen and b"the-arms-name" not in seen


def test_programs_are_found_or_refused(sandbox, tmp_path):
    script = write(tmp_path / "my agent", "#!/bin/sh\necho here", 0o755)
    program = sandbox.find_program(str(script))
    with sandbox.open([]) as box:
        assert box.run(Command([program], 60)).stdout == b"here\n"
    assert sandbox.find_program("cat").endswith("/bin/cat")
    with pytest.raises(InputError, match="no-such-agent"):
        sandbox.find_program("no-such-agent")


def test_services_are_ready_before_the_clock_starts(sandbox, long_time):
    services = {
        "slow": ServiceSpec(
            start=f"sleep 1; echo $A >a; sleep {long_time}", ready="test -s a", env={"A": "1"}
        ),
        "daemon": ServiceSpec(
            start=f"setsid sleep {long_time} & cat a >b", ready="test -s b", env={"B": "2"}
        ),
    }
    with sandbox.open([]) as box:
        assert output(box, "cat b; echo $B", timeout=0.9, services=services) == "1\n2\n"
        assert not processes_with(long_time)


@pytest.mark.parametrize(("ending", "timeout"), [("sleep 60", 0.5), ("exit 1", 600)])
def test_a_service_that_never_gets_ready_is_named(sandbox, ending, timeout):
    services = {"db": ServiceSpec(start=f"echo no room; {ending}", ready="exit 1", timeout=timeout)}
    with sandbox.open([]) as box:
        finished = run(box, "touch ran", services=services)
        assert not (box.written().root / "ran").exists()
    assert finished.how == "service-failed"
    assert b'"db"' in finished.stderr and b"no room" in finished.stderr


def test_boxes_run_side_by_side(sandbox):
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda n: once(sandbox, f"echo {n} >>f; echo {n} >>~/f; cat f ~/f"), range(4))
    assert list(seen) == [f"{n}\n{n}\n" for n in range(4)]


def test_boxes_leave_no_descriptor_open(sandbox, tmp_path):
    def count():
        return len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    with echo_server(tmp_path / "s", b"a") as server:
        before = count()
        with sandbox.open([layer(sandbox, tmp_path / "l", {})]) as box:
            assert box.run(Command(["python3", "-c", CLIENT, box.expose(server)], 60)).status == 0
        eventually(lambda: count() <= before)


RENAMES = """
import os
before = os.stat("a/deep/f").st_mtime
os.rename("a", "a2")
assert os.stat("a2/deep/f").st_mtime == before and not os.path.exists("a")
os.symlink(os.path.abspath("b"), "link")
os.rename("link/inner/", "inner")
os.rename("deep", "../deep2", src_dir_fd=os.open("c", os.O_RDONLY), dst_dir_fd=os.open("b", os.O_RDONLY))
os.chmod("d/shut", 0o555)
open("d/new", "w").close()
os.rename(os.path.abspath("d"), "b/d")
assert os.stat("b/d/shut").st_mode & 0o777 == 0o555
os.chmod("b/d/shut", 0o755)
open("a2/deep/mine", "w").close()
os.rename(os.path.expanduser("~/tool"), os.path.expanduser("~/tool2"))
"""
NO_FOLDERS = """
import os
for root, folders, names in os.walk("."):
    links = [name for name in folders if os.path.islink(os.path.join(root, name))]
    print(*(os.path.join(root, name) for name in names + links))
"""


def test_the_folders_of_a_layer_can_be_renamed(sandbox, spec, tmp_path):
    names = ["a/deep/f", "b/inner/f", "c/deep/f", "d/shut/f"]
    lower = layer(sandbox, tmp_path / "lower", dict.fromkeys(names, "text"))
    upper = layer(sandbox, tmp_path / "upper", {"a/g": ""}, links={"a/out": "/etc"})
    home = layer(sandbox, tmp_path / "home", {"tool/f": ""})
    with sandbox.open([lower, upper], [home]) as box:
        output(box, "python3 -", stdin=RENAMES.encode())
        found = sorted(output(box, "python3 -", stdin=NO_FOLDERS.encode()).split())
        assert box.written().overlay == (spec == {})
    kept = [
        "a2/deep/f",
        "a2/deep/mine",
        "a2/g",
        "a2/out",
        "b/d/new",
        "b/d/shut/f",
        "deep2/f",
        "inner/f",
        "link",
    ]
    assert found == [f"./{path}" for path in kept]
    assert all((lower.path / name).read_text() == "text" for name in names)
