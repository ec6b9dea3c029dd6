"""Real git repositories for tests."""

import subprocess
from pathlib import Path

from doclift.git import EditedTree, File
from doclift.git.trees import SYMLINK


class Link(str):
    """In a mapping of files: a symbolic link to this target."""


def git(root, *args):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout.strip()


def write(root, files):
    """Lay files in a folder. A value is text, bytes, a `Link`, or `None` to delete."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def commit(root, files, message="Change"):
    write(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")


def make_repo(root, files):
    Path(root).mkdir(parents=True, exist_ok=True)
    git(root, "init", "-q", "-b", "main")
    commit(root, files, "Start")
    return Path(root)


def memory_tree(files):
    def as_file(content):
        if isinstance(content, Link):
            return File(content.encode(), SYMLINK)
        return File(content.encode() if isinstance(content, str) else content)

    return EditedTree(None, {name: as_file(content) for name, content in files.items()})
