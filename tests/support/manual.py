"""The commands on a page of the manual, and a shell that runs them as a reader would."""

import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOWNLOADS = ROOT / ".tools/manual"  # made by scripts/install-manual


def commands_on(page):
    """Each line of the page's shell blocks."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / page).read_text())
    return [line for block in blocks for line in block.splitlines()]


class Reader:
    """Types a page's commands in order, at a terminal, and answers every question with yes."""

    def __init__(self, page, folder, **variables):
        self.left = commands_on(page)
        self.folder = folder
        self.variables = os.environ | {"TERM": "dumb", "GIT_PAGER": "cat"} | variables
        self._state = Path(os.environ["HOME"]) / "shell-state"

    def type_until(self, start):
        """Run the commands up to the next one that starts so, and return what that one printed."""
        while True:
            command = self.left.pop(0)
            printed = self.type(command)
            if command.startswith(start):
                return printed

    def type(self, command):
        """A command must succeed, unless the page says that it fails."""
        script = f"{command}\nstatus=$?\nenv -0 > {self._state}\nexit $status"
        status, printed = _at_a_terminal(script, self.folder, self.variables)
        print(f"$ {command}\n{printed}")
        assert status == (1 if command.endswith("# fails") else 0), command
        assert "Traceback" not in printed
        self.variables = dict(entry.split("=", 1) for entry in self._state.read_text().split("\0") if entry)
        self.folder = Path(self.variables["PWD"])
        return printed


def _at_a_terminal(script, folder, variables):
    reader, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    process = subprocess.Popen(["bash", "-c", script], cwd=folder, env=variables, **streams)
    os.close(terminal)
    printed = b""
    # Reading fails once the command has ended.
    with process, os.fdopen(reader, "r+b", buffering=0) as screen, suppress(OSError):
        while chunk := screen.read(65536):
            printed += chunk
            if printed.rstrip().endswith(b"[y/N]:"):
                screen.write(b"y\n")
    return process.returncode, printed.decode().replace("\r\n", "\n")
