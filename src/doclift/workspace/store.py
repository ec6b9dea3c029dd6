"""The cache of bases, and scratch space. Several doclift processes may share both."""

import fcntl
import json
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from doclift import cache
from doclift.files import cache_folder, digest, remove_tree
from doclift.sandbox.base import HostTool, Owner, Sandbox
from doclift.workspace.base import Base
from doclift.workspace.checkout import Recipe, build_base
from doclift.workspace.tools import TOOLS_FILE, tools_used

_LAYOUT = "1"  # raise it when the content of a base's folder changes


class Store:
    """Gives bases and scratch folders, and keeps them from being deleted until it is closed."""

    def __init__(self) -> None:
        self.root = cache_folder()
        cache.size_limit()  # a bad setting is refused now, and not after the work
        self._grown = False
        self._locks = ExitStack()
        self._bases: dict[str, Base] = {}
        self._by_recipe: dict[str, Base] = {}
        self._building: dict[str, threading.Lock] = {}
        self._remover = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        for name in ("bases", "scratch"):
            (self.root / name).mkdir(parents=True, exist_ok=True, mode=0o700)
        with cache.lock_scratch():
            cache.sweep_scratch()
            self.scratch = self.root / "scratch" / uuid.uuid4().hex[:12]
            self.scratch.mkdir()
            fcntl.flock(self._locks.enter_context((self.scratch / "lock").open("ab")), fcntl.LOCK_EX)
        self._holder = cache.Holder(self.root)
        self._locks.callback(self._holder.close)
        return self

    def __exit__(self, *error: object) -> None:
        with self._locks:
            self._remover.shutdown()
            remove_tree(self.scratch)
        cache.trim(grown=self._grown, spare=[base.folder for base in self._bases.values()])

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """Make a scratch folder, and delete it afterwards."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield folder
        finally:
            remove_tree(folder)

    def base(
        self, recipe: Recipe, sandbox: Sandbox, announce: Callable[[str], None] = lambda _: None
    ) -> Base:
        """Get a base from the cache, and build it first if need be. `announce` is told of each command."""
        old_identity = _old_identity(recipe, sandbox)
        with self._building.setdefault(f"recipe {old_identity}", threading.Lock()):
            if old_identity not in self._by_recipe:
                identity = recipe.identity()
                if self._is_whole(old_identity):
                    base = self.keep(old_identity, sandbox.owner, _refuse)
                else:
                    base = self._build(recipe, identity, sandbox, announce)
                self._by_recipe[old_identity] = replace(base, identity=identity, old_identity=old_identity)
            return self._by_recipe[old_identity]

    def _build(
        self, recipe: Recipe, identity: str, sandbox: Sandbox, announce: Callable[[str], None]
    ) -> Base:
        def build(folder: Path) -> None:
            shared = None
            if shared_recipe := recipe.shared_part():
                shared = self._build(shared_recipe, shared_recipe.identity(), sandbox, announce)
            if recipe.setup and not shared:
                announce(recipe.setup)
            if recipe.build:
                announce(recipe.build)
            build_base(folder, recipe, sandbox, shared)

        if not recipe.runs_commands:
            return self.keep(digest(_LAYOUT, identity, repr(sandbox.owner)), sandbox.owner, build)
        prefix = digest(_LAYOUT, identity, repr(sandbox.owner), sandbox.setup_system)
        return self.keep(self._key_for_tools(prefix, sandbox.setup_tools), sandbox.owner, build)

    def _key_for_tools(self, prefix: str, tools: Mapping[str, HostTool]) -> str:
        """The key of a base whose setup used only tools that are still the same, or else a new key."""
        for path in sorted(self.root.glob(f"bases/{prefix}-*/{TOOLS_FILE}")):
            folder = path.parent
            with suppress(OSError, ValueError, TypeError):  # it is being deleted, or is damaged
                if self._is_whole(folder.name) and tools_used(folder).items() <= tools.items():
                    return folder.name
        return f"{prefix}-{digest(json.dumps(dict(tools), sort_keys=True))}"

    def _is_whole(self, key: str) -> bool:
        """Whether the cache has this base. If so, it is held from now on."""
        mark = self.root / "bases" / key / "base.json"
        if mark.exists():
            self._holder.hold(mark.parent)
        return mark.exists()

    def keep(self, key: str, owner: Owner, build: Callable[[Path], None]) -> Base:
        """Get the base with this key. If it is missing, `build` fills its folder, with base.json last."""
        with self._building.setdefault(key, threading.Lock()):
            if key not in self._bases:
                self._bases[key] = Base.open(self._ensure(self.root / "bases" / key, build), owner)
            return self._bases[key]

    def find(self, key: str, owner: Owner) -> Base | None:
        """Get the base with this key, if the cache has it."""
        try:
            return self.keep(key, owner, _refuse)
        except FileNotFoundError:
            return None

    def _ensure(self, folder: Path, build: Callable[[Path], None]) -> Path:
        self._holder.hold(folder)
        with folder.with_suffix(".building").open("ab") as building:
            fcntl.flock(building, fcntl.LOCK_EX)
            if not (folder / "base.json").exists():
                remove_tree(folder)
                try:
                    build(folder)
                except BaseException:
                    self._discard(folder)
                    raise
                self._grown = True
        return folder

    def _discard(self, folder: Path) -> None:
        """Delete a folder in the background. What a failed setup left can take minutes."""
        moved = self.scratch / uuid.uuid4().hex
        try:
            folder.rename(moved)
        except OSError:
            remove_tree(folder)
        else:
            self._remover.submit(remove_tree, moved)


def _refuse(folder: Path) -> None:
    raise FileNotFoundError(folder)


def _old_identity(recipe: Recipe, sandbox: Sandbox) -> str:
    """The name that doclift 0.1 gave this base. Its runs hold that name, so the formula must not change."""
    settings = (recipe.setup, sorted(recipe.setup_env), recipe.history, recipe.private.places, sandbox.owner)
    parts = ["1", recipe.commit, repr(settings), sandbox.identity]
    if recipe.setup_files or recipe.build:
        parts.append(repr((recipe.setup_files, recipe.build)))
    return digest(*parts)
