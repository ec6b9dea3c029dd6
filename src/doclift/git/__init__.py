"""Git plumbing, and one view of a set of files whatever holds them."""

from doclift.git.repo import GitError, Repo, git, open_repo
from doclift.git.trees import Changes, CommitTree, EditedTree, File, Tree, WorkTree, resolve

__all__ = [
    "Changes",
    "CommitTree",
    "EditedTree",
    "File",
    "GitError",
    "Repo",
    "Tree",
    "WorkTree",
    "git",
    "open_repo",
    "resolve",
]
