"""Installing a Node project without its source, so that many commits can share the installation."""

import re
import shlex

from doclift.authoring.mine.stacks.node_installers import (
    RETRY_SOON,
    forgiving_install,
    install_line,
    rebuild_line,
)
from doclift.authoring.mine.stacks.node_packages import (
    Manifest,
    manifest_of,
    needs_of,
    packages_in,
    workspace_globs,
)
from doclift.authoring.mine.stacks.stack import SHOWCASE, SharedSetup, inside, is_member, text_of
from doclift.authoring.roles import is_named_test
from doclift.git import Tree

_FILES = (
    *("/package-lock.json", "/npm-shrinkwrap.json", "/.npmrc", "/pnpm-*.yaml", "/.pnpmfile.*", "*.patch"),
    *("/yarn.lock", "/.yarnrc*", "/.yarn/", "/bun.lock*", "/bunfig.toml"),
)
# A second copy of the packages, which every base would carry.
_STORES = {"pnpm": "~/.local/share/pnpm/store", "bun": "~/.bun/install/cache"}
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_NEEDS_NO_SOURCE = re.compile(
    r"(?:(?:npx|bunx|pnpm|yarn)(?: exec| -[\w-]+)* )?"
    r"(?:husky|simple-git-hooks|lefthook|only-allow|is-ci|patch-package|true|exit|git config)\b"
)


def shared_setup(tree: Tree, installer: str, tools: list[str], *, is_forgiving: bool) -> SharedSetup | None:
    """`None` where installing copies one of the project's folders, or where Yarn runs its scripts."""
    globs = workspace_globs(tree, "")
    members = [folder for folder in packages_in(tree) if not folder or is_member(folder, "", globs)]
    manifests = {folder: manifest_of(tree, folder) for folder in members}
    left_out = _showcases(tree, manifests) if installer == "pnpm" else []
    installed = [manifest for folder, manifest in manifests.items() if folder not in left_out]
    is_copied = any(_is_copied(manifest, installer) for manifest in installed)
    if is_copied or "injectWorkspacePackages" in text_of(tree, "pnpm-workspace.yaml"):
        return None
    has_scripts = any(map(_has_own_scripts, installed))
    if installer == "yarn" and has_scripts:
        return None
    filters = "".join(f" --filter {shlex.quote(f'!./{folder}')}" for folder in left_out)
    install = install_line(tree, installer) + filters
    if is_forgiving:
        lines = forgiving_install(installer, filters)
    elif installer == "yarn":
        lines = [install]
    else:
        without_scripts = f"{install} --ignore-scripts; {rebuild_line(installer, filters)}"
        lines = [RETRY_SOON, without_scripts if has_scripts else f"{install} || {{ {without_scripts}; }}"]
    if installer in _STORES:
        lines.append(f"rm -rf {_STORES[installer]}")
    has_others = globs or re.search("'(?:file|link):", str(manifests[""]))
    files = ["package.json" if has_others else "/package.json", *_FILES]
    return SharedSetup([*tools, *lines], files, skips_scripts=has_scripts)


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
