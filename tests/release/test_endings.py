"""The names of endings, which stored attempts hold and `reason` reports."""

import json

import pytest
from release.pinning.command import doclift, doclift_json
from release.pinning.pins import assert_pinned
from release.pinning.stored import unpack
from support.experiments import make_experiment

ENDINGS = """
    login-refused usage-limit version-changed interrupted disk-full no-worker rate-limit provider-error
    sandbox-failed service-failed disk-failed worker-lost infrastructure doclift-died model-changed
    not-delivered not-started finished timed-out turn-cap cost-cap context-overflow refusal crashed
    crash-blocked request-refused check-blocked
"""
LATER_ENDINGS = (
    "model-refused address-refused tls-failed doclift-stalled hide-timed-out capped cut-short no-occasion"
)


@pytest.mark.parametrize(
    ("pin", "endings"), [("endings", ENDINGS), ("endings-2", LATER_ENDINGS)], ids=["1", "2"]
)
def test_each_stored_ending_means_what_it_meant(tmp_path, pin, endings):
    unpack("compare", tmp_path)
    path = tmp_path / "finished/trials/a--with--coder--1/1/attempt.json"
    attempt = json.loads(path.read_text())

    def shown(ending):
        path.write_text(json.dumps(attempt | {"ending": ending}))
        return ("show", tmp_path / "finished", "a--with--coder--1")

    unknown = doclift(*shown("never-heard-of"))
    lines = []
    for ending in endings.split():
        assert doclift(*shown(ending)).replace(ending, "never-heard-of") != unknown, ending
        trial = doclift_json(*shown(ending))["trial"]
        lines.append(f"{ending} gives outcome {trial['outcome']} and reason {json.dumps(trial['reason'])}")
    assert_pinned(pin, lines)


@pytest.mark.parametrize(
    ("ending", "script", "keys", "status"),
    [
        ("crashed", "exit 1", {}, 0),
        ("crash-blocked", "exit 1", {"on_crash": "block"}, 3),
        ("infrastructure", "exit 75", {"retries": 0}, 3),
        ("timed-out", "sleep 60", {"timeout": 0.3}, 0),
    ],
)
def test_a_new_attempt_ends_under_the_same_name(tmp_path, ending, script, keys, status):
    report = doclift_json("run", make_experiment(tmp_path, script, **keys), "--yes", status=status)
    assert {trial["reason"] for trial in report["trials"]} == {ending}
