"""Every command of the walkthrough, as it is written, with the real Claude Code. The model is scripted."""

import pytest
import tomlkit
from support import sqlparse
from support.manual import Reader
from support.repos import git

from doclift.gateway.standin import StandIn


def work_offline(experiment, model):
    """The project needs only pytest, which is on PATH."""
    spec = tomlkit.parse(experiment.read_text())
    spec["setup"] = "true"
    spec["agents"]["claude"]["base_url"] = model.url
    experiment.write_text(tomlkit.dumps(spec))


@pytest.mark.long
@pytest.mark.timeout(900)
def test_from_the_clone_to_a_merged_patch_and_a_gate_that_holds(tmp_path, user_folders):
    origin = sqlparse.publish(tmp_path / "origin")
    (user_folders / ".gitconfig").write_text(
        "[user]\nname = Reader\nemail = reader@example.com\n"
        f'[url "{origin}"]\ninsteadOf = https://github.com/andialbrecht/sqlparse\n'
    )
    reader = Reader("docs/walkthrough.md", tmp_path)
    root = tmp_path / "sqlparse"
    assert "50 rules" in reader.type_until("doclift review --free")

    with StandIn(sqlparse.script) as model:
        reader.type_until("doclift init")
        work_offline(root / ".doclift/experiment.toml", model)
        reader.type_until("doclift validate")
        assert len(list(root.glob(".doclift/tasks/*"))) == 1

        reader.type_until("git merge")
        merged = git(root, "show", "master:AGENTS.md")
        assert sqlparse.LINT in merged
        assert sqlparse.TESTS_FOLDER not in merged
        assert git(root, "status", "--porcelain") == ""

        assert "proved-rule-removed" in reader.type_until("doclift lint")
        assert '"lint"' in reader.type_until("doclift run")
    assert reader.left == []
