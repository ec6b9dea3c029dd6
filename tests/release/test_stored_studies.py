"""Every kind of run that a release stored opens, and resumes without paying twice.

`pinning/record.py` says how the runs were made.
"""

import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from release.pinning.command import doclift, doclift_json
from release.pinning.compare import WORDING, lost
from release.pinning.stored import unpack

COMPARISONS = ["compare", "compare-judged", "compare-stop-early"]
LATER_KINDS = ["review", "rules", "rewrite", "triggers"]
LATER_STUDIES = [*LATER_KINDS, "compare-harm", "compare-cost", "triggers-rewrite"]
STUDIES = [*COMPARISONS, "prune", "audit", "census", "delivery", "draft", *LATER_STUDIES]
# A resumed run takes its own time, and keeps the attempt that was stopped.
TIMING = {"seconds", "mean_seconds", "time", "attempts"}
KILLED_CALL_USD = 0.003  # 1,000 tokens in and 100 out, at the experiment's own price


def records_of(run):
    """The files that are written once."""
    paths = [run / "plan.json", *run.glob("trials/*/*/*"), *run.glob("questions/*/*/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def ways_to_resume():
    for name in STUDIES:
        yield pytest.param(name, False, id=f"{name}-found")
        marks = [pytest.mark.long] if name in LATER_STUDIES else []
        yield pytest.param(name, True, id=f"{name}-named-by-out", marks=marks)


@pytest.mark.parametrize(("name", "named"), list(ways_to_resume()))
def test_an_unfinished_run_resumes_and_pays_for_nothing_twice(tmp_path, monkeypatch, model, name, named):
    released = unpack(name, tmp_path, model.url)
    monkeypatch.chdir(tmp_path / "shop")
    run = Path(released["unfinished"]).resolve()
    assert list(lost(released["unfinished_report"], doclift_json("report", run))) == []
    before = records_of(run)

    out = ["--out", run] if named else []
    result = doclift_json(*released["command"], *out, status=released["status"])

    assert Path(result["run"]).resolve() == run
    assert list(run.parent.glob("[!.]*")) == [run]
    assert before.items() <= records_of(run).items()
    calls_left = released["calls"] - released["paid"]
    may_differ = WORDING | TIMING
    if released["stop"] == "kill":
        # The killed attempt had made one call. It starts again, and that call's cost still counts.
        calls_left += 1
        may_differ |= {"spend_usd", "cost_per_success_usd", "answer", "patch"}  # paths hold attempt numbers
        assert result["spend_usd"] == pytest.approx(released["result"]["spend_usd"] + KILLED_CALL_USD)
    assert len(model.calls) == calls_left
    if released["stop"] == "refuse-key":  # the refused trial's files are those of its second attempt
        result = json.loads(re.sub(r'("trials/[^/"]+)/2/', r"\1/1/", json.dumps(result)))
    assert list(lost(released["result"], result, may_differ)) == []


@pytest.mark.parametrize("name", [*STUDIES, "review-free"])
def test_a_finished_run_opens_and_says_what_it_said(tmp_path, name):
    released = unpack(name, tmp_path)
    formats = ["--html", tmp_path / "page.html", "--markdown", tmp_path / "report.md"]
    report = doclift_json("report", tmp_path / "finished", *formats)
    assert list(lost(released["report"], report)) == []
    page = (tmp_path / "page.html").read_text()
    text = doclift("report", tmp_path / "finished")
    word = {
        "prune": "kumquat",
        "audit": "tried once",
        "census": "decision",
        "delivery": "wiki",
        "draft": "sku",
        "review": "AGENTS.md",
        "review-free": "AGENTS.md",
        "rules": "rules.toml",
        "rewrite": "three",
        "triggers": "pay",
        "triggers-rewrite": "deploy",
    }
    for shown in (page, text, (tmp_path / "report.md").read_text()):
        assert word.get(name, "without") in shown


@pytest.mark.parametrize("name", COMPARISONS)
def test_a_finished_comparison_opens_in_its_other_formats(tmp_path, monkeypatch, name):
    released = unpack(name, tmp_path)
    monkeypatch.chdir(tmp_path)
    doclift("report", "finished", "--csv", "rows.csv", "--markdown", "comment.md", "--junit", "junit.xml")
    old_rows = list(csv.DictReader(io.StringIO(released["csv"])))
    new_rows = list(csv.DictReader(io.StringIO(Path("rows.csv").read_text())))
    assert list(lost(old_rows, new_rows)) == []
    assert "without" in Path("comment.md").read_text()
    assert "complete" in {case.get("name") for case in ElementTree.parse("junit.xml").iter("testcase")}

    ran = [trial for trial in released["report"]["trials"] if trial["outcome"] != "unneeded"]
    assert len(doclift_json("export", "finished", "--atif", "atif")["written"]) == len(ran)
    shown = doclift_json("show", "finished", ran[0]["id"])
    assert shown["answer"] == Path("finished", ran[0]["answer"]).read_text()
    assert shown["transcript"]["exchanges"]


def test_an_unfinished_run_resumes_by_its_name_and_writes_markdown(tmp_path, monkeypatch, model):
    released = unpack("compare-cost", tmp_path, model.url)
    monkeypatch.chdir(tmp_path / "shop")
    doclift(*released["command"], "--out", Path(released["unfinished"]).name, "--markdown", "run.md")
    assert len(model.calls) == released["calls"] - released["paid"]
    assert "AGENTS.md" in Path("run.md").read_text()


def test_a_judge_is_not_asked_again_if_doclift_died_before_storing_the_grade(tmp_path, monkeypatch, model):
    released = unpack("compare-judged", tmp_path, model.url)
    monkeypatch.chdir(tmp_path / "shop")
    grades = list(tmp_path.glob("finished/trials/*/1/grade-*.json"))
    assert grades
    for grade in grades:
        grade.unlink()
    result = doclift_json(*released["command"], "--out", tmp_path / "finished")
    assert model.calls == []
    assert list(lost(released["result"], result)) == []


def test_the_verdicts_that_an_audit_left_in_the_cache_are_still_free(tmp_path, monkeypatch, model):
    released = unpack("audit", tmp_path, model.url)
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("DOCLIFT_CACHE", str(tmp_path / "cache"))
    result = doclift_json("audit", "--out", tmp_path / "new", status=1)
    assert model.calls == []
    assert list(lost(released["result"]["pages"], result["pages"], {"cached"})) == []


@pytest.mark.parametrize("name", ["compare", "prune", "audit", "census", "delivery", "draft", *LATER_KINDS])
def test_a_new_plan_has_the_kind_and_the_options_of_the_release(tmp_path, monkeypatch, model, name):
    released = unpack(name, tmp_path, model.url)
    monkeypatch.chdir(tmp_path / "shop")
    model.refuses = lambda: True
    doclift(*released["command"], "--out", tmp_path / "new", status=3)
    plan = json.loads((tmp_path / "new/plan.json").read_text())
    assert (plan["format"], plan["kind"]) == (1, name)
    assert released["options"].items() <= plan["options"].items()
