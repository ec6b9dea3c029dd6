import json

import pytest

from doclift.instructions.delivery import Delivery, DeliveryIndex
from doclift.instructions.leaks import RemovedText
from doclift.records.transcript import Exchange, Part, Transcript

GUIDE = """# Guide

- Run `make check` before every commit, even for a one-line change.
- Use tabs.
1. Paths such as C:\\new\\table and "quoted", "words" stay <b>as</b> they are, café included.

Migrations are written by hand and reviewed by the database team:

```sql
SELECT 1 FROM migrations;
```
"""
RULES = [3, 4, 5, 7]
NOTICE = "This page is part of the handbook and is licensed under the usual terms.\n"


def conversation(start="", *calls, said=""):
    """A first request, and then a tool call and its result for each of `calls`."""
    parts = [Part(role="system", text=start), Part(role="assistant", text=said)]
    exchanges = [Exchange(sent=[0], received=[1])]
    for number, (arguments, result) in enumerate(calls):
        parts.append(
            Part(role="assistant", kind="tool_call", text=json.dumps(arguments), call_id=str(number))
        )
        parts.append(Part(role="tool", kind="tool_result", text=result, call_id=str(number)))
        exchanges += [Exchange(received=[len(parts) - 2]), Exchange(sent=[len(parts) - 1])]
    return Transcript(parts=parts, exchanges=exchanges)


def delivered(files, transcript, **settings):
    found = DeliveryIndex(files).delivered(transcript, **settings)
    return {one.path: (one.when, one.whole, one.rules) for one in found}


def numbered(form):
    return "\n".join(form.format(number, line) for number, line in enumerate(GUIDE.splitlines(), 1))


@pytest.mark.parametrize(
    "shown",
    [
        GUIDE,
        GUIDE.replace("\n", "\r\n"),
        f"<file>{GUIDE.strip()}</file>",
        *map(
            numbered, ["{:6}\t{}", "{}→{}", "{:05}| {}", "{}: {}", "L{}: {}", "docs/guide.md:{}:{}", "+{1}"]
        ),
        numbered("\x1b[32m{}\x1b[0m:{}"),
        json.dumps({"output": GUIDE, "exit_code": 0}),
        json.dumps({"output": json.dumps({"text": numbered("{}\t{}").replace("\n", "\r\n")})}),
    ],
)
def test_a_file_is_whole_however_a_tool_presents_it(shown):
    assert delivered({"docs/guide.md": GUIDE}, conversation("", ("show", shown))) == {
        "docs/guide.md": ("later", True, RULES)
    }


def test_only_the_first_request_of_the_main_thread_is_the_start():
    parts = [Part(role="system", text=GUIDE), Part(role="system", text=NOTICE)]
    transcript = Transcript(parts=parts, exchanges=[Exchange(thread=1, sent=[1]), Exchange(sent=[0])])
    found = DeliveryIndex({"a.md": GUIDE, "b.md": NOTICE, "unread.md": "Nobody reads this."}).delivered(
        transcript
    )
    assert [(one.path, one.when) for one in found] == [("a.md", "start"), ("b.md", "later")]
    assert Delivery.model_validate_json(found[0].model_dump_json()) == found[0]


def test_stripped_comments_and_expanded_imports_leave_a_file_whole():
    text = "---\ntitle: A long title for a short file\n---\n"
    text += "<!-- A note\nfor people -->\nSee @a.md for more.\n\nBe brief.\n"
    shown = f"See <!-- Imported from: a.md -->\n{NOTICE}<!-- End of import --> for more.\n\nBe brief.\n"
    assert delivered({"GEMINI.md": text, "a.md": NOTICE}, conversation(shown)) == {
        "GEMINI.md": ("start", True, [6, 8]),
        "a.md": ("start", True, [1]),
    }


def test_rules_from_a_cut_onwards_are_undelivered():
    cut = GUIDE[: GUIDE.index("base team")]
    assert delivered({"AGENTS.md": GUIDE}, conversation(cut)) == {"AGENTS.md": ("start", False, [3, 4, 5])}


def test_a_cut_shows_among_repeated_lines_and_inside_one_long_line():
    repeated, long = f"- {NOTICE}" * 5, " ".join(f"word{number}" for number in range(99))
    transcript = conversation(f"# a.md\n{repeated[: len(repeated) // 2]}\n\n{long[:300]}")
    assert delivered({"a.md": repeated, "b.md": long}, transcript) == {
        "a.md": ("start", False, [1, 2]),
        "b.md": ("start", False, []),
    }


def test_pages_read_one_by_one_add_up():
    head, tail = GUIDE.split("Migrations")
    transcript = conversation("", ("head", head), ("tail", "Migrations" + tail))
    assert delivered({"a.md": GUIDE}, transcript) == {"a.md": ("later", True, RULES)}


def test_grep_delivers_the_lines_it_shows_from_the_file_it_names():
    files = {"docs/a.md": GUIDE, "docs/b.md": "# B\n\n- Use tabs.\n"}
    transcript = conversation("", ("grep -rn tabs", "./docs/a.md:4:- Use tabs."))
    assert delivered(files, transcript) == {"docs/a.md": ("later", False, [4])}


def test_shared_lines_and_code_samples_deliver_no_other_file():
    files = {"a.md": GUIDE + NOTICE, "b.md": "Releases are cut on Fridays.\n\n" + NOTICE, "c.md": NOTICE}
    assert list(delivered(files, conversation("", ("cat a.md", files["a.md"])))) == ["a.md"]
    source = f"-- {NOTICE}SELECT 1 FROM migrations;"
    assert not delivered(
        {"a.md": files["a.md"], "b.md": files["b.md"]}, conversation("", ("cat x.sql", source))
    )


def test_a_sentence_that_a_source_file_repeats_is_not_its_page():
    source = f"# {GUIDE.splitlines()[2]}\n" + "total = add(total, one)\n" * 40
    assert not delivered({"a.md": GUIDE}, conversation("", ("cat x.py", source)))


def test_of_two_copies_the_one_that_is_named_is_delivered():
    text = "# CLAUDE.md\n" + GUIDE
    files = {"AGENTS.md": text, "CLAUDE.md": text, "sub/AGENTS.md": text}
    assert list(delivered(files, conversation(f"Contents of /shop/AGENTS.md:\n\n{text}"))) == ["AGENTS.md"]
    assert list(delivered(files, conversation("", ({"path": "/shop/sub/AGENTS.md"}, text)))) == [
        "sub/AGENTS.md"
    ]


def test_very_short_files_need_a_line_of_their_own():
    files = {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n", "README.md": "# Tool\n", "empty.md": ""}
    assert not delivered(files, conversation("Editors that use tabs are fine.\n# Tool\n"))
    shown = "Contents of /shop/CLAUDE.md:\n\n@AGENTS.md\n\nContents of /shop/AGENTS.md:\n\nUse tabs.\n"
    assert list(delivered(files, conversation(shown))) == ["AGENTS.md", "CLAUDE.md"]


def test_japanese_text_is_recognised_escaped_and_cut():
    text = "- コミットの前に必ずテストを実行してください。\n- 生成されたファイルは編集しないでください。\n"
    transcript = conversation("", ("read", json.dumps({"output": text[:-8]})))
    assert delivered({"規約.md": text}, transcript) == {"規約.md": ("later", False, [1])}


def test_what_the_model_wrote_or_the_prompt_quoted_is_not_delivery():
    files = {"a.md": GUIDE}
    assert not delivered(files, conversation("", ("cat notes", GUIDE), said=GUIDE))
    assert delivered(files, conversation("", ("cat a.md", GUIDE), said=GUIDE))["a.md"][1]
    prompt = "Fix it. Run `make check` before every commit, even for a one-line change."
    assert not delivered(files, conversation(prompt), prompt=prompt)
    assert delivered(files, conversation(f"{GUIDE}\n{prompt}"), prompt=prompt)["a.md"] == (
        "start",
        True,
        RULES,
    )


def test_a_removed_rule_is_found_rewrapped_in_a_comment():
    source = (
        "import os\n\n# run make check before every commit,\n# even for a one-line change\nuse_tabs = True\n"
    )
    leaks = RemovedText({"AGENTS.md": GUIDE}).in_text(source)
    assert [(leak.path, leak.line, leak.found_at) for leak in leaks] == [("AGENTS.md", 3, 3)]


def test_a_leak_is_removed_text_that_the_arm_lacks_and_the_model_did_not_write():
    lines = GUIDE.splitlines()
    removed = RemovedText({"AGENTS.md": GUIDE}, kept=[lines[4]])
    transcript = conversation("", ("git show", GUIDE), said=lines[6])
    assert [leak.text for leak in removed.in_transcript(transcript)] == [lines[2]]
    assert not RemovedText({"AGENTS.md": GUIDE}, kept=[GUIDE])
