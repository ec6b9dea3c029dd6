"""Matching paths in a repository, with gitignore syntax."""

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from doclift.errors import InputError


def is_glob(glob: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([glob])
    except (ValueError, re.error):
        return False
    return True


def ignore_spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """For a project's own files. Like git, this passes over a line that is not a valid pattern."""
    return GitIgnoreSpec.from_lines(filter(is_glob, lines))


def matcher(globs: Iterable[str]) -> GitIgnoreSpec:
    """For globs that a user gave to doclift, where an invalid one is refused."""
    patterns = [glob.removeprefix(".") if glob.startswith("./") else glob for glob in globs]
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error):
        invalid = next(pattern for pattern in patterns if not is_glob(pattern))
        raise InputError(f'"{invalid}" is not a valid pattern', "Write it as in a .gitignore file.") from None


def matching(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    return list(filter(matcher(globs).match_file, paths))
