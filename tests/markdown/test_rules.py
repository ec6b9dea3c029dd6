import pytest
from hypothesis import given
from hypothesis import strategies as st

from doclift.markdown import Document, cut_section, drop_rules, find_rules, split_rules, split_sections
from doclift.markdown.document import parsed_code_blocks

TEXT = """---
paths: src/**
---
Be brief.

# Guide

Never:
1. push to main
2. skip tests,
   even slow ones
   - and this belongs to it

## Build

<!-- a note -->
<important>
Run this:

```sh
# not a heading
- not an item
```
</important>

| a | b |
|---|---|
| 1 | 2 |

---

# Style
- Use tabs.
"""


def test_rules_are_items_paragraphs_with_their_code_and_tables():
    assert [(rule.lines, rule.heading) for rule in split_rules(TEXT)] == [
        ((4, 4), ""),
        ((9, 9), "Guide"),
        ((10, 12), "Guide"),
        ((18, 23), "Build"),
        ((26, 28), "Build"),
        ((33, 33), "Style"),
    ]


def test_sections_do_not_overlap_and_a_parent_keeps_its_heading():
    sections = split_sections(TEXT)
    assert [section.lines for section in sections] == [(4, 4), (6, 12), (14, 28), (32, 33)]
    assert "# Guide\n\n## Build\n" in drop_rules(TEXT, [sections[1]])


def test_a_lead_in_and_a_heading_go_with_their_last_rule():
    rules = split_rules(TEXT)
    assert "Never:\n\n2. skip tests" in drop_rules(TEXT, rules[1:2])
    assert "Never" not in drop_rules(TEXT, rules[1:3])
    assert drop_rules(TEXT, rules[5:]).endswith("| 1 | 2 |\n\n---\n")


def test_find_rules_ignores_spacing():
    assert [rule.lines for rule in find_rules(TEXT, "tests,  even slow")] == [(10, 12)]
    assert len(find_rules(TEXT, "Never:")) == 2
    assert find_rules(TEXT, "absent") == find_rules(TEXT, " ") == []


@pytest.mark.parametrize("heading", ["Guide", "# Guide", " guide "])
def test_cut_section_takes_the_subsections_too(heading):
    assert cut_section(TEXT, heading) == "---\npaths: src/**\n---\nBe brief.\n\n# Style\n- Use tabs.\n"


def test_cut_section_leaves_a_text_without_that_heading():
    assert cut_section(TEXT, "not a heading") == TEXT


BLOCKS = [
    *("# H@", "## H@", "H@\n===", "Text @.", "Text @\nwrapped.", "List @:", "> quote @", "---", "<!-- @ -->"),
    *("- a@", "* b@\n  - nested", "1. c@", "2. d@", "- e@\n\n  ```\n  code @\n  ```", "| @ |\n|---|\n| x |"),
    *("```\n# @\n\n- x\n```", "~~~~sh\n```\n@\n~~~~", "Text @\n\n    indented @", "> ```\n> @\n> ```"),
]


@st.composite
def texts(draw):
    pieces = draw(st.lists(st.tuples(st.sampled_from(BLOCKS), st.sampled_from(["\n", "\n\n"])), max_size=14))
    return "".join(block.replace("@", str(number)) + gap for number, (block, gap) in enumerate(pieces))


@given(texts(), st.randoms())
def test_whatever_is_dropped_the_other_rules_stay_as_they_were(text, random):
    rules = split_rules(text)
    dropped = [rule for rule in rules if random.random() < 0.5]
    kept = [rule for rule in rules if rule not in dropped]
    after = drop_rules(text, dropped)

    def lines(rules):
        return [(line, rule.heading) for rule in rules for line in rule.text.split("\n") if line]

    def code(text):
        return ["\n".join(text.split("\n")[first - 1 : last]) for first, last, _ in parsed_code_blocks(text)]

    assert lines(split_rules(after)) == lines(kept)
    assert code(after) == [block for block in code(text) if any(block in rule.text for rule in kept)]
    assert drop_rules(text, []) == text


@given(texts(), st.sampled_from(["", " ```\nopen\n\nstill code\n", "```\nnever closed"]), texts())
def test_the_quick_search_for_code_agrees_with_the_parser(before, middle, after):
    text = before + middle + after
    assert Document(text).code_blocks == parsed_code_blocks(text)
