"""Which instruction files each agent loads by itself, and when."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from doclift.errors import InputError, suggest
from doclift.git import Tree
from doclift.git.trees import parents
from doclift.instructions.globs import any_match
from doclift.instructions.imports import imported
from doclift.instructions.kinds import owner_of
from doclift.instructions.phrases import is_recognisable
from doclift.instructions.project import Project
from doclift.instructions.selection import importers
from doclift.limits import MIB

When = Literal["start", "later", "never"]
CODEX_BYTES = 32 * 1024
CLAUDE_BYTES = 4 * MIB
_CLAUDE_READS_AGENTS_MD = (2, 1, 277)
_IMPORT_HOPS = {"claude": 4, "gemini": 5}
_SKILL_FOLDERS = {
    "claude": (".claude",),
    "codex": (".agents", ".codex"),
    "gemini": (".agents", ".gemini"),
    "opencode": (".claude", ".agents", ".opencode"),
    "pi": (".agents", ".pi"),
}
AGENTS = tuple(_SKILL_FOLDERS)


@dataclass(frozen=True)
class Loading:
    when: When
    why: str
    cut_at: int | None = None  # the bytes that are loaded, if not all
    description_only: bool = False  # a skill: the rest follows only if the model asks for it


AT_START = Loading("start", "read at the start")
NOT_LOOKED_FOR = Loading("never", "not a file that this agent looks for")
NO_MATCH = Loading("later", "its `paths` match no file yet")
TOO_DEEP = Loading("never", "more imports away than this agent follows")


@dataclass(frozen=True)
class _Session:
    project: Project
    version: tuple[int, ...] | None
    folder: str

    @property
    def start_folders(self) -> list[str]:
        """From the root down to the folder where the agent starts."""
        return list(dict.fromkeys(["", *reversed(list(parents(self.folder))), self.folder]))

    def folders(self) -> list[str]:
        return list(dict.fromkeys([*self.start_folders, *map(owner_of, self.project.visible)]))

    def present(self, folder: str, names: Iterable[str]) -> list[str]:
        return [path for name in names if self.project.real(path := posixpath.join(folder, name))]

    def placed(self, folder: str, *, on_demand: bool) -> Loading:
        if folder in self.start_folders:
            return AT_START
        if on_demand:
            return Loading("later", "read once the agent opens a file in its folder")
        return Loading("never", "read only if the agent is started in its folder")


_Loads = Iterator[tuple[str, Loading]]


def _first_of(session: _Session, names: tuple[str, ...], *, on_demand: bool) -> _Loads:
    for folder in session.folders():
        if found := session.present(folder, names):
            yield found[0], session.placed(folder, on_demand=on_demand)
            yield from ((path, Loading("never", f"{found[0]} is read in its place")) for path in found[1:])


def _claude(session: _Session) -> _Loads:
    own, fallback = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), ("AGENTS.md", ".claude/AGENTS.md")
    outer = [path for path in session.project.above if path.endswith(own)]
    too_old = session.version is not None and session.version < _CLAUDE_READS_AGENTS_MD
    for folder in session.folders():
        placed = session.placed(folder, on_demand=True)
        yield from ((path, placed) for path in session.present(folder, own))
        near = (path for above in [*session.start_folders, folder] for path in session.present(above, own))
        if too_old:
            placed = Loading("never", "this version does not read AGENTS.md")
        elif rivals := [path for path in near if session.project.data(path).strip()] + outer:
            placed = Loading("never", f"{rivals[0]} is read in its place")
        yield from ((path, placed) for path in session.present(folder, fallback))
    yield from _claude_rules(session)


def _claude_rules(session: _Session) -> _Loads:
    for path, kind in session.project.visible.items():
        if kind == "rule" and path.endswith(".md") and ".claude/rules/" in path:
            globs = session.project.document(path).front_matter.get("paths")
            if not globs:
                yield path, session.placed(owner_of(path), on_demand=True)
            elif any_match(globs, session.project.tree.paths, owner_of(path)):
                yield path, Loading("later", "read once the agent opens a file that its `paths` match")
            else:
                yield path, NO_MATCH


def _codex(session: _Session) -> _Loads:
    left = CODEX_BYTES
    for path, loading in _first_of(session, ("AGENTS.override.md", "AGENTS.md"), on_demand=False):
        size = len(session.project.data(path)) if loading.when == "start" else 0
        if size > left:
            why = f"only {CODEX_BYTES:,} bytes of instructions are read"
            loading = Loading("start", why, cut_at=left) if left else Loading("never", why, cut_at=0)
        left = max(0, left - size)
        yield path, loading


def _gemini(session: _Session) -> _Loads:
    try:
        named = json.loads(session.project.document(".gemini/settings.json").text)["context"]["fileName"]
    except (ValueError, LookupError, TypeError):
        named = []
    names = ["GEMINI.md", *map(str, named if isinstance(named, list) else [named])]
    for folder in session.folders():
        yield from ((path, session.placed(folder, on_demand=True)) for path in session.present(folder, names))


def _opencode(session: _Session) -> _Loads:
    return _first_of(session, ("AGENTS.md", "CLAUDE.md", "CONTEXT.md"), on_demand=True)


def _pi(session: _Session) -> _Loads:
    names = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
    return _first_of(session, names, on_demand=False)


_OWN_FILES: dict[str, Callable[[_Session], _Loads]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "pi": _pi,
}


def _with_imports(session: _Session, agent: str) -> _Loads:
    for path, loading in _OWN_FILES[agent](session):
        if agent == "claude" and len(session.project.data(path)) > CLAUDE_BYTES:
            loading = Loading("never", f"a file over {CLAUDE_BYTES // MIB} MiB is skipped", cut_at=0)
        yield path, loading
        if loading.when != "never" and agent in _IMPORT_HOPS:
            for target, importer in imported(session.project, path, agent, _IMPORT_HOPS[agent]).items():
                yield target, replace(loading, why=f"imported by {importer}")
            yield from ((target, TOO_DEEP) for target in imported(session.project, path, agent))


def _on_request(session: _Session, agent: str) -> _Loads:
    """Skills, commands and subagents."""
    for path, kind in session.project.visible.items():
        owner = owner_of(path)
        home = path[len(owner) :].lstrip("/").partition("/")[0]
        if kind in ("command", "subagent") and home == f".{agent}":
            yield path, Loading("later", f"read when the {kind} is used")
        elif kind in ("skill", "skill-file") and home in _SKILL_FOLDERS[agent]:
            if agent == "pi":
                yield path, Loading("never", "a project's skills are read only with --approve")
            elif owner not in session.start_folders and agent != "claude":
                yield path, session.placed(owner, on_demand=False)
            elif kind == "skill" and owner in session.start_folders and _is_described(session, path, agent):
                why = "its description at the start, the rest when the skill is used"
                yield path, Loading("start", why, description_only=True)
            else:
                yield path, Loading("later", "read when the skill is used")


def _is_described(session: _Session, skill: str, agent: str) -> bool:
    fields = session.project.document(skill).front_matter
    hidden = agent == "codex" or (agent == "claude" and fields.get("disable-model-invocation") is True)
    return bool(fields.get("description")) and not hidden


def _rank(loading: Loading) -> tuple[int, bool]:
    return ("start", "later", "never").index(loading.when), loading.description_only


def project_loads(
    project: Project, agent: str, version: str | None = None, folder: str = ""
) -> dict[str, Loading]:
    """As `loads`, for an agent started in `folder`."""
    if agent not in AGENTS:
        raise InputError(f'the loading rules of "{agent}" are not known', suggest(agent, AGENTS))
    number = re.search(r"\d+(?:\.\d+)+", version or "")
    session = _Session(project, tuple(map(int, number[0].split("."))) if number else None, folder)
    found: dict[str, Loading] = {}
    for path, loading in [*_with_imports(session, agent), *_on_request(session, agent), *_unread(project)]:
        for step in project.route(path):
            through = step != path and loading.when != "never"
            if step not in found or _rank(loading) < _rank(found[step]):
                found[step] = replace(loading, why=f"as {path}: {loading.why}") if through else loading
    return dict(sorted(found.items()))


def _unread(project: Project) -> _Loads:
    yield from ((path, NOT_LOOKED_FOR) for path in project.visible)
    for path in importers(project):
        for target, importer in imported(project, path).items():
            yield target, Loading("never", f"this agent does not follow the import in {importer}")


def loads(tree: Tree, agent: str, *, version: str | None = None) -> dict[str, Loading]:
    """When an agent started at the root loads each instruction file and import.

    A link and its target are both listed. A skill counts as loaded at the start when its description is,
    so see `promised` for the files that must be in the first request.
    """
    return project_loads(Project(tree), agent, version)


def promised(tree: Tree, agent: str, *, version: str | None = None) -> list[str]:
    """The files whose own text must be in the agent's first request. No links, skills or bare imports."""
    project = Project(tree)
    return [
        path
        for path, loading in project_loads(project, agent, version).items()
        if loading.when == "start" and not loading.description_only and not tree.is_link(path)
        if is_recognisable(project.document(path).prose)
    ]
