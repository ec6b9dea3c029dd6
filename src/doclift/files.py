"""Reading files as people save them, and writing files so that a crash never tears one."""

import codecs
import hashlib
import os
import shutil
import stat
import subprocess
import uuid
from pathlib import Path

from doclift.errors import InputError
from doclift.limits import CONFIG_BYTES, MIB


def expand_home(written: str | Path) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, it does not raise on a slip such as ~projects/shop."""
    return Path(os.path.expanduser(written))  # noqa: PTH111


def digest(*parts: str | bytes) -> str:
    """A short, stable name for some content."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        hashed.update(b"%d:" % len(data) + data)
    return hashed.hexdigest()[:24]


def decode(data: bytes) -> str:
    """Text with plain newlines, from UTF-8, UTF-16 or Windows-1252, with or without a byte order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def decode_start(data: bytes, size: int) -> str:
    """Decode the first bytes of a file of that size, without a character that the cut broke in two."""
    if len(data) < size and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        _, complete = codecs.utf_8_decode(data, "replace", False)
        data = data[:complete]
    return decode(data)


def read_bytes(path: Path, limit: int = CONFIG_BYTES) -> bytes:
    """Read a file that the user named. One that is unreadable or over the limit is refused."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("is not a regular file", "Name a file.", file=path)
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", "Check the path.", file=path) from None
    if len(data) > limit:
        raise InputError(f"is larger than the limit of {limit // MIB} MiB", "Make it smaller.", file=path)
    return data


def read_text(path: Path, limit: int = CONFIG_BYTES) -> str:
    """Read and decode a file that the user named."""
    return decode(read_bytes(path, limit))


def write_atomically(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """Write a file so that readers see all of it or none. With `durable`, it also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def remove_tree(path: Path) -> None:
    """Delete a file or folder, however deep or unreadable, without following a link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # These two walk a tree of any depth.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, path.absolute()], capture_output=True, start_new_session=True)


def cache_folder() -> Path:
    """Where everything that can be rebuilt is kept."""
    if chosen := os.environ.get("DOCLIFT_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doclift"
