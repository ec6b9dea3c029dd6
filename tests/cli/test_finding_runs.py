"""`runs`, the newest run, and runs by their names."""

import json
import os
import shutil
from pathlib import Path

import pytest
from release.pinning.command import doclift, doclift_json, doclift_says
from release.pinning.stored import unpack
from support.repos import make_repo

import doclift as api
from doclift.records.run import Run


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Three runs, whose names and file times both mislead. The current folder is deep in the repository."""
    root = make_repo(tmp_path / "repo", {"docs/a/page.md": ""})
    folder = root / ".doclift/runs"
    folder.mkdir(parents=True)
    for day, name, archive in ((3, "new", "audit"), (2, "stopped", "compare"), (1, "whole", "compare")):
        released = unpack(archive, tmp_path / name)
        stored = f"shop/{released['unfinished']}" if name == "stopped" else "finished"
        plan = (tmp_path / name / stored).rename(folder / name) / "plan.json"
        plan.write_text(
            json.dumps(json.loads(plan.read_text()) | {"created": f"2026-01-0{day}T12:00:00+00:00"})
        )
    monkeypatch.chdir(root / "docs")
    return folder


def listed():
    return {run["name"]: run for run in doclift_json("runs")["runs"]}


def test_runs_are_listed_newest_first_with_what_their_reports_say(runs):
    found = listed()
    assert [(name, run["kind"], run["state"]) for name, run in found.items()] == [
        ("new", "audit", "finished"),
        ("stopped", "compare", "unfinished"),
        ("whole", "compare", "finished"),
    ]
    whole = found["whole"]
    assert (whole["folder"], whole["begun"]) == (str(runs / "whole"), "2026-01-01T12:00:00+00:00")
    assert whole["spend_usd"] == doclift_json("report", "whole")["spend_usd"] > 0
    assert whole["found"] in doclift("report", "whole")
    assert doclift("runs").endswith("To read one: doclift report new\n")


def test_a_damaged_or_locked_run_hides_no_other(runs):
    shutil.copytree(runs / "whole", runs / "no-plan")
    (runs / "no-plan/plan.json").unlink()
    (runs / "notes").mkdir()
    (runs / "new/plan.json").write_text("[")
    (runs / "whole/trials/a--with--coder--1/1/attempt.json").write_text("{")
    with Run(runs / "stopped").locked():
        found = listed()
        said = doclift("runs")
    states = {name: run["state"] for name, run in found.items()}
    assert states == {"no-plan": "damaged", "new": "damaged", "stopped": "running", "whole": "damaged"}
    assert (found["new"]["kind"], found["new"]["spend_usd"]) == (None, None)
    assert "trials/a--with--coder--1/1/attempt.json: this record is damaged" in said


def test_damage_does_not_make_a_run_the_newest(runs):
    (runs / "whole/plan.json").write_text("{")
    assert list(listed()) == ["new", "stopped", "whole"]


def test_only_the_newest_are_read_unless_all_are_asked_for(runs):
    for number in range(9):
        shutil.copytree(runs / "new", runs / f"copy-{number}")
    assert "whole" not in doclift("runs")
    assert "--all lists 2 older runs." in doclift("runs")
    assert "whole" in doclift("runs", "--all")


def test_the_runs_of_another_repository_are_named_by_their_paths(runs, tmp_path):
    os.chdir(tmp_path)
    assert doclift("runs", "repo").endswith("doclift report repo/.doclift/runs/new\n")


def test_report_and_show_take_the_newest_run_that_fits_and_say_so(runs):
    assert doclift_json("report")["run"] == str(runs / "new")
    assert doclift_says("report") == f"This is the newest run: {runs / 'new'}\n"
    assert doclift_json("show")["run"] == str(runs / "stopped")
    assert f"the newest run that has trials: {runs / 'stopped'}" in doclift_says("show")


def test_show_lists_the_trials_and_takes_one_with_or_without_its_run(runs):
    *_, command = doclift("show", "whole").splitlines()
    shown = doclift_json(*command.removeprefix("To see one: doclift ").split())
    assert shown["trial"]["outcome"] == "fail"
    assert doclift_json("show", "b--without")["trial"]["id"] == "b--without--coder--1"
    assert 'trials match "a"' in doclift_says("show", "a", status=2)  # and not the folder of that name
    assert "`doclift report new`" in doclift("show", "new")


def test_a_name_stands_for_its_run_unless_a_path_has_that_name(runs):
    assert doclift_json("report", "whole", "--since", "stopped")["since"]
    assert len(doclift_json("export", "whole", "--atif", "atif")["written"]) == 4
    doclift("override", "whole", "b", "--exclude", "--reason", "Broken.")
    assert "excluded" in {trial.outcome for trial in api.read("whole").trials}
    shutil.copytree(runs / "new", "whole")
    assert api.read("whole").kind == "audit"


@pytest.mark.parametrize("command", ["report", "show"])
def test_without_a_run_the_error_gives_the_next_step(runs, command):
    os.chdir(make_repo(Path("inner").absolute(), {"AGENTS.md": "- Be kind to all.\n"}))
    assert "there is no run yet\n`doclift review --free` makes one" in doclift_says(command, status=2)
    assert doclift_json("runs")["runs"] == []
    doclift("review", "--free", "--markdown", "review.md")
    assert doclift("report", "--markdown", "again.md")
    assert Path("again.md").read_text() == Path("review.md").read_text()
    assert "no run has a trial yet" in doclift_says("show", status=2)
