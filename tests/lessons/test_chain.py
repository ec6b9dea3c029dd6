"""From recorded lessons to a verdict, with real agents. Only the model is scripted."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.experiments import make_experiment, trial
from support.judges import on
from support.lessons import ADR, CENTS, FILES, FRIDAY, INVENTED, RETRY, SKU, TABS, make_shop
from support.solver import CLIS

from doclift.records.history import AttemptFolder


def mcp_calls(report, arm):
    return AttemptFolder(Path(report["run"], trial(report, arm)["answer"]).parent).transcript().mcp_calls


@pytest.mark.long
def test_census_delivery_draft_validate_and_run(tmp_path, model, doclift, monkeypatch):
    monkeypatch.chdir(make_shop(tmp_path, model, on(model, "claude"), budget_usd=50))
    census = doclift("lessons", "census", "--docs", "../wiki", "--yes", "--json")
    names = {lesson["lesson"]: lesson["name"] for lesson in census["lessons"]}
    assert set(names) == {SKU, CENTS, RETRY, TABS, FRIDAY}
    assert {dropped["lesson"]: dropped["problem"] for dropped in census["dropped"]} == {
        INVENTED: "there is no document docs/adr/0007-redis.md",
        "Fees are rounded up.": f"the quote is not in {ADR}",
    }

    delivery = doclift("lessons", "delivery", "--yes", "--json")
    labels = {case["name"]: [d["label"] for d in case["sources"].values()] for case in delivery["cases"]}
    assert {lesson: labels[name] for lesson, name in names.items()} == {
        SKU: ["conveyed", "neither"],
        CENTS: ["neither", "conveyed"],
        RETRY: ["neither", "neither"],
        TABS: [],
        FRIDAY: [],
    }

    drafted = doclift("draft", "--agent", "relay", "--yes", "--json")
    candidates = {candidate["name"]: candidate for candidate in drafted["candidates"]}
    assert {lesson: candidates[name]["outcome"] for lesson, name in names.items()} == {
        SKU: "invalid",
        CENTS: "kept",
        RETRY: "shown-by-code",
        TABS: "untestable",
        FRIDAY: "untestable",
    }
    assert "naive.patch passes every lesson check" in candidates[names[SKU]]["reason"]

    [task] = doclift("validate", drafted["experiment"], "--json")["tasks"]
    assert (task["name"], task["valid"]) == (names[CENTS], True)

    report = doclift("run", drafted["experiment"], "--yes", "--json")
    assert {trial["arm"]: trial["checks"] for trial in report["trials"]} == {
        "baseline": {"feature": True, "lesson": False},
        "context": {"feature": True, "lesson": True},
        "explicit": {"feature": True, "lesson": True},
    }
    [call] = mcp_calls(report, "context")
    assert json.loads(call.result)["results"][0]["path"] == ADR
    for made in (census, delivery, drafted):
        assert made["spend_usd"] > 0
        assert doclift("report", made["run"], "--json") == made
        assert names[SKU] in (page := Path(made["run"], "report.html").read_text()) or SKU in page


def test_one_line_gives_codex_the_context_server(tmp_path, model, doclift, monkeypatch):
    """Here doclift is not on PATH, and as in every test HOME is empty: the model is found by HF_HOME."""
    folders = [folder for folder in os.get_exec_path() if folder != str(Path(sys.executable).parent)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy")
    assert not shutil.which("doclift")
    experiment = make_experiment(
        tmp_path / "shop",
        files=FILES,
        tasks={"fee": {"checks": [{"name": "lesson", "diff_matches": "// 1000"}]}},
        agents={"codex": {"model": CLIS["codex"][0], "base_url": model.url}},
        arms={"without": {}, "with": {"mcp": {"context": {"command": ["doclift", "context", "serve"]}}}},
    )
    report = doclift("run", experiment, "--yes", "--json")
    assert [trial(report, arm)["outcome"] for arm in ("without", "with")] == ["fail", "pass"]
    [call] = mcp_calls(report, "with")
    assert (call.server, call.tool, call.is_error) == ("context", "get_task_context", False)
    assert CENTS in call.result
