"""Laying layers over one another by copying, where there is no overlay."""

import os
import re
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from doclift.files import remove_tree
from doclift.limits import MIB
from doclift.sandbox.base import Layer, Owner
from doclift.sandbox.folders import give, make_folder, walk


def copy_layers(layers: Sequence[Layer], target: Path, owner: Owner, moved: Mapping[str, str]) -> None:
    """Fill an empty folder. In what setup built, each path in `moved` becomes its new name."""
    for layer in layers:
        for name in layer.removed:
            _remove(target / name)
        _copy_layer(layer.path.resolve(), target, owner, moved if layer.built_at else {})


def _remove(path: Path) -> None:
    if os.path.realpath(path.parent) == str(path.parent) and os.path.lexists(path):
        remove_tree(path)


def _copy_layer(root: Path, target: Path, owner: Owner, moved: Mapping[str, str]) -> None:
    root.stat()  # a missing layer is an error, which `walk` would pass over
    for name, found in walk(root):
        copy = Path(f"{target}{name.removeprefix(str(root))}")
        if stat.S_ISDIR(found.st_mode) and _is_folder(copy):
            continue
        if os.path.lexists(copy):
            remove_tree(copy)
        _copy_entry(Path(name), found, copy, owner, moved)


def fill_gaps(source: Path, target: Path, owner: Owner, moved: Mapping[str, str], *, link: bool) -> None:
    """Copy to `target` whatever of `source` it lacks. With `link`, files are hard links where they can be."""
    # Paths are plain strings here, since a tree of dependencies has tens of thousands.
    pending = [(str(source), str(target))]
    while pending:
        folder, folder_copy = pending.pop()
        held = set(os.listdir(folder_copy))  # noqa: PTH208
        for entry in list(os.scandir(folder)):
            copy = f"{folder_copy}/{entry.name}"
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name in held:
                is_folder = is_folder and _is_folder(Path(copy))
            elif not (link and entry.is_file(follow_symlinks=False) and _try_link(entry.path, copy)):
                _copy_entry(Path(entry.path), entry.stat(follow_symlinks=False), Path(copy), owner, moved)
            if is_folder:
                pending.append((entry.path, copy))


def _try_link(source: str, copy: str) -> bool:
    try:
        os.link(source, copy)
    except OSError:
        return False
    return True


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _copy_entry(
    source: Path, found: os.stat_result, copy: Path, owner: Owner, moved: Mapping[str, str]
) -> None:
    """Copy a file or a link, or make an empty folder."""
    if stat.S_ISDIR(found.st_mode):
        make_folder(copy, owner).chmod(found.st_mode & 0o777 | 0o700)
    elif stat.S_ISLNK(found.st_mode):
        copy.symlink_to(os.fsdecode(_rename(os.fsencode(source.readlink()), moved)))
        _finish(copy, found, owner)
    elif stat.S_ISREG(found.st_mode):
        _copy_file(source, copy, moved if found.st_size <= MIB else {})
        copy.chmod(found.st_mode & 0o777)
        _finish(copy, found, owner)


def _copy_file(source: Path, copy: Path, moved: Mapping[str, str]) -> None:
    if not moved:
        shutil.copyfile(source, copy)
        return
    data = source.read_bytes()
    copy.write_bytes(data if b"\0" in data else _rename(data, moved))


def _rename(data: bytes, moved: Mapping[str, str]) -> bytes:
    for old, new in moved.items():
        if os.fsencode(old) in data:
            whole_name = re.escape(os.fsencode(old)) + rb"(?![\w.-])"
            data = re.sub(whole_name, os.fsencode(new).replace(b"\\", rb"\\"), data)
    return data


def _finish(copy: Path, found: os.stat_result, owner: Owner) -> None:
    give(copy, owner)
    # Git's index and the capture of a patch both know an untouched file by its mtime.
    os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns), follow_symlinks=False)
