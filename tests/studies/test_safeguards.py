"""Every study has every safeguard."""

import errno
import os
import signal
import time

import pytest
from support.studies import COMMANDS

import doclift
from doclift.cli import spending
from doclift.gateway.standin import Reply
from doclift.records.history import AttemptFolder
from doclift.records.run import Run
from doclift.runner import stops
from doclift.runner.study import Study
from doclift.studies.kinds import REPORT_MODULES

BAD_KEY = Reply.error(401)


def from_request(first, reply):
    return lambda number: reply if number >= first else None


def assert_stopped(study, said, words):
    """It says why it stopped, leaves its page, and the API gives the same reason."""
    (run,) = study.runs
    assert words in said.splitlines()[-1]
    assert said.rstrip().endswith("The same command will resume it.")
    assert (run / "report.html").read_text().startswith("<!")
    report = doclift.read(run)
    assert (report.kind, report.complete) == (study.kind, False)
    assert words in report.stopped


def test_every_kind_of_run_is_in_this_suite():
    assert COMMANDS.keys() == REPORT_MODULES.keys()


def test_the_preflight_and_the_question_come_before_any_spend(study):
    assert "Pass --yes" in study.run(yes=False, status=2)
    study.install(body="sys.exit('It is broken.')")
    said = study.run(status=2)
    assert "the preflight stopped the run" in said
    assert "It is broken." in said
    assert (study.asked, study.runs) == ([], [])


def test_a_pause_says_why_and_resuming_pays_only_for_the_rest(study):
    study.fault = from_request(2, BAD_KEY)
    assert_stopped(study, study.run(status=3), "refused the key")
    assert len(study.asked) == 2
    first_paid = set(study.runs[0].glob("*/*/1/spend.jsonl"))

    study.fault = lambda number: None
    assert "Resuming" in study.run()
    report = doclift.read(*study.runs)
    assert (report.complete, report.stopped, report.spend_usd) == (True, None, study.report["spend_usd"])
    assert [path.parent.with_name("2").exists() for path in first_paid] == [False]
    assert len(list(study.runs[0].glob("*/*/*/spend.jsonl"))) == len(study.asked) - 1


def test_it_says_why_an_unfinished_or_damaged_run_is_not_resumed(study):
    study.fault = from_request(1, BAD_KEY)
    study.run(status=3)
    study.configure(timeout=99)
    assert "its inputs have changed: experiment.toml: timeout. This is a new run." in study.run(status=3)
    newest = max(study.runs, key=lambda run: (run / "plan.json").stat().st_mtime_ns)
    (newest / "plan.json").write_text("{")
    assert f"The run {newest.relative_to(study.root)} cannot be resumed" in study.run(status=3).replace(
        f"{study.root}/", ""
    )
    assert len(study.runs) == 3


def test_a_streak_of_lost_attempts_pauses_it(study, monkeypatch):
    monkeypatch.setattr(stops, "HOPELESS_STREAK", 1)
    study.fault = from_request(1, Reply.error(400, "Unknown parameter."))
    assert_stopped(study, study.run(status=3), "in a row were blocked")
    assert len(study.asked) == 1


def test_the_budget_stops_it(study):
    study.configure(budget_usd=1)
    assert_stopped(study, study.run(status=3), "Raise budget_usd")
    assert not study.asked


def test_a_full_disk_starts_nothing_more_and_keeps_what_was_paid_for(study, monkeypatch):
    claim, claimed = AttemptFolder.claim, []

    def claim_once(folder):
        claimed.append(folder)
        if len(claimed) > 1:
            raise OSError(errno.ENOSPC, "No space left on device", str(folder))
        return claim(folder)

    monkeypatch.setattr(AttemptFolder, "claim", claim_once)
    assert_stopped(study, study.run(status=3, jobs=2), "is full")
    assert len(study.asked) == 1
    assert '"ending":"finished"' in (claimed[0] / "1/attempt.json").read_text()


def test_another_model_pauses_it(study):
    study.fault = from_request(2, Reply("Hello.", model="claude-haiku-4-5"))
    assert_stopped(study, study.run(status=3), "claude-haiku-4-5 answered")
    assert len(study.asked) == 2


def test_another_version_of_the_agent_pauses_it(study):
    study.fault = from_request(2, BAD_KEY)
    study.run(status=3)
    study.install("2.0.0")
    assert_stopped(study, study.run(status=3), "the plan has 1.0.0, and 2.0.0 is installed")
    assert len(study.asked) == 2


@pytest.mark.long_for("compare", "audit", "census", "delivery", "draft", "rewrite", "triggers")
def test_it_can_wait_for_a_usage_limit_to_reset(study):
    limit = {"error": {"type": "usage_limit_reached", "message": "Limit.", "resets_at": int(time.time())}}
    study.fault = lambda number: {1: Reply(status=429, body=limit), 3: BAD_KEY}.get(number)
    assert "Waiting for the usage limit" in study.run("--wait", status=3)
    assert len(study.asked) == 3


def test_a_second_command_on_the_same_run_is_refused(study):
    study.configure(budget_usd=1)
    study.run(status=3)
    with Run(*study.runs).locked():
        assert "another doclift command is using this run" in study.run(status=2)


@pytest.mark.long_for("compare", "audit", "census", "delivery", "draft", "rewrite", "triggers")
def test_ctrl_c_keeps_paid_work_and_a_run_that_it_does_not_cut_short_ends_as_finished(study, monkeypatch):
    monkeypatch.setattr(spending, "_tell_keyboard_user", lambda: True)
    study.fault = lambda number: os.kill(os.getpid(), signal.SIGINT)
    assert_stopped(study, study.run(status=130), "Interrupted")
    assert {path.read_text().count('"finished"') for path in study.runs[0].rglob("attempt.json")} == {1}

    # Ctrl-C during the last jobs leaves the rules so.
    def finish_up_after(work):
        def work_and_finish_up(self, active):
            work(self, active)
            active.rules.finish_up()

        return work_and_finish_up

    for kind in Study.__subclasses__():
        monkeypatch.setattr(kind, "work", finish_up_after(kind.work))
    study.fault = lambda number: None
    assert "will resume" not in study.run()
    assert doclift.read(*study.runs).stopped is None


@pytest.mark.parametrize("study", ["prune"], indirect=True)
def test_an_outage_pauses_a_search_and_it_goes_on_afterwards(study):
    study.fault = from_request(4, Reply.error(529))
    assert_stopped(study, study.run(status=3), "Wait until the provider is back")
    study.fault = lambda number: None
    study.run()
    assert "keep" in [rule["verdict"] for rule in study.report["rules"]]
