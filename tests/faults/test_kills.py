"""SIGKILL at seeded moments, and then the same command again."""

import json
import random
import time
import uuid

import pytest
from support.cli import start
from support.experiments import OBEDIENT, make_experiment, priced, run
from support.machine import processes_with, wait_for

pytestmark = pytest.mark.long


def records(out):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in out.glob("trials/*/*/[ag]*.json")}


def noted_dollars(attempt):
    if (attempt / "attempt.json").exists():
        return json.loads((attempt / "attempt.json").read_text())["usage"]["cost_usd"]
    return sum(path.read_text().count("\n") for path in attempt.glob("spend.jsonl"))


def kill_at_a_moment(process, out, dice):
    """One in five falls in the start-up, when the base and the run folder are made."""
    claimed = len(list(out.glob("trials/*/*/")))
    if dice.random() < 0.2 or not out.exists():
        time.sleep(dice.uniform(0.5, 2.5))
    else:
        wait_for(lambda: len(list(out.glob("trials/*/*/"))) > claimed or process.poll() is not None)
        time.sleep(dice.uniform(0, 0.25))
    process.kill()
    assert (process.communicate(), process.returncode)[1] == -9


@pytest.mark.timeout(900)
def test_fifty_kills_lose_no_finished_attempt_and_repeat_none(tmp_path, user_folders):
    marker, out, dice, kept = uuid.uuid4().hex, tmp_path / "run", random.Random(9), {}
    script = f"sh -c 'sleep 600; :' {marker} & sleep 0.1; {priced(1)}{OBEDIENT}"
    path = make_experiment(tmp_path / "repo", script, tasks="abcde", repeats=20, retries=50)
    for _ in range(50):
        with start("run", path, "--yes", "--out", out) as process:
            kill_at_a_moment(process, out, dice)
        wait_for(lambda: not processes_with(marker), 20)
        assert kept.items() <= (kept := records(out)).items()

    report = run(path, "--out", out)
    assert kept.items() <= records(out).items()
    assert {(t["arm"], t["outcome"]) for t in report["trials"]} == {("with", "pass"), ("without", "fail")}
    for trial in out.glob("trials/*/"):
        whole = [int(record.parent.name) for record in trial.glob("*/attempt.json")]
        assert whole == [len(list(trial.glob("*/")))]  # one attempt finished, and none came after it
    attempts = list(out.glob("trials/*/*/"))
    assert len(attempts) > len(report["trials"]) == 200
    assert report["spend_usd"] == sum(map(noted_dollars, attempts)) >= 200
    assert not list((user_folders / "cache/scratch").iterdir())
    assert not processes_with(user_folders, "mountinfo")
