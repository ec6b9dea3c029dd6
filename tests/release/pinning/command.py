"""The command line, run in this process, since starting Python would take most of each test's time."""

import io
import json
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

# The sandbox's tools are part of a base's name, so the tests keep to the system's own.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def doclift(*args, status=0):
    """Run `python -m doclift`, require its exit status, and return its standard output."""
    return _outputs(args, status)[0]


def doclift_says(*args, status=0):
    """The same, but return its standard error."""
    return _outputs(args, status)[1]


def _outputs(args, status):
    out = io.StringIO()
    err = io.StringIO()
    ended = 0
    with (
        patch.object(sys, "argv", ["doclift", *map(str, args)]),
        patch.object(sys, "stdin", io.StringIO()),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            runpy.run_module("doclift", run_name="__main__")
        except SystemExit as exit:
            ended = exit.code or 0
    assert ended == status, f"{args} ended with status {ended}\n{out.getvalue()[-2000:]}\n{err.getvalue()}"
    return out.getvalue(), err.getvalue()


def doclift_json(*args, status=0):
    return json.loads(doclift(*args, "--json", status=status))
