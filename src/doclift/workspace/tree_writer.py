"""Writing, rewriting and deleting the files of a base, in memory."""

import codecs
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from doclift.files import decode, is_utf8
from doclift.git import Changes, EditedTree, File, resolve
from doclift.git.trees import folders_of
from doclift.instructions import drop_imports, instruction_files
from doclift.workspace.layers import overlaid
from doclift.workspace.snapshot import Snapshot
from doclift.workspace.text_settings import without_lost_prompts

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def rewritten(file: File, text: str) -> File:
    """Give a file other text, and keep its encoding and line ends."""
    if b"\r\n" in file.data.replace(b"\0", b""):
        text = text.replace("\n", "\r\n")
    for mark, encoding in _ENCODINGS.items():
        if file.data.startswith(mark):
            return replace(file, data=mark + text.encode(encoding))
    if not is_utf8(file.data):
        with suppress(UnicodeEncodeError):  # new text may need more than the old encoding has
            return replace(file, data=text.encode("cp1252"))
    return replace(file, data=text.encode())


class TreeWriter:
    """Changes a snapshot's files. `tree` is the result so far."""

    def __init__(self, start: Snapshot) -> None:
        self._base = start.base
        self.tree = EditedTree(start.base, start.changes)

    def file(self, path: str) -> File | None:
        return self.tree.read(path) if path in self.tree.paths else None

    def rewrite(self, paths: list[str], change: Callable[[str, str], str]) -> bool:
        """Pass each file's path and text through `change`. Returns whether any text changed."""
        changes: Changes = {}
        for path in paths:
            file = self.tree.read(path)
            text = decode(file.data)
            if "\0" in text:
                continue
            new = change(path, text)
            if new != text:
                changes[path] = rewritten(file, new)
        self.change(changes)
        return bool(changes)

    def delete(self, gone: set[str]) -> None:
        """Delete files, and leave no link or import that points at them."""
        before = self.tree
        importers = [
            path for path in instruction_files(before) if path not in gone and not before.is_link(path)
        ]
        remaining_folders = folders_of(path for path in before.paths if path not in gone)
        vanishing = gone | (folders_of(gone) - remaining_folders)
        links = filter(before.is_link, before.paths)
        gone = gone | {link for link in links if resolve(before, link) in vanishing}
        self.change(dict.fromkeys(gone))
        self.set_texts(without_lost_prompts(before, self.tree))
        self.rewrite(importers, lambda path, text: drop_imports(text, path, gone))
        emptied = {
            path for path in importers if self._is_blank(path) and decode(before.read(path).data).strip()
        }
        if emptied:
            self.delete(emptied)

    def _is_blank(self, path: str) -> bool:
        return not decode(self.tree.read(path).data).strip()

    def change(self, changes: Mapping[str, File | None]) -> None:
        """Write and delete files. A file that stands where a folder is needed is deleted."""
        written = [path for path, file in changes.items() if file]
        in_the_way = {folder: None for folder in sorted(folders_of(written)) if folder in self.tree.paths}
        self.tree = EditedTree(self._base, overlaid(self.tree.changes, in_the_way | dict(changes)))

    def set_texts(self, texts: Mapping[str, str]) -> bool:
        self.change({path: rewritten(self.file(path) or File(b""), text) for path, text in texts.items()})
        return bool(texts)
