"""The cache of bases, and scratch space. Several doclift processes may share both."""

import fcntl
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from doclift import cache
from doclift.files import cache_folder, digest, remove_tree
from doclift.sandbox.base import Owner, Sandbox
from doclift.workspace.base import Base
from doclift.workspace.checkout import Recipe, build_base

_LAYOUT = "1"  # raise it when the content of a base's folder changes


class Store:
    """A process holds a lock on what it uses, so that whatever is not locked may be deleted."""

    def __init__(self) -> None:
        self.root = cache_folder()
        cache.size_limit()  # a bad setting is refused now, and not after the work
        self._grown = False
        self._locks = ExitStack()
        self._bases: dict[str, Base] = {}
        self._building: dict[str, threading.Lock] = {}

    def __enter__(self) -> Self:
        for name in ("bases", "scratch"):
            (self.root / name).mkdir(parents=True, exist_ok=True, mode=0o700)
        with cache.lock_scratch():
            cache.sweep_scratch()
            self.scratch = self.root / "scratch" / uuid.uuid4().hex[:12]
            self.scratch.mkdir()
            fcntl.flock(self._locks.enter_context((self.scratch / "lock").open("ab")), fcntl.LOCK_EX)
        return self

    def __exit__(self, *error: object) -> None:
        with self._locks:
            remove_tree(self.scratch)
        cache.trim(grown=self._grown, spare=[base.folder for base in self._bases.values()])

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield folder
        finally:
            remove_tree(folder)

    def base(self, recipe: Recipe, sandbox: Sandbox, on_build: Callable[[], None] = lambda: None) -> Base:
        """The base from the cache, built first if need be."""
        settings = (
            recipe.setup,
            sorted(recipe.setup_env),
            recipe.history,
            recipe.private.places,
            sandbox.owner,
        )
        key = digest(_LAYOUT, recipe.commit, repr(settings), sandbox.identity)

        def build(folder: Path) -> None:
            on_build()
            build_base(folder, recipe, sandbox)

        return self.keep(key, sandbox.owner, build)

    def keep(self, key: str, owner: Owner, build: Callable[[Path], None]) -> Base:
        """`build` fills an empty folder, and writes base.json last."""
        with self._building.setdefault(key, threading.Lock()):
            if key not in self._bases:
                self._bases[key] = Base.open(self._ensure(self.root / "bases" / key, build), owner)
            return self._bases[key]

    def find(self, key: str, owner: Owner) -> Base | None:
        """A base that needs no building."""

        def refuse(folder: Path) -> None:
            raise FileNotFoundError(folder)

        try:
            return self.keep(key, owner, refuse)
        except FileNotFoundError:
            return None

    def _ensure(self, folder: Path, build: Callable[[Path], None]) -> Path:
        self._locks.callback(os.close, cache.hold(folder))
        with folder.with_suffix(".building").open("ab") as building:
            fcntl.flock(building, fcntl.LOCK_EX)
            if not (folder / "base.json").exists():
                remove_tree(folder)
                try:
                    build(folder)
                except BaseException:
                    remove_tree(folder)
                    raise
                self._grown = True
        return folder
