"""`@path` imports, as Claude Code and Gemini CLI expand them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from doclift.git import Tree
from doclift.instructions.kinds import MARKDOWN, folder_of, kind_of
from doclift.instructions.project import Project
from doclift.limits import IMPORT_DEPTH
from doclift.markdown import Document

_IMPORT = re.compile(r"(?<![^\s*_])@((?:[^\s\\\0]|\\ )+)")
_PUNCTUATION = ".,;:!?)]*_\"'。、"


class Import(NamedTuple):
    written: str  # all that follows the @
    line: int
    span: tuple[int, int]  # of the @ and the name
    commented: bool

    @property
    def name(self) -> str:
        """Without an anchor, or the punctuation of the sentence around it."""
        return self.written.rstrip(_PUNCTUATION).partition("#")[0].replace("\\ ", " ")

    def target(self, importer: str) -> str:
        return posixpath.normpath(posixpath.join(folder_of(importer), self.name))


def find_imports(document: Document) -> Iterator[Import]:
    """Whatever is written like an import. Most that name no file are handles, decorators or packages."""
    if "@" not in document.text:
        return
    for match in _IMPORT.finditer(document.without_code):
        start, end = match.start(), match.start(1) + len(match[1].rstrip(_PUNCTUATION))
        if end > start + 1:
            yield Import(match[1], document.line_at(start), (start, end), document.prose[start] != "@")


def imported(
    project: Project, path: str, agent: str | None = None, hops: int = IMPORT_DEPTH
) -> dict[str, str]:
    """Each file that a file brings in, in reading order, with its importer. With no agent, what any would."""
    found: dict[str, str] = {}
    depths = {project.real(path): 0}

    def follow(importer: str, depth: int) -> None:
        for target in _direct(project, importer, agent):
            real = project.real(target)
            if real and depth < depths.get(real, hops + 1):
                depths[real] = depth
                found.setdefault(target, importer)
                if target.lower().endswith((*MARKDOWN, ".txt")) or kind_of(target):
                    follow(target, depth + 1)

    follow(path, 1)
    return found


def _direct(project: Project, importer: str, agent: str | None) -> Iterator[str]:
    for found in find_imports(project.document(importer)):
        if (agent == "claude" and found.commented) or (agent == "gemini" and found.name != found.written):
            continue
        # In a linked file, the path may be meant from the link's folder or from the file's.
        targets = (found.target(base) for base in (importer, project.real(importer) or importer))
        if target := next((path for path in targets if path[0] != "/" and project.real(path)), None):
            yield target


def imports_of(tree: Tree, path: str) -> list[str]:
    """The files that a file imports, directly or not, in reading order. Links are followed."""
    project = Project(tree)
    return [real for target in imported(project, path) if (real := project.real(target))]


def drop_imports(text: str, path: str, gone: Collection[str]) -> str:
    """The text of `path` without its imports of removed files. A line that held nothing else goes too."""
    for found in reversed(list(find_imports(Document(text)))):
        if found.target(path) not in gone:
            continue
        start, end = found.span
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
        if re.fullmatch(r"\s*(?:\d+[.)])?[\s*_+>.,-]*", text[line_start:start] + text[end:line_end]):
            start, end = line_start, line_end
        elif text[start - 1 : start] == " ":
            start -= 1
        text = text[:start] + text[end:]
    return text
