import json
import sys

import pytest
from support.lessons import ROLES, make_shop, play

from doclift.cli.app import main
from doclift.gateway.standin import StandIn


@pytest.fixture
def roles():
    """What the model replies to each kind of question. A test may change it."""
    return dict(ROLES)


@pytest.fixture
def model(roles, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-dummy")
    with StandIn(play(roles)) as model:
        yield model


@pytest.fixture
def shop(tmp_path, model, monkeypatch):
    monkeypatch.chdir(root := make_shop(tmp_path, model))
    return root


@pytest.fixture
def doclift(monkeypatch, capsys):
    """Runs a command in this process, and gives its JSON, its error or its text."""

    def command(*args, status=0):
        monkeypatch.setattr(sys, "argv", ["doclift", *map(str, args)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, out + err
        return err if status == 2 else json.loads(out) if "--json" in args else out

    return command
