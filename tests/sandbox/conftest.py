import os
from pathlib import Path

import pytest
from support import containers
from support.sandboxes import sandbox_in

KINDS = {
    "process": {"kind": "process"},
    "bwrap": {},
    "bwrap_copy": {"workspace": "copy"},
    "podman": {"kind": "container", "engine": "podman", "image": containers.PYTHON_IMAGE},
}


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.path.parent != Path(__file__).parent or _belongs(item)]


def _belongs(item):
    if "[bwrap_copy" in item.name:  # it differs from an overlay only in how files get there
        return any(word in item.name for word in ("layer", "link", "mess"))
    # Root runs the tests that need Podman as an ordinary user, through test_ordinary_user.py.
    return os.geteuid() != 0 or not ("podman" in item.fixturenames or "[podman" in item.name)


@pytest.fixture(scope="session")
def podman():
    with containers.rootless_podman():
        containers.import_python_image()
        yield containers.podman


@pytest.fixture(scope="module", params=KINDS)
def spec(request):
    if request.param == "podman":
        request.getfixturevalue("podman")
    return KINDS[request.param]


@pytest.fixture(scope="module")
def sandbox(spec, tmp_path_factory):
    return sandbox_in(tmp_path_factory.mktemp("sandbox"), **spec, memory_mb=512, processes=64)


@pytest.fixture
def isolated(sandbox):
    if not sandbox.isolated:
        pytest.skip("the process sandbox does not promise this")
    return sandbox
