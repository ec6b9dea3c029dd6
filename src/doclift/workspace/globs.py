"""Matching paths in the repository, with gitignore syntax."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from doclift.errors import InputError


def matcher(globs: Iterable[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(
            glob.removeprefix(".") if glob.startswith("./") else glob for glob in globs
        )
    except ValueError as error:
        raise InputError(str(error), "Write it as in a .gitignore file.") from None


def matching(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    return list(filter(matcher(globs).match_file, paths))
