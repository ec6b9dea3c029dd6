"""Setup runs again only when something that it used has changed, and commits share it safely."""

import os
import threading

import pytest
from support.experiments import FILES, make_experiment
from support.repos import commit

from doclift import cache
from doclift.errors import InputError
from doclift.files import remove_tree
from doclift.runner.prepared import prepare
from doclift.sandbox import Command
from doclift.spec.load import load_experiment
from doclift.workspace import store
from doclift.workspace.snapshot import Snapshot


def set_up(path):
    """How many commands had to run for the experiment's first task, and its base."""
    said = []
    with prepare(load_experiment(path), said.append) as prepared:
        base = prepared.base_of(next(iter(prepared.experiment.tasks.values())))
    return len(said), base


def tool(folder, name, text="#!/bin/sh\n"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)
    return folder


def test_another_experiment_file_or_path_does_not_repeat_setup(tmp_path, monkeypatch):
    path = make_experiment(tmp_path / "repo", setup="just")
    other = path.with_name("other.toml")
    other.write_bytes(path.read_bytes())
    first = tool(tmp_path / "first", "just")
    usual = os.environ["PATH"]
    unused = tool(tmp_path / "unused", "hatch")
    monkeypatch.setenv("PATH", f"{unused}:{first}:{usual}")
    runs, base = set_up(path)
    assert runs == 1
    assert set_up(other)[0] == 0

    no_tool = tool(tmp_path / "scripts", "mine")
    new_tool = tool(tmp_path / "new", "pdm")
    shadowed = tool(tmp_path / "second", "just", "#!/bin/sh\ntrue\n")
    monkeypatch.setenv("PATH", f"{no_tool}:{first}:{usual}:{new_tool}:{shadowed}")
    runs, again = set_up(path)
    assert (runs, again.folder, again.identity) == (0, base.folder, base.identity)

    monkeypatch.setenv("PATH", f"{shadowed}:{first}:{usual}")
    runs, again = set_up(path)
    assert (runs, again.identity) == (1, base.identity)


def test_many_bases_keep_no_descriptor_and_are_not_cleaned_away(tmp_path):
    experiment = load_experiment(make_experiment(tmp_path))
    commits = [commit(tmp_path, {"app.py": f"{number}\n"}) for number in range(4)]
    with prepare(experiment) as prepared:
        before = len(os.listdir("/dev/fd"))  # noqa: PTH208
        bases = [prepared.base(experiment.repo, id) for id in commits]
        assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208
        assert cache.clean().in_use["bases"]
        assert all((base.files / "app.py").exists() for base in bases)
    assert cache.clean().removed["bases"]
    assert not any(base.folder.exists() for base in bases)


SETUP = """
mkdir -p deps ~/.local/bin; cp -r $(ls | grep -v deps) deps/; echo pinned >> lock; echo made > generated
printf '#!/bin/sh\\ncat %s/app.py\\n' "$PWD" > ~/.local/bin/app; chmod +x ~/.local/bin/app
"""
LOOK = "app; ls deps; cat lock deps/lock generated; git status --porcelain"


@pytest.mark.parametrize("sandbox", [{}, {"kind": "process"}])
@pytest.mark.parametrize("build", [None, "app >> deps/lock"])
def test_commits_share_a_setup_and_none_of_their_source(tmp_path, sandbox, build):
    experiment = load_experiment(make_experiment(tmp_path, files=FILES | {"lock": "v1\n"}, sandbox=sandbox))
    old = commit(tmp_path, {"app.py": "old\n"})
    fixed = commit(tmp_path, {"app.py": "fixed\n", "generated": "committed\n"})
    upgraded = commit(tmp_path, {"lock": "v2\n"})
    said = []

    def look(id):
        snapshot = Snapshot(prepared.base(experiment.repo, id, SETUP, ("/lock",), build), {})
        with prepared.host.sandbox.open(snapshot.layers, snapshot.home_layers) as box:
            return box.run(Command(["sh", "-c", LOOK], 60)).stdout.decode().split()

    def expected(source, lock, generated):
        built = [source] if build else []
        return [source, "lock", lock, "pinned", lock, *built, generated]

    with prepare(experiment, said.append) as prepared:
        assert look(fixed) == expected("fixed", "v1", "committed")
        assert look(old) == expected("old", "v1", "made")
        assert sum("mkdir" in line for line in said) == 1
        assert look(upgraded) == expected("fixed", "v2", "committed")
        assert sum("mkdir" in line for line in said) == 2


def test_a_setup_that_needs_an_unlisted_file_says_so(tmp_path):
    path = make_experiment(tmp_path, setup="cat app.py", setup_files="README.md")
    with pytest.raises(InputError, match="It sees only `setup_files`"):
        set_up(path)
    path.write_text(path.read_text().replace("setup_files", "build").replace("README.md", "false"))
    with pytest.raises(InputError, match="build: `false` failed"):
        set_up(path)


def test_a_failed_setup_is_reported_before_its_folder_is_deleted(tmp_path, monkeypatch):
    reported = threading.Event()
    waited = []

    def remove_slowly(path):
        if (path / "files/left").exists():
            waited.append(reported.wait(10))
        remove_tree(path)

    monkeypatch.setattr(store, "remove_tree", remove_slowly)
    with prepare(load_experiment(make_experiment(tmp_path, setup="touch left; false"))) as prepared:
        with pytest.raises(InputError, match="failed with status 1"):
            prepared.base_of(next(iter(prepared.experiment.tasks.values())))
        reported.set()
    assert waited == [True]


def test_a_base_counts_its_shared_setup_toward_the_caches_size(tmp_path):
    _, base = set_up(
        make_experiment(tmp_path, setup="head -c 3M /dev/urandom > big", setup_files="README.md")
    )
    assert int((base.folder / "size").read_text()) == pytest.approx(cache.disk_usage(base.folder), rel=0.1)
