"""Root runs the tests of this folder once more, as an ordinary user."""

import os
import re
import sys
import tempfile
from pathlib import Path

import pytest
from support.users import doclift_as_user, run_as_user

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="every test already runs as an ordinary user")
SELECTIONS = {
    "bubblewrap": "(bwrap and not (real_agents or postgresql or pip)) or codex or (mess and not podman)",
    "containers": "podman or test_containers",
}


@pytest.mark.parametrize("name", SELECTIONS)
@pytest.mark.long_for("containers")
def test_an_ordinary_user(name):
    # Below `tmp_path`, the paths of these tests' sockets can pass the kernel's limit.
    with tempfile.TemporaryDirectory() as folder:
        argv = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={folder}/t"]
        done = run_as_user([*argv, Path(__file__).parent, "-k", SELECTIONS[name]], cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^\d\d+ passed, \d+ deselected", done.stdout, re.M), done.stdout


def test_the_command_line_starts(tmp_path):
    assert "Usage" in doclift_as_user("--help", cwd=tmp_path).stdout
