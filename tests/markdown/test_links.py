import pytest

from doclift.markdown import Document, unlink
from doclift.markdown.anchors import anchors_of


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ('See [the `a[0]` page](x.md#top "Title") and [y](y.md).', "See the `a[0]` page and [y](y.md)."),
        ("[a](<x y.md>) [b](x(1).md) ![c](x.png)", "a b c"),
        ("[![badge](y.svg)](x.md) [![badge](x.svg)](y.md)", "![badge](y.svg) [badge](y.md)"),
        ("[a][R], [r][], [r] and [ ]\n\n[r]: x.md 'T'\n[s]: y.md\n", "a, r, r and [ ]\n\n[s]: y.md\n"),
        ("<A class=k href='x.md'>a <b>b</b></A>", "a <b>b</b>"),
        ("- [wrapped\n  text](x.md)", "- wrapped\n  text"),
    ],
)
def test_unlink_keeps_the_words(text, plain):
    assert unlink(text, lambda destination: destination.startswith("x")) == plain


@pytest.mark.parametrize("text", ["`[a](x)`", "``a ` [a](x)``", "```\n[a](x)\n```", "    [a](x)", r"\[a](x)"])
def test_code_holds_no_links(text):
    assert unlink(text, lambda _: True) == text


def test_anchors_are_those_that_github_makes():
    text = "# Use `a_b` (now)\n## 🚀 Go\n## Go\nGo\n--\n"
    text += "## [_Docs_](x.md) &amp; 設定 ##\n```\n# Code\n```\n<a id='Top'>"
    assert anchors_of(Document(text)) == {"use-a_b-now", "-go", "go", "go-1", "docs--設定", "top"}
