"""The page of a comparison and of a scorecard."""

import pytest
from support.browser import PHONE, WIDE, fits, opened, printed, summary_of
from support.runs import make_run, mostly_helps, write_page

from doclift.analysis.analyse import analyse_run
from doclift.analysis.scorecard import analyse_scorecard
from doclift.records.deviation import Deviation
from doclift.report.html import trials
from doclift.report.html.comparison import comparison_trials
from doclift.report.html.terms import Terms
from doclift.report.tables import by_task, deviations, ratios, tables
from doclift.studies.compare.report import ComparisonReport, read_report

HOSTILE = '</script></pre><img src="x.png" onerror="alert(1)"><!--<script>\x1b[31m'
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    made = make_run(tmp_path_factory.mktemp("page") / "run", text=HOSTILE)
    write_page(made)
    return made


def scorecard_page(folder, rows, name="card.csv"):
    (folder / "card.csv").write_text("\n".join(rows))
    (folder / "card.html").write_text(ComparisonReport(analyse_scorecard(folder / "card.csv"), name).html())
    return folder / "card.html"


@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (PHONE, "dark")])
def test_it_starts_with_the_summary_and_draws_the_interval_to_scale(browser, run, viewport, scheme):
    report = read_report(run)
    summary = report.summary()
    with opened(browser, run.path / "report.html", viewport, scheme) as page:
        title, parts = summary_of(page)
        assert title == summary.title == "Does AGENTS.md help?"
        assert parts == {heading: text.replace("`", "") for heading, text in summary.parts.items()}
        assert page.locator(".found").bounding_box()["y"] < viewport["height"] / 2
        zero, bar = (
            page.locator(f".these .{part}").evaluate("e => e.getBBox().x") for part in ("zero", "bar")
        )
        width = page.locator("svg.these").bounding_box()["width"]
        low, _ = report.analysis.comparisons[0].lift.interval
        assert (bar - zero) / (width / 2) == pytest.approx(low, abs=0.01)
        titles = {table.title for table in tables(report.analysis)}
        titles -= {table.title for table in by_task(report.analysis)}
        assert {heading.strip() for heading in page.locator("h2").all_text_contents()} > titles
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red < 100) == (scheme == "dark")
        assert fits(page)


def test_a_term_is_explained_or_not_used(browser, run):
    with opened(browser, run.path / "report.html", PHONE) as page:
        assert page.locator(".terms >> text=three quarters of a word").is_visible()
        _, text = printed(page)
    assert text.count("three quarters of a word") == 1
    for term in ("saturated", "negative delta", "margin", "unavailable", "interval", " lift", "control"):
        assert term not in text.lower()


def test_a_name_of_the_users_is_not_taken_for_a_term():
    assert list(Terms().first_used_in('The patch breaks the rule "lint".')) == ["patch"]


def test_a_section_has_an_address_that_unfolds_it(browser, run):
    title = ratios(analyse_run(run)).title
    with opened(browser, run.path / "report.html") as page:
        section = page.locator("details.card", has_text=title)
        assert not section.locator("table").is_visible()
        address = section.locator(".anchor").get_attribute("href")
    with opened(browser, run.path / "report.html", address=address) as page:
        assert 0 < page.get_by_role("region", name=title).bounding_box()["y"] < WIDE["height"]


def test_tasks_that_show_no_difference_are_folded_away(browser, tmp_path):
    rows = [
        f"{task},{arm},1,{int(task != 'a' or arm == 'with')}" for task in "abcde" for arm in ("none", "with")
    ]
    with opened(browser, scorecard_page(tmp_path, ["task,arm,repeat,passed", *rows])) as page:
        assert page.locator(".grid tbody th:visible").all_inner_texts() == ["a"]
        page.click("text=4 more tasks")
        assert page.locator(".grid tbody th:visible").all_inner_texts() == list("abcde")


def test_a_printed_scorecard_has_every_column_and_row(browser, tmp_path):
    arms = ["none", *(f"a-condition-with-a-long-name-{number}" for number in range(6))]
    rows = [f"task{task:02},{arm},1,{task % 2},0.5,60" for task in range(60) for arm in arms]
    with opened(
        browser, scorecard_page(tmp_path, ["task,arm,repeat,passed,cost_usd,seconds", *rows])
    ) as page:
        sheets, text = printed(page)
        assert page.locator("a.mark:visible").count() == len(rows)
    assert sheets > 2
    assert [text.count(f"task{task:02}") for task in range(60)] == [1] * 60


def test_a_run_in_which_no_time_passed_has_no_ratio_of_times(browser, tmp_path):
    seconds = {"none": 0.0019, "with": 0.0015}
    rows = [f"{task},{arm},{n},1,{seconds[arm]}" for task in "abcdef" for arm in seconds for n in (1, 2, 3)]
    with opened(browser, scorecard_page(tmp_path, ["task,arm,repeat,passed,seconds", *rows])) as page:
        _, text = printed(page)
    assert "18 of 18" in text
    for words in ("0.79", "21%", "Time of a trial", "0.0"):
        assert words not in text


def test_an_unfinished_and_corrected_run_claims_nothing(browser, tmp_path):
    run = make_run(tmp_path / "run", lambda t: {"a": "blocked", "bb": "pending"}.get(t.task, "pass"))
    run.add_deviation(Deviation(kind="regrade", summary="graded again", reason=HOSTILE, diff=f"+{HOSTILE}"))
    with opened(browser, write_page(run), PHONE) as page:
        assert "withheld" in page.get_attribute("#summary", "class")
        assert [page.locator(part).count() for part in (".bounds .bar", ".forest circle", "img")] == [1, 0, 0]
        assert SHOWN in page.get_by_role("region", name=deviations(analyse_run(run)).title).inner_text()
        page.locator("a.pending").first.click()
        page.wait_for_selector("dialog[open]")
        assert page.locator("dialog .badge").all_inner_texts() == ["not run yet", "not run yet"]
        assert "too large" not in page.locator("dialog").inner_text()
        assert fits(page)


def test_names_from_a_scorecard_stay_text(browser, tmp_path):
    name = HOSTILE.replace('"', '""') + "%#é" + "x" * 200
    rows = ["task,arm,repeat,passed", f'"{name}","{name}",1,1', f'"{name}",none,1,0']
    with opened(browser, scorecard_page(tmp_path, rows, HOSTILE), PHONE) as page:
        assert fits(page)
        assert SHOWN in page.title()
        page.locator("a.fail").click()
        page.wait_for_selector("dialog[open]")
        assert SHOWN in page.locator("dialog h2").inner_text()
        assert page.locator("img").count() == 0


def test_a_large_run_keeps_the_texts_of_pairs_that_differ(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "MOST_IN_FULL", 6)
    run = make_run(
        tmp_path / "run", lambda trial: mostly_helps(trial) if trial.task == "ccc" else "pass", repeats=4
    )
    blocks = trials.trial_data(comparison_trials(analyse_run(run)))["blocks"]
    kept = [trial for block in blocks for trial in block if trial[-1]]
    assert sorted((trial[0], trial[4]) for trial in kept) == [("ccc", "fail")] * 3 + [("ccc", "pass")] * 3


def test_a_damaged_transcript_does_not_cost_the_report(tmp_path):
    run = make_run(tmp_path / "run")
    next(run.path.rglob("transcript.json.gz")).write_bytes(b"torn")
    assert "The transcript cannot be shown" in write_page(run).read_text()
