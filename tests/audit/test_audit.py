import json
import re

import pytest
from support.cli import doclift, doclift_json
from support.experiments import make_experiment, write_experiment
from support.judges import KEYS, id_in, on
from support.repos import commit, git, write
from support.solver import Read, Shell, solver

from doclift.gateway.standin import Reply, StandIn
from doclift.runner.prepared import prepare
from doclift.spec.load import load_experiment
from doclift.studies.audit.study import AuditStudy

FILES = {
    "README.md": "# Shop\n\nA fetch is tried five times.\n",
    "docs/tax.md": "# Tax\n\n`tax_rate` is 20%.\n",
    "docs/adr/0001-no-redis.md": "# No Redis\n",
    "net.py": "TRIES = 3\n",
    "tax.py": "tax_rate = 0.2\n",
    "other.py": "",
}


def contradiction(page_quote, code_file, code_quote):
    quotes = {"page_line": 3, "page_quote": page_quote, "code_line": 1, "code_quote": code_quote}
    return {"explanation": "The code differs,\nby 100%.", "code_file": code_file} | quotes


def auditor(tax_steps=(), tax=None):
    """Finds the README's true fault. The page on tax matches, unless it is given a contradiction."""

    def script(request):
        if page_of(request) == "README.md":
            steps, found = [Read("net.py")], [contradiction("tried five times", "net.py", "TRIES = 3")]
        else:
            steps, found = [*tax_steps, Read("tax.py")], [tax] if tax else []
        reply = {"id": id_in(request), "files": [], "contradictions": found, "summary": "Read."}
        return solver(*steps, answer=json.dumps(reply | {"verdict": "mismatch" if found else "match"}))(
            request
        )

    return script


def page_of(request):
    return re.search(r"<<<\w+ (.*)", request.text)[1]


@pytest.fixture
def model(tmp_path):
    with StandIn(auditor()) as model:
        make_experiment(tmp_path, files=FILES, tasks=(), agents={"c": on(model, "claude")}, retries=0)
        yield model


def audit(root, *flags, status=1):
    return doclift_json("audit", *flags, cwd=root, env=KEYS, status=status)


def verdicts(report):
    return {page["path"]: page["verdict"] for page in report["pages"]}


def prepared(root, *pages, changed=None, fresh=False):
    with prepare(load_experiment(root, need_tasks=False)) as prepared:
        return AuditStudy(prepared, pages, None, changed=changed, fresh=fresh)


def test_a_verified_contradiction_is_a_mismatch_and_nothing_is_paid_for_twice(tmp_path, model):
    report = audit(tmp_path, "--yes")
    assert verdicts(report) == {"README.md": "mismatch", "docs/tax.md": "match"}
    assert report["pages"][0]["contradictions"][0]["code"] == {
        "file": "net.py",
        "line": 1,
        "text": "TRIES = 3",
    }
    assert report["spend_usd"] > 0
    asked = len(model.requests)
    commit(tmp_path, {"other.py": "UNRELATED = 1\n"})
    annotations = doclift("audit", "--github", cwd=tmp_path, status=1).stdout  # with no key, and no --yes
    assert annotations.startswith(
        "::error file=README.md,line=3,title=audit-mismatch::The code differs,%0Aby 100%25"
    )
    assert len(model.requests) == asked

    def to_pay_for(files, **flags):
        write(tmp_path, files)
        git(tmp_path, "add", "-A")
        found = prepared(tmp_path, **flags)
        git(tmp_path, "reset", "-q", "--hard")
        return sorted(set(found.pages) - set(found.known))

    assert to_pay_for({"net.py": "TRIES = 5\n"}) == ["README.md"]
    assert to_pay_for({"net.py": "TRIES = 5\n"}, changed="HEAD") == ["README.md"]
    assert to_pay_for({"docs/tax.md": "It is 20%.\n"}) == ["docs/tax.md"]
    assert to_pay_for({"local.py": "tax.tax_rate = 0\n"}) == ["docs/tax.md"]
    assert to_pay_for({}, fresh=True) == ["README.md", "docs/tax.md"]


def test_an_invented_citation_is_inconclusive_even_if_the_agent_plants_it(tmp_path, model):
    invented = contradiction("`tax_rate` is 20%", "tax.py", "tax_rate = 0.5")
    model.script = auditor([Shell("echo 'tax_rate = 0.5' > tax.py")], invented)
    text = doclift("audit", "docs/tax.md", "--yes", cwd=tmp_path, env=KEYS).stdout
    assert "tax_rate = 0.5" in model.requests[-1].results[-1].text
    assert "docs/tax.md: left in doubt" in text
    assert "the quote is not in tax.py" in text
    assert (tmp_path / "tax.py").read_text() == FILES["tax.py"]


def test_an_audit_stops_at_its_budget_blocks_on_rubbish_and_resumes(tmp_path, model):
    keys = {"agents": {"c": on(model, "claude")}, "retries": 0, "max_cost_usd": 1}
    write_experiment(tmp_path, **keys, budget_usd=1)
    model.script = lambda request: Reply("All is well.")
    first = audit(tmp_path, "--yes", "--jobs", 1, status=3)
    assert verdicts(first) == {"README.md": "blocked", "docs/tax.md": "pending"}
    write_experiment(tmp_path, **keys, budget_usd=5)
    model.script = auditor()
    second = audit(tmp_path, "--yes")
    assert (second["run"], verdicts(second)) == (
        first["run"],
        {"README.md": "mismatch", "docs/tax.md": "match"},
    )


def test_pages_are_chosen_by_name_and_by_what_changed(tmp_path, model):
    assert prepared(tmp_path, "docs").pages == ["docs/adr/0001-no-redis.md", "docs/tax.md"]
    git(tmp_path, "checkout", "-qb", "topic")
    commit(tmp_path, {"other.py": "A = 1\n"})
    assert audit(tmp_path, "--changed", "main", status=0)["pages"] == []
    commit(tmp_path, {"tax.py": None})
    write(tmp_path, {"docs/new.md": "Untracked.\n"})
    assert prepared(tmp_path, changed="main").pages == ["docs/new.md", "docs/tax.md"]
    assert 'Did you mean "docs/tax.md"' in doclift("audit", "docs/tx.md", cwd=tmp_path, status=2).stderr
    assert "--yes" in doclift("audit", cwd=tmp_path, env=KEYS, status=2).stderr
    assert model.requests == []
