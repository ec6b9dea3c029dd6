"""Applying edits to a base."""

import codecs
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

from doclift import markdown
from doclift.errors import InputError
from doclift.files import decode
from doclift.git import Changes, EditedTree, File, resolve
from doclift.git.globs import matcher
from doclift.instructions import imports_of, instruction_files
from doclift.instructions.kinds import MARKDOWN
from doclift.patterns import TimedPattern
from doclift.spec.edit import Edit
from doclift.spec.table import as_list
from doclift.workspace.hook_removal import without_hooks
from doclift.workspace.patches import apply_patch
from doclift.workspace.placebo import placebo
from doclift.workspace.selection import HOOKS, SETS, matching_files, text_files
from doclift.workspace.snapshot import Snapshot
from doclift.workspace.text_settings import (
    SETTINGS_FILES,
    with_text_settings,
    without_text_settings,
)
from doclift.workspace.tree_writer import TreeWriter, rewritten

__all__ = ["Editor", "Materials", "remnant", "rewritten", "with_lesson"]


@dataclass(frozen=True)
class Materials:
    """The files and texts that edits can refer to."""

    attachments: Mapping[str, File]
    lesson: str | None
    instructions_at: Callable[[str], tuple[Mapping[str, File], Mapping[str, File]]]  # see `instruction_set`


def with_lesson(text: str, lesson: str | None) -> str:
    """Put the task's lesson in place of `{lesson}`."""
    if "{lesson}" in text and lesson is None:
        raise InputError(
            "{lesson} is used, but the task has no lesson", 'Add `lesson = "..."` to its task.toml.'
        )
    return text.replace("{lesson}", lesson or "")


def remnant(path: str) -> str:
    """What stands for no rules. Claude Code would pass over an empty file, and load AGENTS.md instead."""
    return "-\n" if path.rpartition("/")[2].startswith("CLAUDE") else ""


class Editor:
    """Makes a snapshot from another, one edit at a time."""

    def __init__(self, start: Snapshot, materials: Materials) -> None:
        self._base = start.base
        self._materials = materials
        self._writer = TreeWriter(start)

    @property
    def _tree(self) -> EditedTree:
        return self._writer.tree

    def snapshot(self) -> Snapshot:
        """The result of the edits so far."""
        changes: Changes = {}
        for path, file in sorted(self._tree.changes.items()):
            if self._differs(path, file):
                changes[path] = file
        return Snapshot(self._base, changes)

    def _differs(self, path: str, file: File | None) -> bool:
        if path in self._base.paths:
            return file != self._base.read(path)
        return file is not None or path in self._base.dependencies

    def apply(self, edit: Edit) -> bool:
        """Apply one edit, by the method of its kind. Returns whether it found anything to work on."""
        found: bool = getattr(self, f"_{edit.kind}")(edit)
        return found

    def _remove(self, edit: Edit) -> bool:
        globs = as_list(edit.remove or [])
        is_spared = matcher(glob[1:] for glob in globs if glob.startswith("!")).match_file
        had_hooks = False
        if HOOKS in globs:
            globs = [glob for glob in globs if glob != HOOKS]
            had_hooks = self._remove_hooks(is_spared)
        gone = matching_files(self._tree, globs)
        if explicit := [glob for glob in globs if glob not in SETS]:
            gone += filter(matcher(explicit).match_file, self._base.dependencies)
        self._writer.delete(set(gone))
        had_settings = False
        if "@instructions" in globs:
            had_settings = self._writer.set_texts(without_text_settings(self._tree, is_spared))
        return had_hooks or had_settings or bool(gone)

    def _remove_hooks(self, is_spared: Callable[[str], bool]) -> bool:
        texts = {path: text for path, text in without_hooks(self._tree).items() if not is_spared(path)}
        self._writer.set_texts({path: text for path, text in texts.items() if text is not None})
        self._writer.delete({path for path, text in texts.items() if text is None})
        return bool(texts)

    def _instructions(self, edit: Edit) -> bool:
        own, imported = self._materials.instructions_at(edit.instructions or "")
        settings = {path: file for path, file in own.items() if path in SETTINGS_FILES}
        old = instruction_files(self._tree)
        self._writer.change(dict.fromkeys(old))
        missing = {path: file for path, file in imported.items() if path not in self._tree.paths}
        self._writer.change(missing | {path: file for path, file in own.items() if path not in settings})
        had_settings = self._writer.set_texts(with_text_settings(self._tree, settings))
        return had_settings or bool(old or own)

    def _cut(self, edit: Edit) -> bool:
        def cut(_: str, text: str) -> str:
            return markdown.cut_section(text, edit.cut or "")

        return self._writer.rewrite(text_files(self._tree, edit.from_), cut)

    def _cut_rule(self, edit: Edit) -> bool:
        def cut(_: str, text: str) -> str:
            return markdown.drop_rules(text, markdown.find_rules(text, edit.cut_rule or ""))

        return self._writer.rewrite(text_files(self._tree, edit.from_), cut)

    def _cut_lines(self, edit: Edit) -> bool:
        pattern = TimedPattern(edit.cut_lines or "").with_shared_limit()

        def cut(_: str, text: str) -> str:
            lines = re.findall(r".*\n|.+", text)
            return "".join(line for line in lines if not pattern.search(line.rstrip("\n")))

        return self._writer.rewrite(text_files(self._tree, edit.from_), cut)

    def _unlink(self, edit: Edit) -> bool:
        globs = as_list(edit.unlink or [])
        # The files may be gone already, so a link is also matched by where it points.
        members = set(matching_files(EditedTree(self._base, {}), globs))
        explicit = matcher(globs)

        def unlink(page: str, text: str) -> str:
            def is_target(destination: str) -> bool:
                written = unquote(re.split(r"[#?]", destination)[0])
                if not written or ":" in written:
                    return False
                path = posixpath.normpath(posixpath.join(posixpath.dirname(page), written)).lstrip("/")
                if written.endswith("/"):
                    path += "/"
                return path in members or explicit.match_file(path)

            return markdown.unlink(text, is_target)

        pages = [
            path for path in self._tree.paths if path.endswith(MARKDOWN) and not self._tree.is_link(path)
        ]
        return self._writer.rewrite(pages, unlink)

    def _placebo(self, edit: Edit) -> bool:
        return self._writer.rewrite(text_files(self._tree, edit.placebo), lambda _, text: placebo(text))

    def _write(self, edit: Edit) -> bool:
        path = self._writable(edit.write or "")
        new = self._content(edit)
        if old := self._writer.file(path):
            new = replace(new, mode=old.mode)
        self._writer.change({path: new})
        return True

    def _append(self, edit: Edit) -> bool:
        path = self._writable(edit.append or "")
        new = self._content(edit)
        if old := self._writer.file(path):
            text = decode(old.data)
            if text and not text.endswith("\n"):
                text += "\n"
            added = decode(new.data).removesuffix("\n") + "\n"
            new = rewritten(old, text + added)
        self._writer.change({path: new})
        return old is not None

    def _copy(self, edit: Edit) -> bool:
        twins: Changes = {}
        for path in matching_files(self._tree, as_list(edit.copy_ or [])):
            twin = posixpath.join(posixpath.dirname(path), edit.as_ or "")
            real = resolve(self._tree, path)
            if not real or real not in self._tree.paths:
                continue
            # A twin that the file imports already holds the real text.
            if twin not in (real, *imports_of(self._tree, path)):
                twins[twin] = self._tree.read(real)
        self._writer.change(twins)
        return bool(twins)

    def _patch(self, edit: Edit) -> bool:
        changes = apply_patch(self._writer.file, self._materials.attachments[edit.patch or ""].data)
        self._writer.change(changes)
        return bool(changes)

    def _content(self, edit: Edit) -> File:
        file = self._materials.attachments[edit.file] if edit.file else File((edit.text or "").encode())
        if b"\0" in file.data and not file.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return file
        return replace(file, data=with_lesson(decode(file.data), self._materials.lesson).encode())

    def _writable(self, path: str) -> str:
        real = resolve(self._tree, path)
        if not real or ".git" in real.split("/"):
            raise InputError(
                f"{path} is a link that leaves the repository", "Remove the link first, with `remove`."
            )
        if any(other.startswith(real + "/") for other in self._tree.paths):
            raise InputError(f"{path} is a folder", "Name a file.")
        return real
