"""Which files an edit means by its globs and by sets such as `@instructions`."""

import re

from doclift.errors import InputError
from doclift.git import EditedTree, resolve
from doclift.git.globs import matcher
from doclift.instructions import docs_files, imports_of, instruction_files
from doclift.spec.table import as_list

SETS = {"@instructions": instruction_files, "@docs": docs_files}
HOOKS = "@hooks"  # parts of files, so only `remove` takes it


def matching_files(tree: EditedTree, globs: list[str]) -> list[str]:
    """The files that an edit's globs and sets name."""
    if HOOKS in globs:
        raise InputError(f"{HOOKS} goes only with `remove`", "Name the files here.")
    if unknown := [glob for glob in globs if re.fullmatch(r"@\w+", glob) and glob not in SETS]:
        raise InputError(
            f"there is no set {unknown[0]}", "Use @instructions, @docs or @hooks, or /@name for a folder."
        )
    members: set[str] = set()
    for name in SETS.keys() & globs:
        members.update(SETS[name](tree))
    explicit = matcher(glob for glob in globs if glob not in SETS)
    for path in tree.paths if explicit else ():
        verdict = explicit.check_file(path).include
        if verdict:
            members.add(path)
        elif verdict is not None:
            members.discard(path)
    return sorted(members)


def text_files(tree: EditedTree, globs: str | list[str] | None) -> list[str]:
    """The files that hold the text of the matches: behind links, and in the instructions they import."""
    matches = matching_files(tree, as_list(globs or []))
    instructions = set(instruction_files(tree))
    real = {resolve(tree, path) for path in matches}
    for path in instructions.intersection(matches):
        real.update(instructions.intersection(imports_of(tree, path)))
    return sorted(path for path in real if path and path in tree.paths)
