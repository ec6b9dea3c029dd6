"""The command line, run as users run it."""

import json
import os
import subprocess
import sys


def start(*args, cwd=None, env=None):
    return subprocess.Popen(
        [sys.executable, "-m", "doclift", *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def doclift(*args, status=0, cwd=None, env=None):
    """Run a command, and require its exit status and no traceback."""
    with start(*args, cwd=cwd, env=env) as process:
        try:
            stdout, stderr = process.communicate()
        finally:
            process.kill()
    assert "Traceback" not in stderr, stderr
    assert process.returncode == status, f"status {process.returncode}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(args, status, stdout, stderr)


def doclift_json(*args, **settings):
    return json.loads(doclift(*args, "--json", **settings).stdout)
