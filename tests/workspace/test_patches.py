import pytest
from hypothesis import given
from hypothesis import strategies as st

from doclift.errors import InputError
from doclift.git import File
from doclift.git.trees import EXECUTABLE, REGULAR, SYMLINK, parents
from doclift.workspace.patches import apply_patch, changed_lines, make_patch

PATHS = st.lists(st.sampled_from(["a", "b c", "é", 'q"', "-x", "t\tab"]), min_size=1, max_size=3).map(
    "/".join
)
CONTENTS = st.binary(max_size=30) | st.text("ab \r\n", max_size=30).map(str.encode)
FILES = st.builds(File, CONTENTS, st.sampled_from([REGULAR, EXECUTABLE])) | st.just(File(b"../up", SYMLINK))
TREES = st.dictionaries(PATHS, FILES, max_size=5).map(
    lambda tree: {path: file for path, file in tree.items() if tree.keys().isdisjoint(parents(path))}
)


@given(TREES, TREES)
def test_a_patch_gives_back_the_changes_it_was_made_from(before, after):
    changes = {path: after.get(path) for path in before | after if before.get(path) != after.get(path)}
    assert apply_patch(before.get, make_patch(before.get, changes)) == changes


def test_a_rename_made_by_git_applies():
    patch = b"diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n"
    assert apply_patch({"old": File(b"x\n")}.get, patch) == {"old": None, "new": File(b"x\n")}


def test_patterns_see_changed_lines_and_not_their_context():
    patch = make_patch({"a.py": File(b"print(1)\nx = 1\n")}.get, {"a.py": File(b"print(1)\nx = 2\n")})
    assert b"print(1)" in patch
    assert "print" not in changed_lines(patch)
    assert "+++ b/a.py\n-x = 1\n+x = 2\n" in changed_lines(patch)


def test_a_patch_whose_last_blank_lines_were_trimmed_applies_and_a_cut_one_does_not():
    before, changes = {"a": File(b"old\n\n\n")}, {"a": File(b"new\n\n\n")}
    patch = make_patch(before.get, changes)
    assert apply_patch(before.get, patch.rstrip()) == changes
    with pytest.raises(InputError, match="does not apply"):
        apply_patch(before.get, patch.partition(b"+new")[0])
