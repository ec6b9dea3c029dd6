"""`doclift triggers` from start to end. The model is scripted."""

import tomllib
from pathlib import Path

import pytest
from support.cli import doclift, doclift_json
from support.experiments import shell_agent, write_experiment
from support.repos import write
from support.skills import (
    SKILLS,
    answer,
    as_asked,
    asks_for,
    make_skilled,
    prompt_of,
    skill_file,
    small_agent,
    write_cases,
)

from doclift.gateway.standin import Reply, StandIn
from doclift.records.triggers import Uses, newest_summaries


def triggers(path, *flags, **settings):
    return doclift_json("triggers", path, "--yes", *flags, **settings)


def by_query(report, key):
    return {trial["query"]: trial[key] for trial in report["trials"]}


def test_it_counts_uses_and_says_which_skill_took_a_request(tmp_path):
    should = [
        "Ship [deploy]",
        "Third [notes] [notes] [deploy]",
        "Taken [notes]",
        "Late" + " [notes]" * 5 + " [deploy]",
    ]
    with StandIn(as_asked) as model:
        # Neither its outcome nor its control, which has no skills, plays a part.
        path = make_skilled(tmp_path, model, repeats=2, outcome="lints")
        write(tmp_path, {".claude/skills/deploy/SKILL.md": skill_file("deploy", "Not yet committed.")})
        cases = write_cases(tmp_path / ".claude/skills/deploy/cases.json", should, ["Quiet", "Oops [deploy]"])
        gate = ("--fail-on", "missed:0.5,misused:0.4")
        report = triggers(path, "--cases", cases, *gate, status=1)
    (skill,) = report["skills"]
    assert (skill["agent"], skill["name"], skill["used_instead"]) == ("small", "deploy", {"notes": 4})
    assert (skill["should"]["used"], skill["should"]["trials"]) == (4, 8)
    assert (skill["should_not"]["used"], skill["should_not"]["trials"]) == (2, 4)
    assert skill["should"]["interval"] == pytest.approx([0.0676, 0.9324], abs=1e-4)  # that of 2 in 4
    assert [one["query"] for one in skill["wrong"]] == [*should[2:], "Oops [deploy]"]
    assert [by_query(report, "steps")[query] for query in should] == [1, 3, 2, 5]
    assert by_query(report, "skills_used")[should[1]] == ["notes", "deploy"]
    assert [one["status"] for one in report["gate"]] == ["passed", "failed"]
    assert all("Not yet committed." in one.text and "cases.json" not in one.text for one in model.requests)

    run = Path(report["run"])
    printed = doclift("report", run).stdout
    assert "small used the skill deploy in 4 of 8 trials where it should, and in 2 of 4 trials" in printed
    assert "4 of 8 (7% to 93%)" in printed
    assert "missed in 2 of 2; used notes" in (run / "report.html").read_text()
    assert (
        "1. called Skill\n2. used the skill notes"
        in doclift("show", run, "should-3--current--small--1").stdout
    )
    (summary,) = newest_summaries(run.parent)
    assert (summary.should, summary.model, summary.complete) == (
        Uses(used=4, trials=8),
        "claude-sonnet-4-5",
        True,
    )
    assert summary.is_about("Not yet\n committed.") and not summary.is_about("Ships the shop.")


def test_a_time_out_a_crash_or_an_outage_is_blocked_unless_the_skill_was_used(tmp_path):
    is_down = True

    def script(request):
        if "Outage" in prompt_of(request) and is_down:
            return Reply.error(529)
        return as_asked(request) if is_down else Reply("Done.")

    should = ["[notes] then crash", "[notes] then hang", "[deploy] then crash", "Outage"]
    with StandIn(script) as model:
        path = make_skilled(tmp_path, model, timeout=6, retries=0)
        flags = (
            "--skill",
            "deploy",
            "--cases",
            write_cases(tmp_path / "c.json", should, ["No [notes] then crash"]),
        )
        report = triggers(path, *flags, "--fail-on", "missed:0.9", "--rewrite", status=3)
        assert list(by_query(report, "reason").values()) == [
            "cut-short",
            "cut-short",
            "crashed",
            "provider-error",
            "cut-short",
        ]
        (skill,) = report["skills"]
        assert (skill["should"]["used"], skill["should"]["trials"], skill["blocked"]) == (1, 1, 4)
        assert (skill["should_not"], skill["wrong"]) == ({"used": 0, "trials": 0, "interval": None}, [])
        assert (report["gate"][0]["status"], report["rewrites"]) == ("undecided", [])
        is_down = False
        again = triggers(path, *flags, "--retry-blocked")
    assert (again["run"], again["skills"][0]["should"]["trials"]) == (report["run"], 4)


def test_drafted_requests_are_written_once_and_can_be_edited(tmp_path):
    def script(request):
        if not asks_for(request, "should_not"):
            return as_asked(request)
        name = "deploy" if "the skill deploy" in request.text else "notes"
        return answer(
            request, should=[f'It\'s "[{name}]"', "Both", f"/{name}"], should_not=["No", "no", "both"]
        )

    def questions():
        return sum(asks_for(request, "should_not") for request in model.requests)

    file = tmp_path / ".doclift/triggers.toml"
    with StandIn(script) as model:
        path = make_skilled(tmp_path, model)
        drafted = triggers(path, "--draft-only")
        assert len(model.requests) == 2
        assert tomllib.loads(file.read_text()) == {
            "format": 1,
            "skills": {
                name: {"should": [f'It\'s "[{name}]"'], "should_not": ["No"]} for name in ("deploy", "notes")
            },
        }
        report = triggers(path)
        assert (report["run"], questions()) == (drafted["run"], 2)
        assert [skill["should"]["used"] for skill in report["skills"]] == [1, 1]

        file.write_text("# Mine.\n" + file.read_text().replace('"No"', '"Wrong [deploy]"'))
        write(tmp_path, {".claude/skills/new/SKILL.md": skill_file("new", "Untracked.")})
        edited = triggers(path, "--skill", "deploy", "--skill", ".claude/skills/new/")
    assert (edited["skills"][0]["should_not"]["used"], questions()) == (1, 3)
    assert file.read_text().startswith("# Mine.\n")
    assert list(tomllib.loads(file.read_text())["skills"]) == ["deploy", "notes", "new"]
    newest = {summary.name: summary.run for summary in newest_summaries(path.parent / "runs")}
    assert newest["deploy"] == Path(edited["run"]).name != newest["notes"]


def test_a_skill_that_is_never_listed_is_found_without_a_key_or_a_request(tmp_path):
    files = SKILLS | {".agents/skills/lint/SKILL.md": skill_file("lint", "Lints.")}
    with StandIn(as_asked) as model:
        path = make_skilled(
            tmp_path, model, files, agents={"pi": {"model": "gpt-4.1", "base_url": model.url}}
        )
        report = doclift_json("triggers", path, status=1, env={"OPENAI_API_KEY": ""})
    assert (model.requests, report["trials"]) == ([], [])
    assert report["headline"] == "pi is never told of deploy, lint, notes."
    assert [skill["listed"] for skill in report["skills"]] == [False] * 3
    assert ".agents/skills" in report["skills"][0]["why"] and "--approve" in report["skills"][1]["why"]


@pytest.mark.long
def test_bad_input_is_refused_before_any_spend(tmp_path):
    cases = write_cases(tmp_path / "c.json", ["Ship it"], ["ship  it"])
    with StandIn(as_asked) as model:
        path = make_skilled(tmp_path / "shop", model)

        def said(*flags):
            return doclift("triggers", path, "--yes", *flags, status=2).stderr

        assert 'Did you mean "deploy"?' in said("--skill", "deplyo")
        assert "c.json: entry 2:" in said("--skill", "deploy", "--cases", cases)
        assert "could never fail" in said("--fail-on", "missed:20")
        write_experiment(tmp_path / "shop", agents=shell_agent("true"))
        assert "cannot be seen" in said()
        write_experiment(tmp_path / "shop", agents=small_agent(model))
        write(tmp_path / "shop", dict.fromkeys(SKILLS))
        assert "has no skill" in said()
    assert not model.requests
    assert not (path.parent / "runs").exists()
