import re
from html import unescape

from hypothesis import example, given
from hypothesis import strategies as st
from support.cli import doclift
from support.runs import make_run
from support.words import GITHUB

from doclift.analysis.analyse import analyse_run
from doclift.analysis.scorecard import analyse_scorecard
from doclift.report import words
from doclift.report.safe_text import markdown_sentences, markdown_text
from doclift.report.text import markdown_report


def scorecard(tmp_path, tasks, arms):
    rows = [f"{task},{arm},1,{int(arm != 'none')}" for task in tasks for arm in ("none", *arms)]
    (tmp_path / "card.csv").write_text("\n".join(["task,arm,repeat,passed", *rows]))
    return analyse_scorecard(tmp_path / "card.csv")


@given(st.text("\\`*_[]()<>|~&#!@:/;-+=.1a \n"))
@example("![x](http://example.com/x.png) <img src=x> &amp; `a|b`")
def test_any_text_is_shown_as_it_is_in_a_cell(text):
    cell = re.search("<td>(.*)</td>", GITHUB.render(f"| a |\n|---|\n| {markdown_text(text)} |"))[1]
    assert "<" not in cell
    assert unescape(cell).replace("\u2060", "") == " ".join(text.split())


@given(st.text("\\`*_[]()<>|~&#!@:/;-+=.1a \n"))
@example("Run `doclift show`, not `` <img src=x> `a``b` \\`<b>`")
@example("`a` <img src=x> `<img src=x>`")
def test_any_text_is_shown_as_it_is_in_a_sentence_with_commands(text):
    shown = re.sub("</?code>", "`", GITHUB.renderInline(markdown_sentences(text)))
    assert "<" not in shown
    assert "".join(unescape(shown).replace("\u2060", "").split()) == "".join(text.split())


def test_nobody_is_mentioned_and_nothing_is_linked():
    shown = GITHUB.render(markdown_text("@team #12 GH-3 :smile: https://example.com www.example.com"))
    assert not re.search(r"@\w|#\d|GH-|:\w|://|www\.", shown)


def test_an_arm_cannot_open_a_tag_in_a_title(tmp_path):
    shown = GITHUB.render(markdown_report(scorecard(tmp_path, ["a"], ["</summary><img src=x>", "b"])))
    assert "<img" not in shown
    assert shown.count("<summary>") == shown.count("</summary>")


def test_a_comment_fits_however_many_tasks_and_arms_there_are(tmp_path):
    for tasks, arms, notice in ((1500, 1, "more rows"), (1, 150, "does not fit")):
        analysis = scorecard(
            tmp_path, [f"{'課題' * 20}{n}" for n in range(tasks)], [f"{n}" for n in range(arms)]
        )
        comment = markdown_report(analysis)
        assert len(comment.encode()) < 65_536
        assert notice in comment
        assert comment.count("<details>") == comment.count("</details>")
        assert markdown_text(words.headline(analysis.comparisons[0], analysis)) in comment


def test_every_format_says_the_same(tmp_path):
    run = make_run(tmp_path / "run")
    files = {kind: tmp_path / "out" / f"report.{kind}" for kind in ("html", "markdown", "csv")}
    done = doclift(
        "report", run.path, *(word for kind, path in files.items() for word in (f"--{kind}", path))
    )
    sentence = words.headline((analysis := analyse_run(run)).comparisons[0], analysis)
    assert sentence in done.stdout
    for page in (files["html"].read_text(), GITHUB.render(files["markdown"].read_text())):
        assert sentence in unescape(re.sub(r"<.*?>", "", page))
    # A scorecard has the same figures, but does not know the text's name.
    figures = re.search(r"Chance alone .*? is (\d+ to \d+ percentage points higher)", done.stdout)[1]
    assert figures in doclift("report", files["csv"]).stdout
