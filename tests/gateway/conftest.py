import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.model import FaultyModel, in_order, upstream_for

from doclift.gateway import Gateway


@pytest.fixture
def gateway():
    with Gateway() as gateway:
        yield gateway


@pytest.fixture
def new_folder():
    """A socket's path must be short, and pytest's folders are not."""
    with ExitStack() as stack:
        yield lambda: Path(stack.enter_context(tempfile.TemporaryDirectory()))


@pytest.fixture
def serve(gateway, new_folder):
    """A model that gives these replies, and a channel to it."""

    @contextmanager
    def serve(*replies, protocol="anthropic", upstream=None, **options):
        with FaultyModel(in_order(*replies)) as model:
            settings = upstream_for(model, protocol, **upstream or {})
            with gateway.open(new_folder(), settings, **options) as channel:
                yield model, channel

    return serve
