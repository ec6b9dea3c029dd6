"""Installing a Node project without its source, so that many commits can share the installation."""

import re
import shlex
from typing import Any

from doclift.authoring.mine.stacks.stack import SharedSetup, inside, text_of
from doclift.authoring.roles import is_named_test
from doclift.git import Tree

Manifest = dict[str, Any]

_FILES = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "/patches/"),
    *("/pnpm-*.yaml", "/.pnpmfile.*", "/yarn.lock", "/.yarnrc*", "/.yarn/"),
)
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_NEEDS_NO_SOURCE = re.compile(
    r"(?:(?:npx|pnpm|yarn)(?: exec| -[\w-]+)* )?"
    r"(?:husky|simple-git-hooks|lefthook|only-allow|is-ci|patch-package|true|exit|git config)\b"
)
SHOWCASE = re.compile(r"(?:^|/)(?:docs?|website|www|site|examples?|demos?|playgrounds?|bench\w*)(?:/|$)")


def shared_setup(
    tree: Tree, installer: str, setup: list[str], manifests: dict[str, Manifest]
) -> SharedSetup | None:
    """`None` where installing copies one of the project's folders, or where Yarn runs its scripts."""
    left_out = _showcases(tree, manifests) if installer == "pnpm" else []
    installed = [manifest for folder, manifest in manifests.items() if folder not in left_out]
    is_copied = any(_is_copied(manifest, installer) for manifest in installed)
    if is_copied or "injectWorkspacePackages" in text_of(tree, "pnpm-workspace.yaml"):
        return None
    has_scripts = any(map(_has_own_scripts, installed))
    if installer == "yarn":
        return None if has_scripts else SharedSetup(setup, list(_FILES))
    filters = "".join(f" --filter {shlex.quote(f'!./{folder}')}" for folder in left_out)
    install = setup[-1] + filters
    # Dependencies still get built, as far as they can be. Many tests need none that fails.
    rebuild = "npm rebuild" if installer == "npm" else f"pnpm rebuild --recursive{filters}"
    lenient = f"{install} --ignore-scripts; {rebuild} || true"
    last = lenient if has_scripts else f"{install} || {{ {lenient}; }}"
    lines = [*setup[:-1], last]
    if installer == "pnpm":
        lines.append("rm -rf ~/.local/share/pnpm/store")  # a second copy, which every base would carry
    return SharedSetup(lines, list(_FILES), skips_scripts=has_scripts)


def needs_of(manifest: Manifest) -> set[str]:
    """The names of the packages that a package depends on."""
    needs: set[str] = set()
    for key in ("dependencies", "devDependencies", "peerDependencies"):
        needs.update(inside(manifest, key))
    return needs


def _showcases(tree: Tree, manifests: dict[str, Manifest]) -> list[str]:
    """The sites and examples that have no tests and that nothing needs. They are often the bulk."""
    if "pnpm-workspace.yaml" not in tree.paths:
        return []
    tests = list(filter(is_named_test, tree.paths))
    folders = []
    for folder in filter(SHOWCASE.search, manifests):
        is_needed = any(manifests[folder].get("name") in needs_of(other) for other in manifests.values())
        if not is_needed and not any(path.startswith(f"{folder}/") for path in tests):
            folders.append(folder)
    return folders


def _has_own_scripts(manifest: Manifest) -> bool:
    """Whether installing a package runs a script that needs its source."""
    scripts = inside(manifest, "scripts")
    commands = []
    for name in _INSTALL_SCRIPTS:
        commands += re.findall(r"[^&|;\s][^&|;]*", str(scripts.get(name, "")))
    return not all(map(_NEEDS_NO_SOURCE.match, commands))


def _is_copied(manifest: Manifest, installer: str) -> bool:
    """Whether a package depends on a copy of one of the project's files. npm only links to a folder."""
    local = re.findall(r"'file:([^']*)'", str(manifest))
    if installer == "npm":
        return any(path.endswith((".tgz", ".tar", ".tar.gz")) for path in local)
    return "dependenciesMeta" in manifest or bool(local)
