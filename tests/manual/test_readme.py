"""Every command of the README, as it is written. pip gets a folder of wheels. The model is scripted."""

import shutil

import pytest
from support.cli import doclift
from support.manual import DOWNLOADS, ROOT, Reader
from support.repos import git, make_repo
from support.rule_writer import UV, UV_CHECK, rules_reply
from support.solver import Shell, solver

from doclift.gateway.standin import StandIn


def script(request):
    if "JSON Schema" in request.text:
        return rules_reply(request.text, {UV: UV_CHECK})
    return solver(Shell("uv run pytest; true" if UV in request.text else "pytest; true"))(request)


def copy_checkout(folder):
    """The work tree, so that the test sees what is not committed yet."""
    for path in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, folder / path)
    return folder


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_newcomer_installs_doclift_reviews_a_repository_and_runs_the_demo(tmp_path):
    clone = copy_checkout(tmp_path / "doclift")
    wheels = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(DOWNLOADS / "wheels")}
    reader = Reader("README.md", clone, **wheels)
    reader.type_until("pip install")
    assert reader.type("command -v doclift").strip() == str(clone / ".venv/bin/doclift")

    reader.folder = make_repo(tmp_path / "shop", {"CLAUDE.md": f"- {UV}\n- Ask @gone.md\n", "cart.py": ""})
    assert "gone.md" in reader.type_until("doclift review --free")

    doclift("init", cwd=reader.folder)
    experiment = reader.folder / ".doclift/experiment.toml"
    with StandIn(script) as model:
        with_url = f'[agents.claude]\nbase_url = "{model.url}"'
        experiment.write_text(experiment.read_text().replace("[agents.claude]", with_url))
        reader.type_until("doclift review --budget")
    assert 'action = "keep"' in (reader.folder / ".doclift/proved.toml").read_text()

    # The two targets install with the network, so they run where that has been done.
    demo = tmp_path / "demo"
    reader = Reader("README.md", ROOT, DEMO=str(demo))
    assert [command.split("#")[0].strip() for command in reader.left[-2:]] == ["make demo", "make test"]
    reader.type(reader.left[-2])
    assert list(demo.glob(".doclift/runs/*/review.patch"))
    # `make test` is what runs these tests, here and in CI.
    assert "pytest" in reader.type("make test --dry-run")
    assert "make test" in (ROOT / ".ci/run").read_text().splitlines()
