"""In the process sandbox, sends `pip install` to the box's HOME and not into the host's own Python.

Python imports this only outside a virtual environment. Inside one, pip would refuse PIP_USER.
"""

import os
import sys

_words = getattr(sys, "orig_argv", ())[1:3]
if any(word.rpartition("/")[2].rstrip("0123456789.") in ("pip", "-mpip") for word in _words):
    os.environ.setdefault("PIP_USER", "1")
