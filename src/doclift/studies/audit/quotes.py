"""Verifying that a contradiction's quotes stand in the files, and that its code is code."""

import re
from collections.abc import Iterator

from doclift.files import decode
from doclift.git import Tree, resolve
from doclift.instructions.kinds import PROSE, is_readme, name_of
from doclift.sandbox.box import WORKSPACE
from doclift.studies.audit.result import Contradiction, Quote

_SHORTEST = 8  # characters of a quote that is not a whole line
_TEST_OR_TYPES = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|testdata)/|(?:^|/)test_[^/]*$|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
    r"|\.pyi$|\.d\.[cm]?ts$"
)
_TEXT_THAT_RUNS = re.compile(r"CMakeLists\.txt|(?:requirements|constraints).*\.txt")


class Unverified(Exception):
    pass


def is_prose(path: str) -> bool:
    return (path.lower().endswith(PROSE) or is_readme(path)) and not _TEXT_THAT_RUNS.fullmatch(name_of(path))


def is_evidence(path: str) -> bool:
    return not is_prose(path) and not _TEST_OR_TYPES.search(path)


def lines_of(tree: Tree, path: str) -> list[str]:
    return decode(tree.read(path).data).removesuffix("\n").split("\n")


def find_file(tree: Tree, written: str) -> str | None:
    """The file that an agent means by a path."""
    real = resolve(tree, written.removeprefix(WORKSPACE + "/"))
    return real if real in tree.paths else None


def verified(tree: Tree, claim: Contradiction) -> Contradiction:
    """With the quotes' true places, or with the `problem` that they have."""
    try:
        page = located(claim.page, lines_of(tree, claim.page.file), "")
        return claim.model_copy(update={"page": page, "code": _code(tree, claim.code)})
    except Unverified as problem:
        return claim.model_copy(update={"problem": str(problem)})


def _code(tree: Tree, cited: Quote) -> Quote:
    if not (path := find_file(tree, cited.file)):
        raise Unverified(f"there is no file {cited.file}")
    if not is_evidence(path):
        raise Unverified(f"{path} holds docs, tests or types, which are no evidence")
    lines = lines_of(tree, path)
    return located(cited.model_copy(update={"file": path}), lines, _comments_only(path, "\n".join(lines)))


def located(cited: Quote, lines: list[str], comments: str) -> Quote:
    """Models miscount lines and rewrap text, so white space is ignored and the nearest place is taken."""
    wanted = _dense(cited.text)
    if len(wanted) < _SHORTEST and not (re.search(r"\w", wanted) and wanted in map(_dense, lines)):
        raise Unverified(f"the quote from {cited.file} is too short to verify")
    places = list(_places(wanted, lines))
    if not places:
        raise Unverified(f"the quote is not in {cited.file}")
    in_code = [line for line, start in places if comments[start : start + len(wanted)] != wanted]
    if not in_code:
        raise Unverified(f"the quote from {cited.file} is a comment, which is no evidence")
    return cited.model_copy(update={"line": min(in_code, key=lambda line: abs(line - cited.line))})


def _dense(text: str) -> str:
    return "".join(text.split())


def _places(wanted: str, lines: list[str]) -> Iterator[tuple[int, int]]:
    """Each place's line, and its offset in the text without white space."""
    dense = [_dense(line) for line in lines]
    line_at = [number for number, line in enumerate(dense, 1) for _ in line]
    return (
        (line_at[found.start()], found.start()) for found in re.finditer(re.escape(wanted), "".join(dense))
    )


def _comments_only(path: str, text: str) -> str:
    """The text without white space, and with all but comments and docstrings blanked."""
    from pygments.lexers import get_lexer_for_filename
    from pygments.token import Comment, String
    from pygments.util import ClassNotFound

    try:
        tokens = get_lexer_for_filename(path, text).get_tokens(text)
    except ClassNotFound:
        return ""
    directives = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
    return "".join(
        _dense(value)
        if (kind in Comment and kind not in directives) or kind in String.Doc
        else " " * len(_dense(value))
        for kind, value in tokens
    )
