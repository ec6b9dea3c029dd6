"""npm, pnpm, Yarn and Bun: which one a project uses, and its commands."""

import posixpath
import re
import subprocess
from collections.abc import Iterator
from functools import cache

from doclift.authoring.mine.stacks.node_packages import manifest_of
from doclift.authoring.mine.stacks.stack import text_of
from doclift.git import Tree

_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_BUN_LOCKS = ("bun.lock", "bun.lockb")
LOCKS = (*_NPM_LOCKS, "pnpm-lock.yaml", "yarn.lock", *_BUN_LOCKS)
# The first of these files that a project has tells its installer.
_MARKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    **dict.fromkeys(_NPM_LOCKS, "npm"),
    **dict.fromkeys((*_BUN_LOCKS, "bunfig.toml"), "bun"),
}
_PNPM_BY_LOCK = {"5": 7, "6": 8}
_NEWEST_PNPM_BEFORE_NODE_22 = 10
# Or one host that is out of reach would cost over a minute at each try.
RETRY_SOON = "export npm_config_fetch_retry_maxtimeout=10000"
_MAKE_ALL_OPTIONAL = """# Make every package optional, so that one that cannot be downloaded is skipped.
git ls-files -z ':(glob)**/package.json' | xargs -0 node -e '
for (const path of process.argv.slice(1)) try {
  const { dependencies, devDependencies, ...rest } = require("./" + path)
  rest.optionalDependencies = { ...dependencies, ...devDependencies, ...rest.optionalDependencies }
  fs.writeFileSync(path, JSON.stringify(rest))
} catch {}'"""
_UNFROZEN = {
    "npm": "npm install --force --no-audit --no-fund --ignore-scripts",
    "pnpm": "CI=true pnpm install --no-frozen-lockfile --ignore-scripts",
    "yarn": "YARN_IGNORE_ENGINES=true yarn install",
    "bun": "bun install --ignore-scripts",
}


def installer_of(tree: Tree) -> str:
    marked = [name for mark, name in _MARKS.items() if mark in tree.paths]
    if "workspaces" in manifest_of(tree, "") and "pnpm-workspace.yaml" not in tree.paths:
        marked.sort(key=lambda name: name == "pnpm")  # it would not install the members
    return _pinned(tree)[0] or next(iter(marked), "npm")


def installer_lines(tree: Tree, installer: str) -> Iterator[str]:
    """The commands that fetch an installer."""
    name, version = _pinned(tree)
    if installer == "pnpm":
        yield from _pnpm(tree, version)
    elif installer == "bun":
        yield f"npm install --global --allow-scripts=bun bun@{version if name == 'bun' else 1}"
    elif installer == "yarn":
        # Yarn 1 hands over to a later Yarn that the repository holds.
        is_fetched = version[:2] not in ("", "1.") and "yarnPath" not in text_of(tree, ".yarnrc.yml")
        yield f"npm install --global {f'@yarnpkg/cli-dist@{version}' if is_fetched else 'yarn@1'}"


def install_line(tree: Tree, installer: str) -> str:
    """The command that installs a project's dependencies."""
    if installer == "npm":
        return npm_install(tree, "")
    if installer == "pnpm":
        return "CI=true pnpm install --frozen-lockfile" if _lock_version(tree) else "CI=true pnpm install"
    return f"{installer} install"


def forgiving_install(installer: str, filters: str = "") -> list[str]:
    """Commands that install all that can be downloaded, and then put the project's files back."""
    install = _UNFROZEN[installer] + filters
    lines = [_MAKE_ALL_OPTIONAL, RETRY_SOON]
    if (
        installer == "npm"
    ):  # its lock file often holds the binaries of only one system, and npm adds no others
        lines.append(f"rm -f {' '.join(_NPM_LOCKS)}")
    if installer == "pnpm":  # its usual layout fails on a skipped package that has a program
        install += f" || {install} --config.node-linker=hoisted"
    lines.append(install)
    if installer != "yarn":
        lines.append(rebuild_line(installer, filters))
    return [*lines, "git checkout -- ."]


def rebuild_line(installer: str, filters: str) -> str:
    """Builds the dependencies as far as they can be built. Many tests need none that fails."""
    rebuild = f"pnpm rebuild --recursive{filters}" if installer == "pnpm" else "npm rebuild"
    return f"{rebuild} || true"


def has_npm_lock(tree: Tree, folder: str) -> bool:
    return any(posixpath.join(folder, name) in tree.paths for name in _NPM_LOCKS)


def npm_install(tree: Tree, folder: str) -> str:
    if has_npm_lock(tree, folder):
        return "npm ci --no-audit --no-fund"
    # The installer that locked a package apart accepts conflicts between peers, which npm refuses.
    return f"npm install{' --force' if folder else ''} --no-audit --no-fund"


def _pinned(tree: Tree) -> tuple[str, str]:
    """The installer and its version, as `packageManager` gives them."""
    found = re.match(r"(npm|pnpm|yarn|bun)@(\d[\d.]*\d)", str(manifest_of(tree, "").get("packageManager")))
    return (found[1], found[2]) if found else ("", "")


def _lock_version(tree: Tree) -> str:
    found = re.search(r"lockfileVersion: '?(\d+)", text_of(tree, "pnpm-lock.yaml"))
    return found[1] if found else ""


def _pnpm(tree: Tree, pinned: str) -> Iterator[str]:
    major = int(pinned.partition(".")[0] or _PNPM_BY_LOCK.get(_lock_version(tree), 10))
    if node_major() < 22:
        major = min(major, _NEWEST_PNPM_BEFORE_NODE_22)
    # A later pnpm replaces itself with the pinned version, in a way that fails on many mirrors.
    yield f"npm install --global pnpm@{pinned if major > _NEWEST_PNPM_BEFORE_NODE_22 else major}"
    if major == _NEWEST_PNPM_BEFORE_NODE_22:  # or it would fetch the pinned version, which may not run here
        yield "echo manage-package-manager-versions=false >> ~/.npmrc"


@cache
def node_major() -> int:
    """Of this machine. Without Node, a current one is assumed."""
    try:
        printed = subprocess.run(["node", "--version"], capture_output=True, text=True, timeout=30).stdout
        return int(printed.lstrip("v").partition(".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return 24
