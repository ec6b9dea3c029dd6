"""Reading commits. A merge counts as all that it brought to its first parent."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from doclift.authoring.roles import FileRole, Roles, role_by_name
from doclift.git import Changes, CommitTree, Repo

_FORMAT = "--format=%x00%x01%H %as %P%x00%B"
_MOST_MERGED = 8  # a merge of more commits is seldom one change
_LONGEST_NAME = 48  # characters, before the commit's id
_LINKING_WORD = re.compile("a|an|and|as|at|by|for|from|in|of|on|the|to|when|with")
_MERGE_LINE = re.compile(r"\AMerged? (?:pull request|PR|branch|remote-tracking|commit|tag|\S+ into)\b.*\n*")
_CONFLICTS = re.compile(r"^(?:# )?Conflicts:(?:\n#?[\t ]+\S.*)+", re.M)  # git's own note in a merge


@dataclass(frozen=True)
class Commit:
    id: str
    date: str
    parents: list[str]
    message: str
    lines: dict[str, int]  # added and deleted, by path
    role_of: Callable[[str], FileRole] = field(default=role_by_name, compare=False, repr=False)

    @property
    def text(self) -> str:
        """The message, less the line that says only what was merged."""
        return _MERGE_LINE.sub("", self.message) or self.message

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def task_name(self) -> str:
        words = re.findall(r"[^\W_]+", re.sub(r"\([^)]*\)", "", self.subject).lower())
        words = words[:6]
        while len("-".join(words)) > _LONGEST_NAME or (words and _LINKING_WORD.fullmatch(words[-1])):
            words.pop()
        return "-".join([*words, self.id[:7]])

    def files(self, role: FileRole) -> list[str]:
        return [path for path in self.lines if self.role_of(path) == role]

    @property
    def code_lines(self) -> int:
        return sum(self.lines[path] for path in self.files("code"))

    def changes(self, repo: Repo) -> Changes:
        tree = CommitTree(repo, self.id)
        return dict.fromkeys(self.lines) | dict(tree.read_many(p for p in self.lines if p in tree.paths))


def recent_commits(repo: Repo, most: int) -> Iterator[Commit]:
    """Walks the first parents of HEAD. A large merge is replaced by the commits that it brought."""
    # Today's use of a file is a good guess at its role, and far cheaper to find than each commit's.
    role_of = cache(Roles(CommitTree(repo, "HEAD")).of)
    for commit in _log(repo, role_of, "--first-parent", f"--max-count={most}", repo.commit("HEAD")):
        merged = _merged(repo, commit)
        if len(merged) > _MOST_MERGED:
            yield from merged
        else:
            yield _with_messages(commit, merged)


def one_commit(repo: Repo, revision: str) -> Commit:
    tree = CommitTree(repo, revision)
    [commit] = _log(repo, Roles(tree).of, "--max-count=1", tree.commit)
    return _with_messages(commit, _merged(repo, commit)[:_MOST_MERGED])


def is_shallow(repo: Repo) -> bool:
    return repo.text("rev-parse", "--is-shallow-repository") == "true"


def _merged(repo: Repo, commit: Commit) -> list[Commit]:
    if len(commit.parents) < 2:
        return []
    return _log(repo, commit.role_of, "--no-merges", "--max-count=100", f"{commit.parents[0]}..{commit.id}")


def _with_messages(merge: Commit, merged: list[Commit]) -> Commit:
    told = [commit.message for commit in reversed(merged) if commit.files("code")]
    return replace(merge, message="\n\n".join([merge.message, *told]))


def _log(repo: Repo, role_of: Callable[[str], FileRole], *selection: str) -> list[Commit]:
    flags = (
        "-z",
        "--numstat",
        "--no-renames",
        "--no-show-signature",
        "--ignore-submodules",
        "--encoding=UTF-8",
    )
    output = repo.run("log", _FORMAT, *flags, "--diff-merges=first-parent", *selection, "--")
    commits = []
    for record in output.split(b"\0\x01")[1:]:
        head, message, *rows = record.split(b"\0")
        id, date, *parents = head.decode().split()
        text = _CONFLICTS.sub("", message.decode(errors="replace").replace("\r", "")).strip()
        commits.append(Commit(id, date, parents, text, _line_counts(rows), role_of))
    return commits


def _line_counts(rows: list[bytes]) -> dict[str, int]:
    counts = {}
    for row in filter(bytes.strip, rows):
        added, deleted, path = row.decode(errors="surrogateescape").lstrip("\n").split("\t", 2)
        is_binary = added == "-"
        counts[path] = 0 if is_binary else int(added) + int(deleted)
    return counts
