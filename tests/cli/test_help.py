"""`--help`, and the page that is made of it."""

import re
import subprocess
import sys
from pathlib import Path

from release.pinning.command import doclift

from doclift.cli.app import COMMANDS, GROUPS

ROOT = Path(__file__).parents[2]


def test_each_command_stands_under_one_heading_and_review_is_first():
    said = doclift("--help")
    assert re.findall(r"^  ([a-z]+)  ", said, re.M) == list(COMMANDS)
    assert re.findall(r"^(\w.*):$", said, re.M) == [*GROUPS, "Options"]
    assert next(iter(COMMANDS)) == "review"


def test_help_imports_no_command():
    argv = [sys.executable, "-X", "importtime", "-m", "doclift", "--help"]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"doclift\.\S+", imported)) == {"doclift.cli", "doclift.cli.app", "doclift.errors"}


def test_a_commands_help_says_what_is_required_repeated_or_the_default():
    said = " ".join(doclift("prune", "--help").split())
    assert re.search(r"--file PATH [^-]* Required\. --arm", said)
    assert re.search(r"--pin TEXT [^-]* Repeatable\.", said)
    assert re.search(r"Common options: .* -j, --jobs N [^-]* Default: 2 -y", said)


def test_the_reference_is_short_and_has_every_flag_of_every_command():
    page = (ROOT / "docs/commands.md").read_text()
    assert len(page.split()) <= 1700
    common = page.partition("## Common options")[2].partition("##")[0]
    surface = (ROOT / "tests/release/surface.txt").read_text()
    flags = re.findall(r"^doclift ([a-z ]+) (--[a-z-]+)", surface, re.M)
    assert len(flags) > 150
    for command, flag in set(flags) - {("doctor", "--yes")}:  # which is accepted, and does nothing
        section = re.search(rf"^### `{command}[ `][^#]*", page, re.M)[0]
        if "the common options" in section:
            section += common
        assert flag == "--json" or re.search(rf"{flag}[ `]", section), (command, flag)
