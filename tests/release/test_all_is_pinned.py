"""A new command, kind of study or ending cannot be released without its pins."""

import json
import re
import tarfile
from pathlib import Path
from typing import get_args

from release.pinning.pins import PINS
from release.pinning.stored import ARCHIVES
from release.test_commands import BAD_COMMAND_LINES
from release.test_stored_studies import STUDIES

from doclift.records.endings import EndingName
from doclift.studies.kinds import REPORT_MODULES


def commands():
    """From surface.txt, which another test holds against the code."""
    names = re.findall(
        r"^doclift ([a-z]+(?: [a-z]+)?)$", Path(__file__).with_name("surface.txt").read_text(), re.M
    )
    return [name for name in names if not any(other.startswith(f"{name} ") for other in names)]


def test_every_command_has_its_json_and_its_status_on_bad_input_pinned():
    assert {"review", "lessons census"} <= set(commands())
    for command in commands():
        assert any(f"{line} ".startswith(f"{command} ") for line in BAD_COMMAND_LINES), command
        name = command.removeprefix("lessons ").replace(" ", "-")
        has_pin = (PINS / f"json-{name}.txt").exists() or any(PINS.glob(f"json-{name}-*.txt"))
        assert has_pin or command == "context serve", command  # it speaks MCP, and has no --json


def test_every_kind_of_study_has_a_stored_run_that_is_resumed():
    kinds = set()
    for name in STUDIES:
        with tarfile.open(ARCHIVES / f"{name}.tar.gz") as archive:
            kinds.add(json.load(archive.extractfile("released.json"))["kind"])
    assert kinds == REPORT_MODULES.keys()


def test_every_kind_of_study_has_the_json_of_its_report_pinned():
    for kind in REPORT_MODULES:
        assert any(PINS.glob(f"json-report-{kind}*.txt")), kind


def test_every_ending_is_pinned():
    lines = [line for path in PINS.glob("endings*.txt") for line in path.read_text().splitlines()]
    assert {line.split()[0] for line in lines} == set(get_args(EndingName))
