"""Reading the manifests of Node packages."""

import posixpath
from typing import Any

import yaml

from doclift.authoring.mine.stacks.stack import inside, list_in, table_of, text_of
from doclift.git import Tree
from doclift.instructions.kinds import set_apart

Manifest = dict[str, Any]


def packages_in(tree: Tree) -> list[str]:
    """The folders that have a package.json of the project's own."""
    manifests = (path for path in tree.paths if path == "package.json" or path.endswith("/package.json"))
    return sorted(posixpath.dirname(path) for path in manifests if not set_apart(path))


def manifest_of(tree: Tree, folder: str) -> Manifest:
    return table_of(tree, posixpath.join(folder, "package.json"))


def needs_of(manifest: Manifest) -> set[str]:
    """The names of the packages that a package depends on."""
    needs: set[str] = set()
    for key in ("dependencies", "devDependencies", "peerDependencies"):
        needs.update(inside(manifest, key))
    return needs


def workspace_globs(tree: Tree, folder: str) -> list[Any]:
    """The members that a folder lists, if it is the root of a workspace."""
    try:
        settings = yaml.safe_load(text_of(tree, posixpath.join(folder, "pnpm-workspace.yaml")))
    except yaml.YAMLError:
        settings = None
    manifest = manifest_of(tree, folder)
    listed = list_in(manifest, "workspaces") or list_in(inside(manifest, "workspaces"), "packages")
    return list_in(settings if isinstance(settings, dict) else {}, "packages") or listed
