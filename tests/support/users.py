"""Running a command as an ordinary user, from tests that may run as root."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from shlex import join

USER = "doclift-test"  # made by scripts/prepare-machine
CHECKOUT = Path(__file__).resolve().parents[2]


def doclift_as_user(*args, status=0, **settings):
    """Like `support.cli.doclift`, with the settings of `run_as_user`."""
    done = run_as_user([sys.executable, "-m", "doclift", *args], **settings)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def run_as_user(argv, *, folders=(), cwd=None, env=None):
    """`folders`, `cwd` and the test's HOME belong to the user for as long as the command runs."""
    argv, env = [str(word) for word in argv], os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | (env or {})
    settings = {"env": env, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    if os.geteuid() != 0:
        return subprocess.run(argv, cwd=cwd, **settings)
    user = pwd.getpwnam(USER)
    owned = [Path(path).resolve() for path in (*folders, cwd or env["HOME"], env["HOME"])]
    owned = [path for path in owned if not path.is_relative_to(CHECKOUT)]
    become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    with _lent(owned, user), tempfile.TemporaryDirectory() as staging:
        steps = _open_paths([CHECKOUT, Path(sys.prefix), Path(sys.base_prefix), *owned], Path(staging))
        steps += [["cd", Path(cwd or env["HOME"]).resolve()], ["exec", *become, *argv]]
        script = "\n".join(join(map(str, step)) for step in steps)
        return subprocess.run([shutil.which("unshare"), "--mount", "/bin/sh", "-ec", script], **settings)


@contextmanager
def _lent(folders, user):
    subprocess.run(["chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", *folders], check=True)
    try:
        yield
    finally:
        subprocess.run(["chown", "-hR", f"--from={user.pw_uid}", "0:0", *folders], check=True)


def _open_paths(paths, staging):
    """Mounts, for the command alone, that replace each closed folder by an open one with just these paths."""
    closed = {}
    for path in sorted({path.resolve() for path in paths}):
        if shut := [above for above in path.parents if not above.stat().st_mode & 0o001]:
            closed.setdefault(shut[-1], []).append(path)
    steps = [["umask", "022"], ["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", staging]]
    for number, (folder, needed) in enumerate(closed.items()):
        for path in needed:
            place = staging / str(number) / path.relative_to(folder)
            steps += [["mkdir", "-p", place], ["mount", "--rbind", path, place]]
        steps.append(["mount", "--rbind", staging / str(number), folder])
    return steps
