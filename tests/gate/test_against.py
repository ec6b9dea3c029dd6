from pathlib import Path

from junitparser import JUnitXml
from support.cli import doclift, doclift_json
from support.experiments import FILES, OBEDIENT, make_experiment, outcomes, run, stored
from support.repos import commit, git, write

from doclift.gate.experiment import open_gate_experiment


def cases(path):
    return {
        case.name: [type(problem).__name__ for problem in case.result]
        for suite in JUnitXml.fromfile(str(path))
        for case in suite
    }


def test_dropping_a_rule_that_matters_fails_the_gate(tmp_path):
    experiment = make_experiment(tmp_path, repeats=4)
    write(tmp_path, {"AGENTS.md": "# Rules\n\n- Be brief.\n"})
    report = run(
        experiment, "--against", "main", "--fail-on", "harms", "--junit", tmp_path / "gate.xml", status=1
    )
    assert (outcomes(report, "before"), outcomes(report, "after")) == (["pass"] * 4, ["fail"] * 4)
    assert [(ruling["condition"], ruling["status"]) for ruling in report["gate"]] == [("harms", "failed")]
    assert cases(tmp_path / "gate.xml") == {"complete": [], "harms": ["Failure"]}
    assert "it lowers the pass rate" in Path(report["run"], "report.html").read_text()


def test_without_a_difference_it_ends_at_once_and_needs_no_key_or_agent(tmp_path):
    experiment = make_experiment(tmp_path, agents={"claude": {"executable": "/no/such/program"}})
    commit(tmp_path, {"app.py": "PRICE = 2\n", "README.md": "# Stall\n", ".claude/settings.json": "{}"})
    report = doclift_json("run", experiment, "--against", "HEAD~1", "--junit", tmp_path / "gate.xml")
    assert (report["spend_usd"], report["comparisons"], report["trials"]) == (0, [], [])
    assert cases(tmp_path / "gate.xml") == {"complete": ["Skipped"]}
    assert not (tmp_path / ".doclift/runs").exists()


def test_docs_that_the_instructions_point_to_are_part_of_the_change(tmp_path):
    docs = {
        "docs/adr/old [1].md": "old\n",
        "docs/adr/kept.md": "first {lesson}\n",
        "docs/other.md": "first\n",
    }
    files = FILES | docs | {"AGENTS.md": "Read the records in `docs/adr/`.\n"}
    experiment = make_experiment(tmp_path, "cat docs/adr/* docs/other.md", files=files)
    changes = {"docs/adr/old [1].md": None, "docs/adr/kept.md": "second\n", "docs/adr/new.md": "new\n"}
    write(tmp_path, changes | {"docs/other.md": "second\n"})
    report = run(experiment, "--against", "HEAD")
    assert stored(report, "before", "answer") == "first {lesson}\nold\nfirst\n"
    assert stored(report, "after", "answer") == "second\nnew\nfirst\n"


def test_whatever_the_instructions_lead_to_is_part_of_the_change_but_settings_are_not(tmp_path):
    pages = {"STYLE.md": "See [names](team/names.rst).\n", "team/names.rst": "", "plans/one.md": ""}
    others = {"CHANGES.md": "", "requirements.txt": "", "plans/data.txt": ""}
    files = pages | others | {"AGENTS.md": "Read STYLE.md and `plans/`. Install requirements.txt.\n"}
    experiment = make_experiment(tmp_path, files=files)
    write(tmp_path, {path: f"{text}More.\n" for path, text in (pages | others).items()})
    with open_gate_experiment(experiment, "HEAD", None, None, None) as change:
        assert change.differing == sorted(pages)


def test_a_newly_named_page_is_given_to_older_tasks_and_newly_named_code_is_pointed_out(tmp_path):
    experiment = make_experiment(tmp_path, tasks={"a": {"base": "old"}})
    git(tmp_path, "tag", "old")
    commit(tmp_path, {"STYLE.md": "Be brief.\n", "check.sh": ""})
    write(tmp_path, {"AGENTS.md": "Follow STYLE.md, and run check.sh on app.py.\n"})
    with open_gate_experiment(experiment, "HEAD", None, None, None) as change:
        assert (change.differing, change.absent) == (["AGENTS.md"], ["check.sh"])
        assert ["STYLE.md" in files for files, _ in change.experiment.supplied.values()] == [True, True]


def test_docs_that_the_arms_edit_count_and_twins_are_kept(tmp_path):
    twin = {"copy": "AGENTS.md", "as": "GEMINI.md"}
    experiment = make_experiment(
        tmp_path, arms={"without": {"edits": [{"remove": "@docs"}]}, "with": {"edits": [twin]}}
    )
    write(tmp_path, {"README.md": "# Stall\n"})
    with open_gate_experiment(experiment, "HEAD", None, None, None) as subject:
        assert subject.differing == ["README.md"]
        assert [arm.edits[-1].written for arm in subject.experiment.spec.arms.values()] == [twin, twin]


def test_a_first_instruction_file_passes_but_not_in_a_pilot_or_an_outage(tmp_path):
    experiment = make_experiment(tmp_path / "sound", files={"app.py": ""}, repeats=4)
    write(tmp_path / "sound", {"AGENTS.md": FILES["AGENTS.md"]})
    flags = ("--against", "HEAD", "--fail-on", "harms")
    run(experiment, *flags, "--pilot", status=3)
    assert run(experiment, *flags)["comparisons"][0]["verdict"] == "helps"
    experiment = make_experiment(
        tmp_path / "broken", f"grep -q kumquat AGENTS.md || exit 75; {OBEDIENT}", retries=0
    )
    write(tmp_path / "broken", {"AGENTS.md": "Be brief.\n"})
    assert "Incomplete" in doclift("run", experiment, "--yes", *flags, status=3).stderr


def test_a_junit_target_that_cannot_be_written_is_refused_before_anything_is_spent(tmp_path):
    experiment = make_experiment(tmp_path)
    before = experiment.read_bytes()
    for target, cause in ((tmp_path, "is a folder"), (experiment, "would be overwritten")):
        assert cause in doclift("run", experiment, "--yes", "--junit", target, status=2).stderr
    assert experiment.read_bytes() == before
    assert not (tmp_path / ".doclift/runs").exists()


def test_a_file_that_the_settings_newly_name_is_part_of_the_change(tmp_path):
    experiment = make_experiment(tmp_path, "cat opencode.json", files=FILES | {"opencode.json": "{}"})
    write(tmp_path, {"opencode.json": '{"instructions": ["README.md"], "plugin": ["theirs"]}'})
    report = run(experiment, "--against", "main")
    assert "README.md" not in stored(report, "before", "answer")
    after = stored(report, "after", "answer")
    assert "README.md" in after and "theirs" not in after


def test_a_gate_asks_for_validation_only_until_that_is_done(tmp_path):
    experiment = make_experiment(tmp_path)
    write(tmp_path, {"AGENTS.md": "# Rules\n\n- Be brief.\n"})
    unconfirmed = ("run", experiment, "--against", "main")
    assert "Not validated" in doclift(*unconfirmed, status=2).stderr
    doclift("validate", experiment)
    assert "Not validated" not in doclift(*unconfirmed, status=2).stderr
