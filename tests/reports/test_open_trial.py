"""A trial beside its pair: what it shows, its address, and its print."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect
from release.pinning.stored import unpack
from support import experiments
from support.browser import PHONE, WIDE, opened, printed, sides_of
from support.runs import make_run, write_page

from doclift.records.history import ANSWER
from doclift.records.plan import PlannedTrial
from doclift.records.run import Run
from doclift.records.transcript import Exchange, Part, Transcript

HOSTILE = '</script></pre><img src="x.png" onerror="alert(1)"><!--<script>'
INSTRUCTIONS = "\n".join(["# Rules", "", *(f"- Rule number {n} is a long one." for n in range(100)), HOSTILE])
ANSWERED = "\n".join(f"Line {number} of the answer." for number in range(200))
ADDRESS = "#trial=bb--with--claude--2"
READ = ("Read", {"file_path": "/workspace/app.py"})
CALLS = {
    "without": [READ, ("Bash", {"command": "pytest"})],
    "with": [
        READ,
        ("Read", {"file_path": "/workspace/docs/db.md"}),
        ("Skill", {"skill": "deploy"}),
        ("Bash", {"command": "uv run pytest"}),
        ("Write", {"file_path": "/workspace/NEWS", "content": "Cheaper fruit.\n"}),
    ],
}


def transcript(arm):
    parts = [Part(role="system", text="You write code.\n" + INSTRUCTIONS * (arm == "with") + "\nBe kind.")]
    for tool, arguments in CALLS[arm]:
        parts.append(Part(role="assistant", kind="tool_call", tool=tool, text=json.dumps(arguments)))
    return Transcript(parts=parts, exchanges=[Exchange(sent=[0], received=list(range(1, len(parts))))])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    run = make_run(tmp_path_factory.mktemp("trial") / "run")
    for arm in CALLS:
        history = run.history(PlannedTrial("bb", arm, "claude", 2))
        history.folders[-1].write(history.last, {ANSWER: ANSWERED * (arm == "with")}, transcript(arm))
    return write_page(run)


def test_it_shows_the_whole_text_of_its_arm_and_what_only_it_did(browser, report):
    with opened(browser, report, address=ADDRESS) as page:
        assert page.locator("dialog h3").all_inner_texts() == ["passed without", "passed with"]
        assert page.locator("[data-section=given] pre").all_inner_texts() == [INSTRUCTIONS]
        assert "went without" in sides_of(page, "given")[0]
        control, arm = page.locator("[data-section=deeds] .side").all()
        assert control.locator("li").all_inner_texts() == ["ran pytest"]
        assert set(arm.locator("li").all_inner_texts()) == {
            "read docs/db.md",
            "used the skill deploy",
            "ran uv run pytest",
            "edited NEWS",
            "wrote in NEWS Cheaper fruit.",
        }
        assert sides_of(page, "prompt") == ["Do bb.", "Do bb."]
        assert page.locator("img").count() == 0


def test_the_sections_of_two_trials_line_up(browser, report):
    with opened(browser, report, address=ADDRESS) as page:
        assert sides_of(page, "answer") == ["None.", ANSWERED]
        sections = page.locator(".trial-section[open]").all()
        assert len(sections) > 4
        for section in sections:
            left, right = (side.bounding_box() for side in section.locator(".side").all())
            assert left["y"] == right["y"]
            assert left["x"] + left["width"] <= right["x"]
        page.set_viewport_size(PHONE)
        names = page.locator("[data-section=answer] .side-name:visible").all_inner_texts()
        assert names == ["without", "with"]
        assert page.locator("dialog").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_the_keyboard_opens_and_closes_it(browser, report):
    with opened(browser, report) as page:
        page.focus(".grid a.mark")
        for key in ("ArrowDown", "End", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("dialog h2")).to_have_text("Task bb, by claude, try 2")
        page.keyboard.press("Escape")
        expect(page).to_have_url(report.as_uri())
        assert page.locator(":focus").get_attribute("href") == ADDRESS
        page.keyboard.press("Tab")
        assert page.locator(".grid :focus").count() == 0


@pytest.mark.parametrize("is_linked", [False, True])
def test_reloading_keeps_it_and_back_returns_to_the_report(browser, report, is_linked):
    with opened(browser, report, address=ADDRESS * is_linked) as page:
        if not is_linked:
            page.click(f"a[href='{ADDRESS}']")
        expect(page.locator("dialog")).to_be_visible()
        assert page.url == report.as_uri() + ADDRESS
        page.reload()
        expect(page.locator("dialog h2")).to_have_text("Task bb, by claude, try 2")
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()
        assert page.url == report.as_uri()
        page.go_forward()
        expect(page.locator("dialog")).to_be_visible()
        page.click("text=Close")
        expect(page).to_have_url(report.as_uri())


def test_an_address_of_no_trial_shows_the_report(browser, report):
    with opened(browser, report, address="#trial=%E0%A4%A") as page:
        assert page.is_hidden("dialog")


def test_only_a_whole_click_on_the_backdrop_closes_it_and_the_page_stays(browser, report):
    with opened(browser, report) as page:
        page.click(f"a[href='{ADDRESS}']")
        text = page.wait_for_selector("dialog .about-pair").bounding_box()
        scrolled = page.evaluate("scrollY")
        assert scrolled > 0
        page.mouse.move(text["x"] + 200, text["y"] + text["height"] - 8)
        page.mouse.down()
        page.mouse.move(4, text["y"] + text["height"] - 8)
        page.mouse.up()
        page.mouse.wheel(0, -300)
        page.wait_for_timeout(300)
        assert page.is_visible("dialog")
        assert page.evaluate("scrollY") == scrolled
        page.mouse.click(4, WIDE["height"] / 2)
        expect(page).to_have_url(report.as_uri())
        assert page.evaluate("scrollY") == scrolled


def test_it_is_printed_whole_once_and_alone(browser, report):
    with opened(browser, report, address=ADDRESS) as page:
        sheets, text = printed(page)
        height = page.locator("dialog").bounding_box()["height"]
        assert 0 <= sheets - height / page.viewport_size["height"] < 2
        assert page.locator("dialog").evaluate("e => getComputedStyle(e).position") != "fixed"
    assert sheets > 3
    assert text.count("Line 199 of the answer.") == 1
    assert "- Rule number 99 is a long one." in text
    assert "What was tested" not in text


def test_a_run_of_the_first_release_shows_its_text_or_says_that_it_has_none(browser, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "release/format-1/compare.tar.gz", tmp_path)
    stored = Run(tmp_path / "compare")
    instructions = (stored.inputs / "instructions/worktree/AGENTS.md").read_text()
    with opened(browser, write_page(stored)) as page:
        page.click("td[data-name=with] a.mark >> nth=0")
        assert instructions.strip() in sides_of(page, "given")[1]
    unpack("compare", tmp_path / "other")
    with opened(browser, write_page(Run(tmp_path / "other/finished"))) as page:
        page.click("td[data-name=with] a.mark >> nth=0")
        assert "The run has no copy of this file" in sides_of(page, "given")[1]


def test_it_shows_a_committed_file_that_no_edit_touched(browser, tmp_path):
    arms = {"without": {"edits": [{"remove": "@instructions"}]}, "with": {}}
    report = experiments.run(experiments.make_experiment(tmp_path, arms=arms))
    with opened(browser, Path(report["run"], "report.html")) as page:
        page.click("td[data-name=with] a.mark >> nth=0")
        assert experiments.RULE in sides_of(page, "given")[1]


def test_a_link_among_the_stored_texts_is_not_followed(tmp_path):
    run = make_run(tmp_path / "run", tasks=["a"])
    (tmp_path / "secret.md").write_text("A secret of the host.")
    (run.inputs / "homes/with").mkdir(parents=True)
    (run.inputs / "homes/with/CLAUDE.md").symlink_to(tmp_path / "secret.md")
    (run.inputs / "homes/with/NOTES.md").write_text("A note of the arm.")
    page = write_page(run).read_text()
    assert "A note of the arm." in page
    assert "A secret of the host." not in page
