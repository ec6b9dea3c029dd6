import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.context_records import LOGS, RECORDS, nygard
from support.repos import Link, memory_tree

from doclift.context.documents import PASSAGE_BYTES, read_documents
from doclift.context.references import References
from doclift.context.sources import read_sources
from doclift.context.words import terms

BODY = "\n## Decision\n\nUse tabs.\n"


def only(text, path="docs/adr/0001-tabs.md"):
    (document,) = read_documents(path, text)
    return document


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("# Tabs\n\n## Status\n\nAccepted\n", "accepted"),
        ("# Tabs\n\n## Status\n\nSuperseded by [ADR 7](0007-spaces.md)\n", "superseded by ADR 7"),
        (
            "# Tabs\n\n## Status\n\nAccepted\n\nSuperseded by [7. Spaces](0007.md)\n",
            "superseded by 7. Spaces",
        ),
        ("# Tabs\n\n## Status\n\nAccepted\n\nSupersedes [0. Anything](0000.md)\n", "accepted"),
        ("# Tabs\n\n## Status\n\n~~Accepted~~ Deprecated\n", "deprecated"),
        ("# Tabs\n\n## Status\n\nAccepted; the cache was rejected\n", "accepted"),
        ("# Tabs\n\n## Status\n\nAccepted, partly superseded by 9\n", "accepted (partly superseded by 9)"),
        ("# Tabs\n\n## Status: Rejected\n", "rejected"),
        ("# Tabs\n\n* Status: proposed\n* Date: 2020-01-01\n", "proposed"),
        ("# Tabs\n\n**Status:** Not accepted\n", "rejected"),
        ("# Tabs\n\n| Key | Value |\n|---|---|\n| Status | Withdrawn |\n", "rejected"),
        ('# Tabs\n\n<span class="adr-status">ACCEPTED</span>\n', "accepted"),
        ("---\nStatus: Parked\n---\n# Tabs\n", "parked"),
        ("---\nstatus: accepted\nsuperseded-by: [ADR-9]\n---\n# Tabs\n", "superseded by ADR-9"),
        ("---\nstatus: accepted\nsuperseded_by: null\n---\n# Tabs\n", "accepted"),
        ("---\nabout: style: tabs\nstatus: rejected\n---\n# Tabs\n", "rejected"),
        ('+++\ntitle = "Tabs"\nstatus = "draft"\n+++\n', "proposed"),
        ("# Tabs\n\n- **ステータス**: 決定済み\n", "accepted"),
        ("# Tabs\n\n## ステータス\n\n不採用\n", "rejected"),
        ("# Tabs\n\n状態：未承認\n", "proposed"),
        ("# Tabs\n\n<!--\nStatus: rejected\n-->\n", None),
        ("#\xa0Tabs\n\n##\u3000ステータス\n\n却下\n", "rejected"),
        ("# Tabs\n", None),
    ],
)
def test_status_in_each_style(head, status):
    document = only(head + BODY)
    assert (document.title, document.status, document.decision.text) == ("Tabs", status, "Use tabs.")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("rst", "####\nTabs\n####\n\nStatus\n******\n\nRejected\n\nDecision\n********\n\nUse tabs.\n"),
        ("adoc", "= Tabs\n\n== Status\n\nRejected\n\n== Decision\n\nUse tabs.\n"),
        ("md", "Tabs\n====\n\nStatus\n------\nRejected\n\nDecision\n--------\nUse tabs.\n"),
        ("md", "# Tabs\n\n# Status\n\nRejected\n\n# Decision\n\nUse tabs.\n"),
    ],
)
def test_other_markup(suffix, text):
    document = only(text, f"adr/1.{suffix}")
    assert (document.title, document.status, document.decision.text) == ("Tabs", "rejected", "Use tabs.")


def test_japanese_record():
    document = only(RECORDS[LOGS])
    assert [passage.heading for passage in document.passages] == ["背景", "決定"]
    assert document.decision.text.startswith("メールアドレス")


def test_a_heading_in_code_starts_no_passage():
    assert only("# Tabs\n\n```sh\n## Decision\nStatus: 200\n```\n").decision is None


def test_each_entry_of_a_log_has_its_own_status():
    log = "# Log\n\n## Tabs\n\nStatus: superseded\n\nUse tabs.\n\n"
    log += "## Spaces\n\nStatus: accepted\n\nUse spaces.\n"
    entries = read_documents("docs/design/style.md", log)
    assert [(entry.title, entry.status, entry.passages[0].text) for entry in entries] == [
        ("Log: Tabs", "superseded", "Use tabs."),
        ("Log: Spaces", "accepted", "Use spaces."),
    ]


def test_a_question_without_an_answer_is_left_out():
    text = "# Questions\n\n## Why tabs?\n\nThey are narrower.\n\n## Why Go?\n\nStatus: open\n\n## Why us?\n"
    assert [entry.title for entry in read_documents("QUESTIONS.md", text)] == ["Questions: Why tabs?"]


@pytest.mark.parametrize("text", ["word " * 2000, "決定する。" * 900, "x" * 5000, "- item\n" * 900])
def test_long_text_is_split_and_none_is_lost(text):
    passages = only(f"# Long\n\n{text}").passages
    assert all(len(passage.text.encode()) <= PASSAGE_BYTES for passage in passages)
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())


@given(
    st.lists(st.sampled_from(["---", "+++", "# ", "## Status", "Status: ", "a: [", "```", "\n", "決定", "*"]))
)
def test_any_text_can_be_read(pieces):
    for document in read_documents("decisions.md", "".join(pieces)):
        assert document.title and all(passage.text for passage in document.passages)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("---\nstatus: accepted\nsupersedes: [0001]\n---\n", "superseded by adr/0002-new.md"),
        ("# New\n\nStatus: accepted\n\nSupersedes [1](0001-old.md)\n", "superseded by adr/0002-new.md"),
        ("# New\n\nStatus: accepted\n\nSupersedes ADR 1 in part\n", "accepted"),
        ("---\nstatus: proposed\nsupersedes: ADR-1\n---\n", "accepted"),
    ],
)
def test_a_record_is_superseded_when_only_its_successor_says_so(claim, status):
    documents = [only(nygard("Old", "Tabs."), "adr/0001-old.md"), only(claim + BODY, "adr/0002-new.md")]
    assert References(documents).with_successors()[0].status == status


def test_which_files_are_records():
    records = ["DESIGN.md", "doc/ADRs/1.md", "docs/faq.md", "docs/設計/a.md", "rfcs/cache/README.md"]
    others = ["README.md", "adr/README.md", "adr/0000-template.md", "adr/a.py", "adr/AGENTS.md", "madrid.md"]
    vendored = ["node_modules/x/adr/1.md", ".claude/skills/design/SKILL.md"]
    files = dict.fromkeys(records + others + vendored, "Text.")
    tree = memory_tree(files | {"odd/place.md": nygard("A", "B"), "adr/2.md": Link("../README.md")})
    assert list(read_sources(tree)) == sorted([*records, "odd/place.md"])
    assert list(read_sources(tree, ["madrid.md", "!doc*/", "!rfcs/"])) == [
        "DESIGN.md",
        "madrid.md",
        "odd/place.md",
    ]


def test_terms_of_identifiers_and_japanese():
    assert terms("the parseHTTPHeaders") == ["parsehttphead", "pars", "http", "header"]
    assert terms("個人情報をＡＰＩで") == ["個人", "人情", "情報", "api"]
