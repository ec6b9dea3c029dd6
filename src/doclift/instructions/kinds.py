"""What a file is, by its path alone."""

import re
from typing import Literal

from doclift.agents import built_in

FileKind = Literal["instructions", "rule", "skill", "skill-file", "command", "subagent", "import"]

RULE_KINDS: tuple[FileKind, ...] = ("instructions", "rule", "import")  # what an agent follows unasked
MARKDOWN = (".md", ".mdx", ".mdc", ".markdown")
PROSE = (*MARKDOWN, ".rst", ".adoc", ".txt")

BUILT_IN_RULES = {kind: agent.loading_rules for kind, agent in built_in().items() if agent.loading_rules}
# Those of tools that doclift cannot start. Their files are instructions all the same.
OTHER_NAMES = ("AGENT.md", ".cursorrules", ".windsurfrules", ".clinerules")
OTHER_FOLDERS = (".clinerules", ".cursor", ".github", ".windsurf")


def _agent_folders() -> frozenset[str]:
    folders = set(OTHER_FOLDERS)
    for rules in BUILT_IN_RULES.values():
        if rules.skills:
            folders.update(folder.partition("/")[0] for folder in rules.skills.folders)
        if rules.folder:
            folders.add(rules.folder)
    return frozenset(folders)


AGENT_FOLDERS = _agent_folders()
INSTRUCTION_NAMES = frozenset(OTHER_NAMES).union(*(rules.names for rules in BUILT_IN_RULES.values()))
TEXT_SETTINGS = tuple(setting for rules in BUILT_IN_RULES.values() for setting in rules.text_settings)
OWN_FILES = tuple(sorted({rules.own_file for rules in BUILT_IN_RULES.values()}))

_ANY_AGENT = "(?:" + "|".join(map(re.escape, sorted(AGENT_FOLDERS - {".clinerules"}))) + ")"
_IN_FOLDERS: dict[FileKind, str] = {
    "skill": rf"{_ANY_AGENT}/skills?/(?:.+/)?SKILL\.md",
    "skill-file": rf"{_ANY_AGENT}/skills?/.+",
    "rule": rf"(?:{_ANY_AGENT}/rules|\.clinerules)/.+\.(?:md|mdc|txt)"
    r"|\.github/instructions/.+\.instructions\.md",
    "command": rf"{_ANY_AGENT}/(?:commands?|prompts)/.+\.(?:md|toml)",
    "subagent": rf"{_ANY_AGENT}/agents?/.+\.md|\.codex/agents/.+\.toml",
    "instructions": r"\.github/copilot-instructions\.md|\.pi/(?:APPEND_)?SYSTEM\.md",
}
_PATTERNS = {kind: re.compile(rf"(?:^|/)(?:{pattern})\Z") for kind, pattern in _IN_FOLDERS.items()}
_AGENT_FOLDER = re.compile(rf"(?:^|/)(?:{_ANY_AGENT}|\.clinerules)(?:/|\Z)")
_APART = re.compile(
    r"(?:^|/)(?:(?P<vendored>node_modules|bower_components|_?vendor(?:ed)?|third[_-]?party|3rdparty"
    r"|site-packages|\.?venv|\.tox|\.yarn|Pods|\.claude/worktrees)"
    r"|(?P<fixture>(?:[\w-]*[_-])?fixtures?_*|test[_-]?data|__snapshots__|(?:tests?|__tests__)/(?:data|resources|cases)))/"
)
_FOR_PEOPLE = re.compile(
    r"contributing|changelog|licen[sc]e|security|code_of_conduct|requirements|cmakelists"
)
_DOCS_FOLDER = re.compile(r"(?:^|/)(?:docs?|documentation)/", re.I)
_SOURCE_FOLDER = re.compile(r"(?:^|/)(?:src|lib|app|internal|tests?)/")
_README = re.compile(r"readme(?:[._-][\w-]+)?\.(?:md|mdx|markdown|rst|adoc|txt)|readme", re.I)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def in_agent_folder(path: str) -> bool:
    return (path[:1] == "." or "/." in path) and bool(_AGENT_FOLDER.search(path))


def owner_of(path: str) -> str:
    """The folder that an instruction file speaks for: `a` for both a/AGENTS.md and a/.claude/rules/x.md."""
    found = _AGENT_FOLDER.search(path)
    return path[: found.start()] if found else folder_of(path)


def kind_of(path: str) -> FileKind | None:
    if in_agent_folder(path):
        for kind, pattern in _PATTERNS.items():
            if pattern.search(path):
                return kind
    return "instructions" if name_of(path) in INSTRUCTION_NAMES else None


def set_apart(path: str) -> str | None:
    """Why a file is not the project's own: "vendored" or "fixture"."""
    found = _APART.search(path)
    if not found:
        return None
    inside = _AGENT_FOLDER.search(path)
    return None if inside and inside.start() < found.start() else found.lastgroup  # a skill's own fixtures


def is_readme(path: str) -> bool:
    return bool(_README.fullmatch(name_of(path)))


def is_agent_prose(path: str) -> bool:
    """Whether a file that agents are sent may be theirs alone: prose, but no usual page for people."""
    name = name_of(path).lower()
    for_people = is_readme(path) or (
        _FOR_PEOPLE.match(name) and (name != name_of(path) or name.endswith(".txt"))
    )
    return name.endswith(PROSE) and not for_people and not set_apart(path)


def is_doc(path: str) -> bool:
    """A README, or a file in a docs folder. Inside source code, a folder named docs may well hold code."""
    if found := _DOCS_FOLDER.search(path):
        return path.lower().endswith(PROSE) or not _SOURCE_FOLDER.search(path, 0, found.start() + 1)
    return is_readme(path)


def may_be_for_another_tool(path: str) -> bool:
    """Whether a file has a name or a folder that tools such as Cursor use."""
    return name_of(path) in OTHER_NAMES or not set(path.split("/")).isdisjoint(OTHER_FOLDERS)
