import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.experiments import ARMS, make_experiment
from support.repos import Link, commit, git, write

from doclift.git import File
from doclift.runner.prepared import prepare
from doclift.spec.edit import Edit
from doclift.spec.load import load_experiment
from doclift.workspace.base import Base
from doclift.workspace.edits import Editor, Materials
from doclift.workspace.objects import TreeEntry
from doclift.workspace.placebo import placebo
from doclift.workspace.snapshot import Snapshot

AGENTS = "# Style\n\n- Use tabs.\n- Name things well,\n  always.\n\n# Tests\n\nRun pytest.\n"
FILES = {
    "AGENTS.md": AGENTS,
    "README.md": "See [the guide](docs/guide.md) and [us](https://example.com/docs/guide.md).\n",
    "docs/guide.md": "A guide.\n",
    "app.py": "x = 1\n",
}


def changes(path):
    with prepare(experiment := load_experiment(path)) as prepared:
        snapshot = prepared.snapshot(experiment.tasks["a"], "with")
        return {name: file and file.data.decode() for name, file in snapshot.changes.items()}


def experiment_with(root, *edits, files=FILES, **keys):
    task = {"a": {"lesson": "Mind the gap."}}
    return make_experiment(
        root, files=files, tasks=task, arms=ARMS | {"with": {"edits": list(edits)}}, **keys
    )


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"remove": "@instructions"}, {"AGENTS.md": None}),
        ({"remove": "@docs"}, {"README.md": None, "docs/guide.md": None}),
        ({"remove": ["@docs", "!README.md"]}, {"docs/guide.md": None}),
        ({"remove": "docs/"}, {"docs/guide.md": None}),
        ({"cut": "Style", "from": "AGENTS.md"}, {"AGENTS.md": "# Tests\n\nRun pytest.\n"}),
        (
            {"cut_rule": "well, always", "from": "@instructions"},
            {"AGENTS.md": AGENTS.replace("- Name things well,\n  always.\n", "")},
        ),
        ({"cut_lines": "tabs", "from": "*.md"}, {"AGENTS.md": AGENTS.replace("- Use tabs.\n", "")}),
        (
            {"unlink": "docs/**"},
            {"README.md": "See the guide and [us](https://example.com/docs/guide.md).\n"},
        ),
        ({"write": "new/note.md", "text": "{lesson}"}, {"new/note.md": "Mind the gap."}),
        ({"append": "AGENTS.md", "text": "{lesson}"}, {"AGENTS.md": AGENTS + "Mind the gap.\n"}),
        ({"copy": "AGENTS.md", "as": "GEMINI.md"}, {"GEMINI.md": AGENTS}),
    ],
)
def test_each_edit(tmp_path, edit, expected):
    assert changes(experiment_with(tmp_path, edit)) == expected


def test_edits_from_files_on_the_host(tmp_path):
    path = experiment_with(tmp_path, {"write": "NOTE.md", "file": "note.md"}, {"patch": "x.patch"})
    patch = "--- a/app.py\r\n+++ b/app.py\r\n@@ -1 +1 @@\r\n-x = 1\r\n+x = 2\r\n"
    write(path.parent, {"note.md": b"\xef\xbb\xbfA note.\r\n", "x.patch": patch})
    assert changes(path) == {"NOTE.md": "A note.\n", "app.py": "x = 2\n"}


def test_a_placebo_has_the_same_length_and_none_of_the_words(tmp_path):
    neutral = changes(experiment_with(tmp_path, {"placebo": "@instructions"}))["AGENTS.md"]
    assert len(neutral) == len(AGENTS)
    assert not {"tabs", "pytest", "Style"} & set(neutral.replace(".", " ").split())


@pytest.mark.parametrize("pointer", ["@AGENTS.md\n", Link("AGENTS.md")])
def test_the_real_text_behind_an_import_or_a_link_is_the_treatment(tmp_path, pointer):
    files = FILES | {"CLAUDE.md": pointer}
    cut = changes(experiment_with(tmp_path / "cut", {"cut": "Style", "from": "CLAUDE.md"}, files=files))
    assert cut == {"AGENTS.md": "# Tests\n\nRun pytest.\n"}
    assert list(changes(experiment_with(tmp_path / "placebo", {"placebo": "CLAUDE.md"}, files=files))) == [
        "AGENTS.md"
    ]
    for name in ("AGENTS.md", "@instructions"):
        removed = changes(experiment_with(tmp_path / name, {"remove": name}, files=files))
        assert removed == {"AGENTS.md": None, "CLAUDE.md": None}


def test_a_removed_file_leaves_no_dangling_import(tmp_path):
    files = FILES | {"CLAUDE.md": "Be brief.\n\n@docs/guide.md\n"}
    edited = changes(experiment_with(tmp_path, {"remove": "docs/"}, files=files))
    assert edited["CLAUDE.md"].strip() == "Be brief."


def test_instructions_come_from_the_work_tree_even_if_ignored_or_uncommitted(tmp_path):
    path = experiment_with(
        tmp_path, {"instructions": "worktree"}, files=FILES | {".gitignore": "CLAUDE.local.md\n.claude/\n"}
    )
    added = {
        "AGENTS.md": "New.\n",
        "CLAUDE.local.md": "Mine.\n",
        ".claude/rules/a.md": "A rule.\n",
        "lib/AGENTS.md": "Nested.\n",
    }
    write(tmp_path, added | {"app.py": "x = 9\n", ".doclift/tasks/a/hidden/AGENTS.md": "Hidden.\n"})
    assert changes(path) == added


def test_instructions_come_from_a_revision(tmp_path):
    path = experiment_with(tmp_path, {"instructions": "old"})
    git(tmp_path, "tag", "old")
    commit(tmp_path, {"AGENTS.md": None, "CLAUDE.md": "Newer.\n", "app.py": "x = 3\n"})
    assert changes(path) == {"AGENTS.md": AGENTS, "CLAUDE.md": None}


def test_only_an_explicit_glob_reaches_what_setup_installed(tmp_path):
    setup = "mkdir -p deps/lib && echo read > deps/lib/README.md && echo code > deps/lib/a.py"
    assert "deps/lib/README.md" not in changes(
        experiment_with(tmp_path / "set", {"remove": "@docs"}, setup=setup)
    )
    assert changes(experiment_with(tmp_path / "glob", {"remove": "deps/**/*.md"}, setup=setup)) == {
        "deps/lib/README.md": None
    }


def edited(files, *edits):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "files"), files)
        tracked = {path: TreeEntry.of(File(data)) for path, data in files.items()}
        editor = Editor(
            Snapshot(Base(Path(folder), None, tracked, [], None, None, None), {}), Materials({}, None, None)
        )
        for edit in edits:
            editor.apply(Edit.model_validate(edit))
        return editor.snapshot().changes


LINES = st.lists(st.text("ab #-*é", max_size=8), max_size=8)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_cutting_what_was_appended_gives_the_same_bytes_back(lines, newline, encoding):
    files = {"AGENTS.md": "".join(line + newline for line in lines).encode(encoding)}
    added = {"append": "AGENTS.md", "text": "ADDED"}
    assert list(edited(files, added)) == ["AGENTS.md"]
    assert edited(files, added, {"cut_lines": "^ADDED$", "from": "AGENTS.md"}) == {}


def test_a_cut_in_a_windows_1252_file_changes_no_other_line():
    files = {"AGENTS.md": "- Prices are in €.\n- Be brief.\n".encode("cp1252")}
    changed = edited(files, {"cut_lines": "brief", "from": "AGENTS.md"})
    assert changed["AGENTS.md"].data == "- Prices are in €.\n".encode("cp1252")


@given(st.text(max_size=400))
def test_a_placebo_keeps_any_length(text):
    assert len(placebo(text)) == len(text)
