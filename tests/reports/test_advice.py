import re

import pytest
from support.cli import doclift
from support.runs import make_run


@pytest.mark.parametrize("winner", ["with", "without"])
def test_a_clean_sweep_that_is_too_small_says_how_much_more_it_takes(tmp_path, winner):
    run = make_run(tmp_path / "run", lambda t: "pass" if t.arm == winner else "fail", tasks="ab", repeats=1)
    text = " ".join(doclift("report", run.path).stdout.split())
    tasks, repeats = map(int, re.search(r"plan on (\d+) tasks at 1 repeat, or (\d+) repeats", text).groups())
    assert 6 <= tasks <= 12 and 3 <= repeats <= 6
    assert "passed, check by check" not in text, "there is only one"
