"""Every study's report can be read by someone who did not run it."""

from support.words import assert_plain, unexplained_terms

from doclift.gateway.standin import Reply
from doclift.records.run import Run
from doclift.studies.kinds import read_report


def test_the_text_and_the_markdown_start_with_the_four_parts_in_plain_words(study):
    study.fault = lambda number: Reply.error(401) if number >= 2 else None
    study.run(status=3)
    paused = read_report(Run(*study.runs))
    assert_plain(paused)
    assert "the same command" in paused.summary().advice

    study.fault = lambda number: None
    study.run()
    finished = read_report(Run(*study.runs))
    assert_plain(finished)
    assert "the same command" not in finished.summary().advice
    assert str(study.root) not in finished.markdown(), "it is sent to others"


def test_a_term_counts_unless_it_is_explained_or_in_a_command():
    text = "A lift (p < 0.1) of 0.79x in this arm. Give `--retry-blocked`."
    assert unexplained_terms(text) == ["lift", "p <", "0.79x", "arm"]
    assert unexplained_terms("Two conditions, called arms.") == []
