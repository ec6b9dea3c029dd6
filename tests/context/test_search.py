import shutil

import numpy as np
import pytest
from support.context_records import LOGS, MONEY, QUEUE, RECORDS, nygard
from support.repos import Link, commit, git, make_repo, memory_tree, write

from doclift.context import open_index
from doclift.context.encoder import Encoder
from doclift.context.folder import Folder
from doclift.context.vectors import shared_encoder
from doclift.errors import InputError
from doclift.files import cache_folder
from doclift.git import CommitTree, Repo

FONTS = {"notes/adr/0009-fonts.md": nygard("Fonts", "Headings are set in Helvetica.")}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCLIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        return open_index(memory_tree(RECORDS))


def found(index, *query):
    return [result["path"] for result in index.search(*query)]


def test_the_model_puts_a_translation_closer_than_another_subject():
    texts = ("store money as integer cents", "金額は整数で保存する", "how to bake sourdough bread")
    english, japanese, bread = (shared_encoder().encode(text, 64) for text in texts)
    # The unquantised weights, in plain numpy, give 0.845 and 0.459.
    assert np.allclose([english @ japanese, english @ bread], [0.845, 0.459], atol=0.02)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        (["currency representation"], MONEY),
        (["personal data in logs"], LOGS),
        (["電話番号"], LOGS),
        (["ImageMagick"], "docs/findings.md"),
        (["carry out ADR-0003"], QUEUE),
        (["tidy up", ["billing/ledger.py"]], MONEY),
        (["tidy up", ["/shop/repo/worker/poll.py"]], QUEUE),
        (["", [".\\worker\\poll.py"]], QUEUE),
    ],
)
def test_found_by_meaning_words_or_paths(index, query, path):
    assert found(index, *query)[0] == path


@pytest.mark.parametrize(
    "task", ["how do I bake sourdough bread", "おいしいカレーの作り方", "tidy up", " ", "\ud800"]
)
def test_nothing_when_nothing_is_relevant(index, task):
    assert index.search(task) == []


def test_a_match_on_background_still_states_the_decision_and_status(index):
    assert index.search("services poll each other for changes")[0] == {
        "path": QUEUE,
        "title": "Send events through Kafka",
        "status": "rejected",
        "passage": "## Decision Outcome\nChosen option: keep polling, because nobody here can operate"
        " a message broker.\n\n## Context and Problem Statement\nServices poll each other for changes.",
    }


def test_a_passage_deep_in_a_design_is_returned():
    parts = "".join(f"## Part {number}\n\nThe importer reads column {number}.\n\n" for number in range(30))
    design = f"# Importer\n\n{parts}## Log\n\nSpreadsheets from Brazil use a decimal comma.\n"
    results = open_index(memory_tree(RECORDS | {"DESIGN.md": design})).search("Brazilian number format")
    assert "## Log\nSpreadsheets from Brazil use a decimal comma." in [
        found["passage"] for found in results[:2]
    ]


def test_at_most_ten_with_what_recent_commits_cite_first(tmp_path):
    root = make_repo(
        tmp_path, {f"adr/{number:04}-cache.md": nygard("Cache", "Cache pages.") for number in range(1, 13)}
    )
    before = git(root, "rev-parse", "HEAD")
    commit(root, {}, "Go on with ADR 4")
    paths = found(Folder(root).index(), "cache pages")
    assert (len(paths), paths[:2]) == (10, ["adr/0004-cache.md", "adr/0012-cache.md"])
    assert found(open_index(CommitTree(Repo(root), before)), "cache pages")[0] == "adr/0012-cache.md"


def test_older_much_better_matches_are_not_buried_by_newer_records(tmp_path):
    older = {
        "adr/0001-retries.md": nygard("Retry failed webhooks", "Retry a failed webhook with backoff."),
        "adr/0002-backoff.md": nygard("Backoff for failed webhooks", "Retry webhooks with double backoff."),
        "adr/0003-limit.md": nygard("Retry limit for failed webhooks", "Retry five times, with backoff."),
    }
    newer = {
        f"adr/{number:04}-{topic}.md": nygard(f"Webhook {topic}", f"Each webhook delivery has {topic}.")
        for number, topic in enumerate(["signatures", "versions", "headers", "owners", "timeouts"], start=4)
    }
    root = make_repo(tmp_path, older | newer)
    for number in [6, 7, 8] * 3:
        commit(root, {}, f"Go on with ADR {number}")
    paths = found(Folder(root).index(), "retry failed webhooks with backoff")
    assert paths[:2] == ["adr/0001-retries.md", "adr/0002-backoff.md"]
    assert paths.index("adr/0003-limit.md") < paths.index("adr/0007-owners.md")


@pytest.mark.parametrize("with_git", [False, True])
def test_edits_are_followed(project, with_git):
    if with_git:
        git(project, "init", "-q")
    (project / "notes/adr").mkdir(parents=True)
    folder = Folder(project)
    assert found(folder.index(), "Helvetica") == []
    write(project, FONTS)
    assert found(folder.index(), "Helvetica") == list(FONTS)
    (project / MONEY).write_text(RECORDS[MONEY].replace("Accepted", "Rejected"))
    assert folder.index().search("money")[0]["status"] == "rejected"
    unchanged = folder.index()
    write(project, {"new.py": "# ADR 9"})
    assert folder.index() is unchanged
    assert found(folder.index(), "tidy up", ["new.py"]) == list(FONTS)
    shutil.rmtree(project / "notes")
    assert found(folder.index(), "Helvetica") == []


def test_a_plain_folder_that_an_outer_repository_ignores(tmp_path):
    make_repo(tmp_path, {".gitignore": "runs/"})
    assert found(Folder(write(tmp_path / "runs/task", FONTS)).index(), "Helvetica") == list(FONTS)


def test_no_link_is_followed(tmp_path):
    outside = write(tmp_path / "outside", {"adr/0009-fonts.md": nygard("Private", "Helvetica.")})
    root = make_repo(tmp_path / "project", FONTS)
    shutil.rmtree(root / "notes")
    write(root, {"notes": Link(outside), "adr/1.md": Link(outside / "adr/0009-fonts.md")})
    assert Folder(root).index().sources == {}


@pytest.mark.parametrize(
    "path", [".env", "README.md", "docs/adr/../../.env", "../project/.env", "/etc/hosts"]
)
def test_only_records_can_be_read(index, path):
    assert index.read(f"./{MONEY}") == RECORDS[MONEY]
    with pytest.raises(InputError, match="is not a record"):
        index.read(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(index, encoding):
    saved = {path: text.replace("\n", "\r\n").encode(encoding) for path, text in RECORDS.items()}
    assert open_index(memory_tree(saved)).documents == index.documents


def test_only_new_or_damaged_embeddings_are_made(monkeypatch):
    expected = open_index(memory_tree(RECORDS)).search("money")
    made, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, text, most: made.append(text) or encode(self, text, most)
    )
    open_index(memory_tree(RECORDS | {MONEY: RECORDS[MONEY].replace("bank", "auditor")}))
    assert len(made) == 1 and "auditor" in made[0]
    for number, file in enumerate(cache_folder().glob("context/*/*/*")):
        file.write_bytes([b"", b"torn!", bytes(file.stat().st_size)][number % 3])
    assert open_index(memory_tree(RECORDS)).search("money") == expected


def test_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCLIFT_CACHE", str(write(tmp_path, {"file": ""}) / "file"))
    assert found(open_index(memory_tree(FONTS)), "Helvetica") == list(FONTS)
