"""A patch that a reader can take from a page."""

from base64 import b64encode
from dataclasses import dataclass

from doclift.files import is_utf8
from doclift.records.run import Run


@dataclass(frozen=True)
class PagePatch:
    name: str
    data: bytes

    @property
    def text(self) -> str:
        """For reading. The link has the exact bytes."""
        return self.data.decode(errors="replace")

    @property
    def link(self) -> str:
        return f"data:application/octet-stream;base64,{b64encode(self.data).decode()}"

    @property
    def can_be_copied(self) -> bool:
        """A clipboard holds only Unicode text."""
        return is_utf8(self.data)

    @property
    def has_windows_lines(self) -> bool:
        return b"\r" in self.data


def stored_patch(run: Run, name: str) -> PagePatch | None:
    """The patch of that name in a run folder, if there is one."""
    path = run.path / name
    if path.is_symlink() or not path.is_file():
        return None
    return PagePatch(name, path.read_bytes())
