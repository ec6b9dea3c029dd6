"""The files that doclift writes for users to commit keep their meaning, and say their format."""

import shutil
import tomllib
from pathlib import Path

import pytest
from release.pinning.command import doclift, doclift_json, doclift_says
from release.pinning.stored import unpack
from support.repos import commit, make_repo

BASELINE = Path(__file__).with_name("format-1") / "lint-baseline.toml"
FAULTY = {"AGENTS.md": "- Read [the guide](docs/gone.md).\n\n@missing.md\n", "README.md": "[Help](help.md)\n"}


@pytest.fixture
def committed(tmp_path, monkeypatch, model):
    """Enters a stored study's repository, with the files that its finished run left, and without its runs."""

    def enter(name):
        released = unpack(name, tmp_path, model.url)
        shutil.rmtree(tmp_path / "shop/.doclift/runs")
        shutil.copytree(tmp_path / "committed", tmp_path / "shop/.doclift", dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path / "shop")
        return released

    return enter


def actions(report):
    return {rule["name"]: (rule["action"], rule["basis"]) for rule in report["rules"]}


def test_what_a_review_proved_is_not_paid_for_again(committed, model):
    proved = actions(committed("review")["result"])
    assert {proved[name][0] for name in ("kumquat", "note", "date")} == {"keep", "cut", "rewrite"}
    assert actions(doclift_json("review", "--free")) == proved
    assert actions(doclift_json("review", "--yes")) == proved
    assert model.calls == []


def test_lint_guards_a_rule_that_a_review_proved(committed):
    committed("review")
    assert "proved-rule-removed" not in doclift("lint", "--instructions-only")
    commit(Path(), {"AGENTS.md": "# Rules\n\n- Date it.\n"})
    assert "proved-rule-removed" in doclift("lint", "--instructions-only", "--json", status=1)


def test_the_checks_that_a_model_wrote_are_not_written_again(committed, model):
    released = committed("rules")
    before = Path(".doclift/rules.toml").read_text()
    doclift(*released["command"])
    assert (model.calls, Path(".doclift/rules.toml").read_text()) == ([], before)
    assert [rule["name"] for rule in doclift_json("rules")["rules"] if rule["checked"]] == ["no-push"]


@pytest.mark.parametrize("flags", [[], ["--cases", ".doclift/triggers.toml"]], ids=["found", "named"])
def test_the_requests_that_a_model_drafted_are_used_again(committed, model, flags):
    released = committed("triggers")
    doclift(*released["command"], *flags)
    assert sorted(model.calls) == sorted(trial["query"] for trial in released["result"]["trials"])


def test_a_baseline_hides_its_findings_and_no_others(tmp_path):
    root = make_repo(tmp_path, FAULTY)
    assert len(doclift_json("lint", root, status=1)["findings"]) == 3
    assert doclift_json("lint", root, "--baseline", BASELINE)["findings"] == []
    commit(root, {"docs/new.md": "[Next](next.md)\n"})
    [finding] = doclift_json("lint", root, "--baseline", BASELINE, status=1)["findings"]
    assert finding["file"] == "docs/new.md"


@pytest.mark.parametrize(
    ("name", "file", "command"),
    [
        ("rules", "rules.toml", "rules"),
        ("review", "proved.toml", "review --free"),
        ("triggers", "triggers.toml", "triggers --yes"),
        ("rules", "baseline.toml", "lint --baseline .doclift/baseline.toml"),
    ],
)
def test_a_later_format_is_refused_by_name(committed, name, file, command):
    committed(name)
    shutil.copy(BASELINE, ".doclift/baseline.toml")
    path = Path(".doclift", file)
    assert tomllib.loads(path.read_text())["format"] == 1
    path.write_text(path.read_text().replace("format = 1", "format = 99"))
    assert f"{file}: format: " in doclift_says(*command.split(), status=2)
