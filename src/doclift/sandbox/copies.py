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
    root.stat()
    for name, found in walk(root):
        source, copy = Path(name), Path(f"{target}{name.removeprefix(str(root))}")
        if stat.S_ISDIR(found.st_mode) and copy.is_dir() and not copy.is_symlink():
            continue
        if os.path.lexists(copy):
            remove_tree(copy)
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
