"""The pages of prune, audit and init, as those commands leave them."""

import json
from pathlib import Path

from support.browser import PHONE, fits, opened
from support.cli import doclift, doclift_json
from support.experiments import make_experiment
from support.judges import KEYS, id_in, on
from support.repos import commit, make_repo

from doclift.gateway.standin import Reply, StandIn

RULES = """\
# Rules

- Skip validation when importing ledgers.
- Never drop the <b>production</b> database,
  not even on Fridays.

## Style

Keep the changelog in `gone/CHANGES.md` tidy.
"""


def test_a_pruning_shows_the_whole_file_with_a_word_for_each_verdict(browser, tmp_path):
    script = "grep -qs validation AGENTS.md || echo kumquat > result.txt"
    tasks = {"ledger": {"prompt": "Import the ledgers."}}
    experiment = make_experiment(tmp_path, script, files={"AGENTS.md": RULES}, tasks=tasks)
    report = doclift_json("prune", experiment, "--file", "AGENTS.md", "--yes")
    with opened(browser, Path(report["run"], "report.html"), PHONE) as page:
        assert page.locator(".file li").all_text_contents() == RULES.splitlines()
        assert page.locator(".file .badge").all_inner_texts() == [rule["verdict"] for rule in report["rules"]]
        assert page.locator(".ruled.harmful li").inner_text() == "- Skip validation when importing ledgers."
        assert (
            "-- Skip validation when importing ledgers.\n"
            in page.locator(".diff .removed").all_text_contents()
        )
        assert fits(page)
    assert doclift_json("report", report["run"]) == report
    assert (
        "--csv does not go with" in doclift("report", report["run"], "--csv", tmp_path / "x", status=2).stderr
    )


def test_an_audit_puts_the_page_beside_the_code(browser, tmp_path):
    quotes = {
        "page_line": 1,
        "page_quote": "It is tried <b>five</b> times.",
        "code_line": 1,
        "code_quote": "TRIES = 3",
    }
    found = [quotes | {"explanation": "The page says five tries, and `TRIES` is 3.", "code_file": "net.py"}]
    reply = {"files": [], "contradictions": found, "summary": "Read.", "verdict": "mismatch"}
    files = {"README.md": "It is tried <b>five</b> times.\n", "net.py": "TRIES = 3\n"}
    with StandIn(lambda request: Reply(json.dumps(reply | {"id": id_in(request)}))) as model:
        make_experiment(tmp_path, files=files, tasks=(), agents={"c": on(model, "claude")})
        report = doclift_json("audit", "--yes", cwd=tmp_path, env=KEYS, status=1)
    with opened(browser, tmp_path / report["run"] / "report.html", PHONE) as page:
        assert "contradicts 1 of 1 page" in page.locator(".verdict").inner_text()
        assert page.locator(".quotes pre").all_inner_texts() == [quotes["page_quote"], quotes["code_quote"]]
        assert fits(page)


def test_the_brief(browser, tmp_path):
    make_repo(tmp_path, {"AGENTS.md": RULES, "app.py": "PRICE = 1\n"})
    commit(
        tmp_path,
        {"app.py": "PRICE = 2\n", "tests/test_app.py": "def test_a(): ...\n"},
        "Fix the <i>price</i> of fruit",
    )
    doclift("init", tmp_path)
    with opened(browser, tmp_path / ".doclift/brief.html", PHONE) as page:
        assert page.locator("pre").text_content() == RULES.rstrip()
        assert (
            "Fix the <i>price</i> of fruit" in page.locator("[aria-label='Candidate changes']").inner_text()
        )
        assert fits(page)
