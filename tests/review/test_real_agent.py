"""A review from a bare repository through the real Claude Code. The model is scripted."""

import pytest
from support.browser import PHONE, WIDE, chromium, fits, opened
from support.cli import doclift, doclift_json
from support.repos import git, make_repo
from support.rule_writer import UV, UV_CHECK, rules_reply
from support.solver import Read, Shell, Write, solver

from doclift.gateway.standin import StandIn

DOWN = "Give each migration a way down."
FILES = {"CLAUDE.md": f"# Rules\n\n- {UV}\n- {DOWN}\n", "db/old.sql": "up\n", "a.py": "", "b.py": ""}
KNOWN = {
    DOWN: {
        "name": "down",
        "kind": "convention",
        "check": {"when": {"edited": "db/*.sql"}, "must": {"added": "down"}},
        "follows": [{"edited": "db/a.sql", "added": "down"}],
        "breaks": [{"edited": "db/a.sql", "added": "up"}],
        "probes": ["Add a column to orders."],
    },
    UV: UV_CHECK,
}


def script(request):
    text = request.text
    if "JSON Schema" in text:
        return rules_reply(text, KNOWN)
    steps = []
    if "Add a column" in text:
        steps += [Read("db/old.sql"), Write("db/new.sql", "down\n" if DOWN in text else "up\n")]
    if "cart healthy" in text:
        steps.append(Shell("uv run pytest; true" if UV in text else "pytest; true"))
    return solver(*steps)(request)


@pytest.mark.long
def test_from_no_experiment_to_a_rule_that_moves_where_it_is_needed(tmp_path):
    root = make_repo(tmp_path / "shop", FILES)
    refused = doclift("review", "--yes", cwd=root, status=2).stderr
    assert "Wrote" in refused
    assert "ANTHROPIC_API_KEY" in refused
    experiment = root / ".doclift/experiment.toml"
    with StandIn(script) as model:
        with_url = f'[agents.claude]\nbase_url = "{model.url}"'
        experiment.write_text(experiment.read_text().replace("[agents.claude]", with_url))
        report = doclift_json("review", "--yes", cwd=root)
    assert [(row["action"], row["moved_to"]) for row in report["rules"]] == [
        ("keep", None),
        ("move", "db/CLAUDE.md"),
    ]
    run = root / report["run"]

    with chromium() as browser:
        for viewport in (WIDE, PHONE):
            with opened(browser, run / "report.html", viewport) as page:
                assert fits(page)
                assert page.inner_text(".found p >> nth=0").startswith("Of 2 rules: 1 to move, 1 to keep.")
                page.click("text=How it was broken >> nth=0")
                assert page.is_visible("q >> text=ran pytest")
        with opened(browser, run / "report.html") as page, page.expect_download() as download:
            page.click("text=Download review.patch")
            download.value.save_as(tmp_path / "taken.patch")
    git(root, "apply", tmp_path / "taken.patch")
    assert (root / "db/CLAUDE.md").read_text() == f"## Rules\n\n- {DOWN}\n"
    assert DOWN not in (root / "CLAUDE.md").read_text()
    doclift("lint", root, "--instructions-only")
