"""What a person at a terminal sees: the version, colour, narrow windows and completion."""

import os
import pty
import re
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest
from support.cli import doclift
from support.repos import make_repo

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349]\d|10\d)(?:;\d+)*m")
STYLE = re.compile(r"\x1b\[[\d;]*m")


def at_terminal(*args, columns=80, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "LANG": "C.UTF-8", "TERM": "xterm"}
    argv, shown = [sys.executable, "-m", "doclift", *map(str, args)], b""
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env | variables):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


@pytest.fixture
def scorecard(tmp_path):
    rows = [
        f"task{task},{arm},{repeat},{arm == 'with'},0.25,123456,7890,61.5"
        for task in range(4)
        for arm in ("without", "with")
        for repeat in (1, 2, 3)
    ]
    path = tmp_path / "scorecard.csv"
    path.write_text("\n".join(["task,arm,repeat,passed,cost_usd,input_tokens,output_tokens,seconds", *rows]))
    return path


def test_version():
    assert doclift("--version").stdout == f"doclift {version('doclift')}\n"


@pytest.mark.parametrize("control", ["without", "no-such-arm"], ids=["verdict", "error"])
def test_no_color_takes_away_only_the_colour(scorecard, control):
    coloured = at_terminal("report", scorecard, "--control", control)
    plain = at_terminal("report", scorecard, "--control", control, NO_COLOR="1")
    assert COLOUR.search(coloured) and not COLOUR.search(plain)
    assert STYLE.sub("", plain) == STYLE.sub("", coloured)


def test_a_narrow_terminal_gets_every_word_and_figure_whole(scorecard):
    wide, narrow = (
        STYLE.sub("", at_terminal("report", scorecard, "--control", "without", columns=columns))
        for columns in (120, 40)
    )
    assert max(map(len, narrow.splitlines())) <= 40
    words = re.compile(r"[\w$%.,]*\w")
    assert {"131,346", "$3.00"} <= set(words.findall(wide)) <= set(words.findall(narrow))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("re", ["review", "report", "regrade"]), ("run --pi", ["--pilot"]), ("context se", ["search", "serve"])],
)
def test_bash_completes_commands_and_their_options(typed, offered):
    script = f"""
        eval "$(doclift --show-completion)"
        COMP_WORDS=(doclift {typed}) COMP_CWORD={len(typed.split())}
        _doclift_completion doclift
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([shutil.which("bash"), "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == offered, done.stderr


def test_a_command_to_copy_is_not_broken_across_lines(tmp_path):
    rule = "- Keep every amount of money in whole cents, and never in a float.\n"
    root = make_repo(tmp_path / "shop", {"AGENTS.md": rule * 2})
    shown = STYLE.sub("", at_terminal("review", root, "--free", columns=40))
    assert f"git apply {next(root.glob('.doclift/runs/*/review.patch'))}" in shown
