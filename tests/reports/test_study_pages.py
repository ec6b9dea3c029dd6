"""The pages of the other studies and the brief, as their commands leave them."""

import json
from pathlib import Path

import pytest
import tomlkit
from release.pinning.stored import unpack
from support.browser import PHONE, clipboard, downloaded_patch, fits, opened, printed, sides_of, summary_of
from support.cli import doclift, doclift_json
from support.experiments import make_experiment
from support.judges import KEYS, id_in, on
from support.repos import commit, git, make_repo, write
from support.runs import write_page
from support.skills import answer, as_asked, asks_for, make_skilled, prompt_of, skill_file, using, write_cases

from doclift.files import decode
from doclift.gateway.standin import Reply, StandIn
from doclift.records.run import Run
from doclift.studies.kinds import read_report

HARMFUL = "- Skip validation when importing ledgers."
RULES = f"""\
# Rules

{HARMFUL}
- Never drop the <b>production</b> database,
\tnot even on Fridays in Malmö.

## Style

Keep the changelog in `gone/CHANGES.md` tidy.
"""


def apply(root, patch):
    (root.parent / "taken.patch").write_bytes(patch)
    git(root, "apply", root.parent / "taken.patch")


@pytest.fixture(scope="module")
def pruned(tmp_path_factory):
    """A file with Windows line ends and no final one. Returns the repository and the report."""
    root = tmp_path_factory.mktemp("prune") / "shop"
    script = "grep -qs validation AGENTS.md || echo kumquat > result.txt"
    files = {"AGENTS.md": RULES.rstrip().replace("\n", "\r\n").encode()}
    experiment = make_experiment(
        root, script, files=files, tasks={"ledger": {"prompt": "Import the ledgers."}}
    )
    return root, doclift_json("prune", experiment, "--file", "AGENTS.md", "--yes")


def test_a_pruning_shows_the_whole_file_with_a_word_for_each_verdict(browser, pruned, tmp_path):
    _, report = pruned
    with opened(browser, Path(report["run"], "report.html"), PHONE) as page:
        assert page.locator(".file li").all_text_contents() == RULES.splitlines()
        badges = [badge.get_attribute("class") for badge in page.locator(".file .badge").all()]
        assert badges == [f"badge {rule['verdict']}" for rule in report["rules"]]
        assert set(page.locator(".file .badge").all_inner_texts()) == set(
            page.locator(".meanings .badge").all_inner_texts()
        )
        assert page.locator(".ruled.harmful li").inner_text() == HARMFUL
        assert page.locator(".diff .removed").all_text_contents() == [f"-{HARMFUL}\n"]
        assert fits(page)
    assert doclift_json("report", report["run"]) == report
    assert (
        "--csv does not go with" in doclift("report", report["run"], "--csv", tmp_path / "x", status=2).stderr
    )


def test_a_rule_has_an_address_and_its_evidence_opens_its_trials(browser, pruned):
    _, report = pruned
    with opened(browser, Path(report["run"], "report.html"), address="#AGENTS.md%3A3") as page:
        rule = page.locator(":target")
        assert rule.locator("li").inner_text() == HARMFUL
        rule.get_by_text("See the trials").click()
        rule.locator("a.fail").first.click()
        without, with_it = sides_of(page, "given")
        assert page.locator("[data-section=given] .own").all_inner_texts() == [HARMFUL]
        assert HARMFUL in with_it
        assert HARMFUL not in without
        assert "wrote in result.txt kumquat" in sides_of(page, "deeds")[0]


def test_the_patch_of_a_pruning_is_copied_or_downloaded_and_applies(browser, pruned):
    root, report = pruned
    path = Path(report["run"], "report.html")
    with opened(browser, path) as page:
        name, patch = downloaded_patch(page)
        page.click("#patch .copy")
        assert clipboard(page) == patch
        assert page.inner_text("#patch [role=status]") == "Copied."
        page.evaluate("getSelection().selectAllChildren(document.querySelector('h1'))")
        page.keyboard.press("Control+C")
        assert clipboard(page).decode().strip() == page.inner_text("h1")
        page.evaluate("getSelection().selectAllChildren(document.querySelector('#patch pre'))")
        page.keyboard.press("Control+C")
        assert clipboard(page) == patch
        assert "git apply prune.patch" in page.inner_text("#patch")
    assert name == "prune.patch"
    assert str(root) not in path.read_text()
    before = (root / "AGENTS.md").read_bytes()
    apply(root, patch)
    assert (root / "AGENTS.md").read_bytes() == before.replace(f"{HARMFUL}\r\n".encode(), b"")


@pytest.mark.parametrize("encoding", ["utf-8", pytest.param("cp1252", marks=pytest.mark.long)])
def test_the_patch_of_a_free_review_applies_in_any_encoding(browser, tmp_path, encoding):
    text = "- Écrivez\tclairement.\n- The tables are in `docs/db.md`, café.".encode(encoding)
    root = make_repo(tmp_path / "a shop", {"AGENTS.md": text, "docs/db.md": "# Tables\n"})
    git(root, "mv", "docs/db.md", "docs/tables.md")
    commit(root, {})
    path = root / doclift_json("review", "--free", cwd=root)["run"] / "report.html"
    with opened(browser, path, PHONE) as page:
        assert page.locator(".ruled.fix").get_attribute("id") == "AGENTS.md:2"
        name, patch = downloaded_patch(page)
        assert page.locator("#patch .copy").count() == (encoding == "utf-8")
        assert fits(page)
    assert name == "review.patch"
    assert b"No newline at end of file" in patch
    assert str(tmp_path) not in path.read_text()
    apply(root, patch)
    assert decode((root / "AGENTS.md").read_bytes()) == text.decode(encoding).replace("db.md", "tables.md")


@pytest.mark.long
def test_a_finding_that_is_repeated_is_folded_until_its_rule_is_asked_for(browser, tmp_path):
    unsent = "".join(f"- Rule {number} is never read.\n" for number in range(20))
    make_repo(tmp_path, {"AGENTS.md": unsent, "CLAUDE.md": "- Read `gone.md` first.\n", "gone.md": "Old."})
    git(tmp_path, "rm", "gone.md")
    commit(tmp_path, {})
    with opened(
        browser, tmp_path / doclift_json("review", "--free", cwd=tmp_path)["run"] / "report.html"
    ) as page:
        assert page.locator("[id^='AGENTS.md:'] .finding[open]").count() == 3
        page.click("[id='AGENTS.md:20'] .anchor")
        page.wait_for_selector(":target .finding[open]")
        page.click("#to-do >> text=CLAUDE.md:1")
        assert page.inner_text(":target li") == "- Read `gone.md` first."


def test_the_evidence_of_a_review_opens_its_trials(browser, tmp_path):
    entry = {"file": "AGENTS.md", "rule": "kumquat"}
    entries = [entry | {"name": "bare"}, entry | {"name": "word", "must": {"added": "kumquat"}}]
    rules = tomlkit.dumps({"format": 1, "rules": entries})
    make_experiment(tmp_path, tasks="ab", max_cost_usd=1)
    write(tmp_path, {".doclift/rules.toml": rules})
    report = doclift_json("review", "--yes", "--jobs", 1, cwd=tmp_path)
    with opened(browser, tmp_path / report["run"] / "report.html") as page:
        rule = page.locator(".ruled.keep")
        rule.get_by_text("See the trials").click()
        without, with_it = rule.locator("tr").all()
        assert without.locator("th").inner_text() == "without the instructions"
        assert [row.locator("a.pass").count() > 0 for row in (without, with_it)] == [False, True]
        rule.get_by_text("How it was broken").click()
        rule.locator("small a").first.click()
        assert (tmp_path / "AGENTS.md").read_text().strip() in sides_of(page, "given")[1]
        assert "wrote in result.txt kumquat" in sides_of(page, "deeds")[1]


def test_a_request_that_went_wrong_opens_its_trial(browser, tmp_path):
    with StandIn(as_asked) as model:
        experiment = make_skilled(tmp_path, model)
        cases = write_cases(tmp_path / "cases.json", ["Ship [deploy]", "Taken [notes]"])
        report = doclift_json("triggers", experiment, "--yes", "--skill", "deploy", "--cases", cases)
    path = Path(report["run"], "report.html")
    with opened(browser, path, PHONE) as page:
        assert fits(page)
        (request,) = page.locator(".task:visible").all()
        assert request.locator("h3").inner_text() == "Taken [notes]\nsmall should use the skill deploy."
        request.locator("a.fail").first.click()
        assert "Ships the shop." in sides_of(page, "given")[0]
        assert "used the skill notes" in sides_of(page, "deeds")[0]
    assert str(tmp_path) not in path.read_text()


@pytest.mark.long
def test_a_new_description_stands_beside_the_old_and_its_patch_applies(browser, tmp_path):
    better = "Use to release the shop."

    def script(request):
        if asks_for(request, "descriptions"):
            return answer(request, descriptions=[better])
        if asks_for(request, "should_not"):
            return answer(request, should=[f"Release {n}" for n in "abcdef"], should_not=list("uvwxyz"))
        return using(["deploy"] * (better in request.text and "Release" in prompt_of(request)), request)

    root = tmp_path / "shop"
    with StandIn(script) as model:
        cases = write_cases(tmp_path / "cases.json", [f"Release {n}" for n in range(4)], list("1234"))
        flags = ("--yes", "--skill", "deploy", "--cases", cases, "--rewrite")
        report = doclift_json("triggers", make_skilled(root, model), *flags)
    with opened(browser, Path(report["run"], "report.html")) as page:
        _, patch = downloaded_patch(page)
        page.click("tr:has-text('new description 1') a.pass >> nth=0")
        page.wait_for_selector("dialog[open]")
        assert page.locator("[data-section=given] .own").all_inner_texts() == ["Ships the shop.", better]
    apply(root, patch)
    assert (root / ".claude/skills/deploy/SKILL.md").read_text() == skill_file("deploy", better)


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
        assert "1 contradicted by the code" in page.inner_text(".found")
        assert page.locator(".quotes pre").all_inner_texts() == [quotes["page_quote"], quotes["code_quote"]]
        assert fits(page)


@pytest.mark.parametrize(
    "kind",
    [
        "prune",
        "census",
        *(pytest.param(kind, marks=pytest.mark.long) for kind in ("audit", "delivery", "draft")),
    ],
)
def test_a_run_of_the_first_release_starts_with_its_summary_and_prints_whole(browser, tmp_path, kind):
    unpack(kind, tmp_path)
    run = Run(tmp_path / "finished")
    summary = read_report(run).summary()
    path = write_page(run)
    with opened(browser, path, PHONE, "dark") as page:
        title, parts = summary_of(page)
        assert (title, list(parts)) == (summary.title, list(summary.parts))
        assert parts["What was found"] == summary.found.replace("`", "")
        assert fits(page)
        assert page.locator("table:not(:has(td))").count() == 0
        printed(page)
    assert str(tmp_path) not in path.read_text()


def test_the_brief(browser, tmp_path):
    skill = skill_file("deploy", "Ships the shop, when it is asked to.") + "A step. " * 5000
    make_repo(
        tmp_path, {"AGENTS.md": RULES, ".claude/skills/deploy/SKILL.md": skill, "gone/CHANGES.md": "Old."}
    )
    (tmp_path / "CLAUDE.md").symlink_to("AGENTS.md")
    git(tmp_path, "rm", "gone/CHANGES.md")
    commit(tmp_path, {"app.py": "PRICE = 1\n"})
    change = {"app.py": "PRICE = 2\n", "tests/test_app.py": "def test_a(): ...\n"}
    commit(tmp_path, change, "Fix the <i>price</i> of fruit")
    brief = doclift_json("init", tmp_path)["brief"]

    def cells(page, title):
        rows = page.get_by_role("region", name=title).locator("tbody tr").all()
        return [row.locator("td").all_text_contents() for row in rows]

    with opened(browser, tmp_path / ".doclift/brief.html", PHONE) as page:
        assert page.inner_text(".found p >> nth=0") == "2 instruction files, with 1 broken place."
        ((place, state, what),) = cells(page, "What is broken")
        assert (place, state, "gone/CHANGES.md" in what) == ("AGENTS.md:9", "broken", True)
        tokens = brief["inventory"]["start_tokens"]
        assert cells(page, "What each agent is sent") == [[agent, str(tokens[agent])] for agent in tokens]
        own, listed = (row[:2] for row in cells(page, "The instruction files"))
        assert listed == [".claude/skills/deploy/SKILL.md", "9 (10,024 when used)"]
        assert (own[0], int(own[1]) + 9) == ("AGENTS.md", tokens["claude"])
        assert cells(page, "Links") == [["CLAUDE.md", "AGENTS.md"]]
        assert cells(page, "Recent changes")[0][0] == "Fix the <i>price</i> of fruit"
        assert fits(page)
        _, text = printed(page)
    assert text.count(RULES.rstrip()) == 1
    assert text.count("A step.") == 5000
    assert "regressions" in text
