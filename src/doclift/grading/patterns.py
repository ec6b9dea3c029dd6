"""Searching what an agent wrote with a user's regular expression, which may backtrack for ever."""

import json
import subprocess
import sys

from doclift.limits import PATTERN_SECONDS

# `re` can be neither interrupted in a thread nor made to let other threads run, so it gets a process.
# That ends itself when its processor time is used up, even if doclift has died.
_SEARCH = """
import json, re, signal, sys
pattern, text, seconds = json.load(sys.stdin)
signal.setitimer(signal.ITIMER_PROF, seconds)
found = re.search(pattern, text, re.MULTILINE)
json.dump(found and found[0][:200], sys.stdout)
"""


def search(pattern: str, text: str) -> str | None:
    """The start of the first match. Raises `TimeoutError` if the search did not end."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _SEARCH],
        input=json.dumps([pattern, text, PATTERN_SECONDS]).encode(),
        capture_output=True,
        start_new_session=True,  # Ctrl-C is ours to handle
    )
    if done.returncode:
        raise TimeoutError(
            f"its pattern did not finish in {PATTERN_SECONDS} seconds. "
            "Take out nested repeats such as (a+)+, then use `doclift regrade`"
        )
    found: str | None = json.loads(done.stdout)
    return found
