"""What the bwrap sandbox shows of the host, and when it falls back or refuses."""

import os
import platform
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.sandboxes import layer, once, output, run, sandbox_in, write

from doclift.errors import InputError
from doclift.sandbox import Command, Layer, SandboxError
from doclift.sandbox.resources import descendants
from doclift.spec.experiment import ServiceSpec

KILL_EARLY = """
import ctypes, os, sys, time
from pathlib import Path
from support.sandboxes import eventually, once, sandbox_in
from doclift.sandbox.resources import descendants
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # orphans stay our descendants
sandbox = sandbox_in(Path(sys.argv[1]))
for step in range(60):
    if not (pid := os.fork()):
        once(sandbox, "sleep 60")
    time.sleep(step / 2000); os.kill(pid, 9); os.waitpid(pid, 0)
def running():
    return [pid for pid in descendants(os.getpid()) if Path(f"/proc/{pid}/cmdline").read_bytes()]
try:
    eventually(lambda: not running(), 10)
    print("none left")
finally:
    for pid in running():
        os.kill(pid, 9)
"""


def script(path, body):
    return write(path, f"#!/bin/sh\n{body}\n", 0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def on_path(monkeypatch):
    return lambda *folders: monkeypatch.setenv("PATH", ":".join(map(str, [*folders, "/usr/bin", "/bin"])))


def readable(sandbox, *paths):
    return once(sandbox, f"cat {' '.join(map(str, paths))} 2>/dev/null; true")


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "pi"])
def test_the_real_agents_start(name, tmp_path):
    sandbox = sandbox_in(tmp_path)
    with sandbox.open([]) as box:
        finished = box.run(Command([sandbox.find_program(name), "--version"], 120))
    assert finished.status == 0 and finished.stdout.count(b".") >= 2, finished


def test_toolchains_in_home_are_mounted_without_their_credentials(tmp_path, user_folders, on_path):
    home, node = user_folders, user_folders / ".nvm/versions/node/v22"
    script(node / "bin/node", f"cat {node}/lib/data")
    script(home / ".cargo/bin/rustup", 'cat "$RUSTUP_HOME/toolchains/stable"')
    link(home / ".cargo/bin/cargo", "rustup")
    script(home / ".local/bin/uv", "echo uv")
    script(home / "conda/bin/conda", "echo conda")
    script(home / "brew/Cellar/go/1/bin/go", f"cat {home}/brew/lib/data")
    link(home / "brew/bin/go", "../Cellar/go/1/bin/go")
    for name, text in {
        node / "lib/data": "node",
        ".rustup/toolchains/stable": "cargo",
        "brew/lib/data": "go",
    }.items():
        write(home / name, text + "\n")
    (home / "conda/conda-meta").mkdir()
    names = ".cargo/credentials.toml .local/share/key .local/bin/mine .npmrc conda/.condarc brew/var/db"
    secrets = [write(home / name, "secret") for name in (*names.split(), node / "etc/npmrc")]
    on_path(node / "bin", *(home / name / "bin" for name in (".cargo", ".local", "conda", "brew")))
    sandbox = sandbox_in(tmp_path)
    assert once(sandbox, "node; cargo; uv; conda; go").split() == ["node", "cargo", "uv", "conda", "go"]
    assert readable(sandbox, *secrets) == ""
    assert node in sandbox.mounted


def test_pyenv_gives_the_projects_version(tmp_path, user_folders, on_path):
    root = user_folders / ".pyenv"
    script(root / "libexec/pyenv", "echo shim")
    link(root / "bin/pyenv", "../libexec/pyenv")
    script(root / "shims/python3.9", f"exec {root}/libexec/pyenv")
    for version in ("3.11.7", "3.12.9", "3.12.10"):
        script(root / f"versions/{version}/bin/python", f"echo {version}")
    write(root / "version", "3.11.7\n")
    on_path(root / "shims")
    assert once(sandbox_in(tmp_path), "python; python3.9") == "3.11.7\nshim\n"
    write(tmp_path / ".python-version", "3.12\r\n")
    assert once(sandbox_in(tmp_path), "python") == "3.12.10\n"


def test_an_active_conda_environment_is_shown_and_the_others_are_not(tmp_path, on_path):
    base = tmp_path / "conda"
    for prefix, program in ((base, "condabin/conda"), (base / "envs/work", "bin/python")):
        script(prefix / program, f"echo {prefix.name}")
        (prefix / "conda-meta").mkdir()
    other = write(base / "envs/other/file", "other")
    on_path(base / "condabin", base / "envs/work/bin")
    assert once(sandbox_in(tmp_path), f"conda; python; cat {other}; true") == "conda\nwork\n"


def test_agents_are_found_however_they_were_installed(tmp_path, user_folders, on_path):
    local, tool = user_folders / ".local", user_folders / ".local/share/uv/tools/aider"
    link(local / "bin/native", script(local / "share/native/versions/1.0", "echo native"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tool], check=True)
    write(next(tool.glob("lib/*/site-packages")) / "aider.py", "print('venv')")
    link(local / "bin/aider", write(tool / "bin/aider", f"#!{tool}/bin/python\nimport aider", 0o755))
    script(local / "lib/node_modules/a/cli", f"cat {local}/lib/node_modules/a-linux/code")
    write(local / "lib/node_modules/a-linux/code", "npm\n")
    link(local / "bin/from-npm", "../lib/node_modules/a/cli")
    secret = write(local / "share/opencode/auth.json", "secret")
    on_path(local / "bin")
    sandbox = sandbox_in(tmp_path)
    programs = [sandbox.find_program(name) for name in ("native", "aider", "from-npm")]
    assert once(sandbox, "; ".join(programs)).split() == ["native", "venv", "npm"]
    assert readable(sandbox, secret) == ""


@pytest.mark.parametrize("kind", ["bwrap", "process"])
@pytest.mark.parametrize("place", ["repo/.venv", "venvs/project"])
def test_a_venv_does_not_bring_in_the_checkout(kind, place, tmp_path, on_path):
    write(tmp_path / "repo/src/fixed.py", "")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / place], check=True)
    write(next((tmp_path / place).glob("lib/*/site-packages")) / "project.pth", f"{tmp_path}/repo/src\n")
    on_path(tmp_path / place / "bin")
    with sandbox_in(tmp_path, [tmp_path / "repo"], kind=kind).open([]) as box:
        assert b"ModuleNotFoundError" in run(box, "python3 -c 'import fixed'").stderr


def test_private_paths_are_masked_inside_a_toolchain(tmp_path, on_path):
    prefix = tmp_path / "prefix"
    script(prefix / "bin/node", "")
    files = [write(prefix / name, name) for name in ("lib/shown", "src/app/fix", "experiment.toml")]
    on_path(prefix / "bin")
    sandbox = sandbox_in(tmp_path, [prefix / "src/app", prefix / "experiment.toml", prefix / "runs"])
    assert readable(sandbox, *files, write(prefix / "runs/later", "later")) == "lib/shown"


def test_mounts_are_read_only_and_may_lie_in_the_repository(tmp_path):
    data, fix = write(tmp_path / "repo/data/a", "data", 0o666), write(tmp_path / "repo/fix", "fix")
    sandbox = sandbox_in(tmp_path, [tmp_path / "repo"], mounts=["repo/data"])
    assert once(sandbox, f"echo no >{data}; cat {data} {fix}; true") == "data"


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        ("repo", "would show"),
        ("..", "would show"),
        ("~", "would show"),
        ("alias", "would show"),
        ("no", "not exist"),
    ],
)
def test_mounts_that_would_show_too_much_are_refused(mount, cause, tmp_path):
    link(tmp_path / "alias", write(tmp_path / "repo/fix", "").parent)
    with pytest.raises(InputError, match=f"sandbox.mounts: .*{cause}"):
        sandbox_in(tmp_path, [tmp_path / "repo"], mounts=[mount])


def bubblewrap_without(folder, options):
    """Returns the folder of a bwrap that refuses some options. Like 0.6.1, it may blame --perms."""
    old = (
        "#!/usr/bin/python3\nimport os, sys\n"
        "flags = os.fdopen(int(sys.argv[2]), 'rb').read().decode().split('\\0')[:-1]\n"
        "for before, flag in zip(['', *flags], flags):\n"
        f"    if flag in {options.split()} and before == '1777': sys.exit('bwrap: misplaced --perms')\n"
        f"    if flag in {options.split()}: sys.exit('bwrap: Unknown option ' + flag)\n"
        f"os.execv({shutil.which('bwrap')!r}, ['bwrap', *flags, *sys.argv[3:]])"
    )
    return write(folder / "old/bwrap", old, 0o755).parent


AFTER_0_8 = "--overlay-src --overlay --tmp-overlay --ro-overlay --argv0 --level-prefix --bind-fd --ro-bind-fd"
AFTER_0_6_1 = f"{AFTER_0_8} --size --disable-userns --assert-userns-disabled"


@pytest.mark.parametrize("lacking", [AFTER_0_8, AFTER_0_6_1], ids=["0.8", "0.6.1"])
def test_an_older_bubblewrap_gets_copies_and_fresh_temporary_folders(tmp_path, on_path, lacking):
    on_path(bubblewrap_without(tmp_path, lacking))
    sandbox = sandbox_in(tmp_path)
    with sandbox.open([layer(sandbox, tmp_path / "base", {"a": "1"})]) as box:
        assert output(box, "touch /tmp/left /dev/shm/left && cat a") == "1" and not box.written().overlay
        assert output(box, "ls /tmp/left /dev/shm/left 2>/dev/null | wc -l") == "0\n"


def test_a_bubblewrap_that_is_too_old_is_named_as_the_cause(tmp_path, on_path):
    on_path(bubblewrap_without(tmp_path, f"{AFTER_0_6_1} --perms"))
    with pytest.raises(InputError, match=r"(?s)Unknown option --perms.*too old") as refusal:
        sandbox_in(tmp_path)
    assert "namespaces" not in str(refusal.value)


def test_an_overlay_holds_only_what_was_written(tmp_path):
    sandbox = sandbox_in(tmp_path)
    with sandbox.open([layer(sandbox, tmp_path / "base", {"a": "", "b": ""})]) as box:
        output(box, "rm b; touch c")
        assert box.written().overlay
        assert sorted(path.name for path in box.written().root.iterdir()) == ["b", "c"]
        assert (box.written().root / "b").is_char_device()


def test_a_sandbox_that_cannot_work_is_refused_with_a_mend(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install bubblewrap"):
        sandbox_in(tmp_path)
    script(tmp_path / "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(InputError, match=r"(?s)uid map: Permission denied.*user namespaces"):
        sandbox_in(tmp_path)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(InputError, match='kind = "container"'):
        sandbox_in(tmp_path)


def test_bubblewrap_dying_is_not_the_commands_failure(tmp_path):
    def kill_bubblewrap(_):
        ours = [pid for pid in descendants(os.getpid()) if Path(f"/proc/{pid}/comm").read_text() == "bwrap\n"]
        os.kill(ours[0], 9)

    with sandbox_in(tmp_path).open([]) as box, pytest.raises(SandboxError, match="died"):
        run(box, "sleep 60", should_stop=kill_bubblewrap)


def test_a_kill_while_the_sandbox_starts_leaves_nothing(tmp_path):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", KILL_EARLY, tmp_path], env=env) == b"none left\n"


@pytest.mark.parametrize("kind", ["bwrap", "process"])
def test_pip_installs_into_the_boxs_home(kind, tmp_path, on_path):
    with zipfile.ZipFile(tmp_path / "m-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("m.py", "")
        wheel.writestr("m-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: m\nVersion: 1\n")
        wheel.writestr("m-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("m-1.dist-info/RECORD", "")
    on_path()
    pip = next(Path("/usr/share/python-wheels").glob("pip-*.whl")) / "pip"
    with sandbox_in(tmp_path, kind=kind, mounts=[wheel.filename]).open([]) as box:
        # With a root of its own, a failure of this test cannot change the machine's Python.
        root = "" if kind == "bwrap" else f"--root {box.workspace}"
        output(box, f"python3 {pip} install --no-index {root} {wheel.filename}")
        assert f"{box.home}/.local/" in output(box, "find . ~ -name m.py")


def test_installers_do_not_wait_for_a_network_that_is_not_there(tmp_path):
    pip = next(Path("/usr/share/python-wheels").glob("pip-*.whl")) / "pip"
    nowhere = "http://127.0.0.1:9"
    with sandbox_in(tmp_path).open([]) as box:
        from_pip = run(box, f"python3 {pip} download --index-url {nowhere} m").stderr
        from_npm = run(box, f"npm view --loglevel http --registry {nowhere} m").stderr
    assert b"No matching distribution" in from_pip and b"Retrying" not in from_pip
    assert b"attempt 1 failed" in from_npm and b"attempt 2" not in from_npm


def test_a_command_that_kills_every_process_keeps_its_socket(tmp_path):
    with socket.socket(socket.AF_UNIX) as server, sandbox_in(tmp_path).open([]) as box:
        server.bind(str(tmp_path / "s"))
        server.listen()
        port = box.expose(tmp_path / "s").rpartition(":")[2]
        output(
            box, f"[ $$ = 2 ] && kill -KILL -1; bash -c 'echo hello >/dev/tcp/127.0.0.1/{port}'; sleep 0.1"
        )
        with server.accept()[0] as client:
            assert client.recv(9) == b"hello\n"


@pytest.mark.parametrize("kind", ["bwrap", "process"])
def test_a_venv_and_an_editable_install_from_setup_follow_the_workspace(kind, tmp_path):
    sandbox = sandbox_in(tmp_path, kind=kind)
    setup = "python3 -m venv --without-pip .venv; mkdir src; echo $PWD/src >$(echo .venv/lib/*/*)/e.pth"
    with sandbox.open_for_setup(tmp_path / "w", tmp_path / "h") as box:
        output(box, f"{setup}; echo 'print(1)' >src/m.py")
        built = Layer(tmp_path / "w", built_at=box.workspace)
    with sandbox.open([built]) as box:
        assert output(box, "echo 'print(22)' >src/m.py; python -c 'import m'") == "22\n"


def test_postgresql_is_fresh_for_each_command(tmp_path):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    database = ServiceSpec(
        start=f"{programs}/initdb --no-sync -A trust /tmp/db && {programs}/postgres -D /tmp/db -k /tmp -F",
        ready=f"{programs}/pg_isready -h 127.0.0.1",
        env={"DATABASE_URL": "postgresql://127.0.0.1/postgres"},
    )
    ask = f"{programs}/psql -qAt $DATABASE_URL -c 'create table t as select 42' -c 'table t'"
    with sandbox_in(tmp_path).open([]) as box:
        assert [output(box, ask, services={"db": database}) for _ in range(2)] == ["42\n", "42\n"]


def test_where_renames_cannot_be_helped_the_workspace_is_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "s390x")
    sandbox = sandbox_in(tmp_path)
    with sandbox.open([layer(sandbox, tmp_path / "layer", {"a/f": ""})]) as box:
        output(box, """python3 -c 'import os; os.rename("a", "b")'""")
        assert not box.written().overlay
