"""A trial that could not be measured is blocked: never a failure, and never dropped."""

import threading
import time
from collections import Counter

import pytest
from support.cli import doclift
from support.experiments import ARMS, OBEDIENT, make_experiment, outcomes, run, stored, trial
from support.model import in_order

from doclift.gateway.standin import Reply, StandIn
from doclift.runner.drift import same_model

SOLVE = "echo kumquat > result.txt"
ANSWER = {"checks": [{"name": "feature", "answer_matches": "kumquat"}]}
PREFIXED = {"without": {}, "with": {"prompt_prefix": "Think."}}


def chat_experiment(root, model, tasks="a", **keys):
    agents = {"chat": {"model": "gpt-4.1", "base_url": model.url}}
    return make_experiment(root, tasks=dict.fromkeys(tasks, ANSWER), agents=agents, arms=PREFIXED, **keys)


def test_lost_control_trials_are_no_lift(tmp_path):
    script = f'read prompt; case "$prompt" in "Do "[abcd].) test -f AGENTS.md || exit 75;; esac; {SOLVE}'
    report = run(make_experiment(tmp_path, script, tasks="abcdefghij", retries=1), status=3)
    (comparison,) = report["comparisons"]
    assert (comparison["verdict"], comparison["blocked_pairs"]) == ("withheld", 4)
    assert [comparison[key] for key in ("lift", "interval", "general_interval", "p")] == [None] * 4
    assert comparison["bounds"][0] <= 0 < 0.4 <= comparison["bounds"][1]
    assert Counter((t["outcome"], t["attempts"]) for t in report["trials"]) == {
        ("pass", 1): 16,
        ("blocked", 2): 4,
    }
    assert "4 trials could not be measured" in doclift("report", report["run"]).stdout


def test_caps_count_as_failures_and_outages_do_not(tmp_path):
    script = rf"""
    ask() {{
      curl -sf "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \
        -d '{{"model": "gpt-4.1", "messages": [{{"role": "user", "content": "'$1'"}}]}}'
    }}
    read prompt; test -f AGENTS.md && side=with
    case "$side $prompt" in
      *"Do a." | "with Do b.") while :; do ask go; done;;
      *"Do c.") ask outage; exit 0;;
    esac
    ask go && {SOLVE}"""
    with StandIn(lambda request: Reply.error(500) if "outage" in request.text else Reply("Fine.")) as model:
        agents = {
            "sh": {"kind": "command", "command": ["sh", "-c", script], "api": "openai", "base_url": model.url}
        }
        report = run(
            make_experiment(tmp_path, tasks="abcde", agents=agents, max_turns=3, retries=0), status=3
        )
    expected = {("pass", None): 5, ("fail", "turn-cap"): 3, ("blocked", "provider-error"): 2}
    assert Counter((t["outcome"], t["reason"]) for t in report["trials"]) == expected
    assert report["spend_usd"] > 0
    assert sum(t["input_tokens"] or 0 for t in report["trials"]) == model.billed.input_tokens


def test_a_provider_that_never_answers_is_an_outage_and_no_timeout(tmp_path):
    released = threading.Event()
    with StandIn(lambda _: released.wait(120) and Reply("kumquat")) as model:
        try:
            report = run(chat_experiment(tmp_path, model, timeout=1, retries=0), status=3)
        finally:
            released.set()
    assert [(t["outcome"], t["reason"]) for t in report["trials"]] == [("blocked", "provider-error")] * 2


def test_an_answer_about_rate_limits_is_graded(tmp_path):
    with StandIn(lambda _: Reply("API Error: 429 rate limit exceeded, said the kumquat.")) as model:
        assert outcomes(run(chat_experiment(tmp_path, model))) == ["pass"] * 2


def test_an_agent_that_reads_on_or_leaves_children_and_half_a_line_is_graded(tmp_path):
    report = run(
        make_experiment(
            tmp_path, f"cat >/dev/null; cat; sleep 600 & {SOLVE}; printf '{{\"half\\377'", timeout=60
        )
    )
    assert (trial(report, "with")["outcome"], trial(report, "with")["reason"]) == ("pass", None)
    assert stored(report, "with", "answer").startswith('{"half')


def test_a_crash_can_block_and_blocked_trials_are_retried_only_on_the_record(tmp_path):
    (tmp_path / "state").mkdir()
    script = f"test -f {tmp_path}/state/mended || exit 1; {OBEDIENT}"
    path = make_experiment(
        tmp_path / "repo", script, on_crash="block", sandbox={"mounts": [str(tmp_path / "state")]}
    )
    assert "--retry-blocked" in doclift("run", path, "--yes", status=3).stderr
    (tmp_path / "state/mended").touch()
    assert [(t["outcome"], t["attempts"]) for t in run(path, status=3)["trials"]] == [("blocked", 1)] * 2
    report = run(path, "--retry-blocked")
    assert outcomes(report) == ["fail", "pass"]
    assert [deviation["kind"] for deviation in report["deviations"]] == ["retry-blocked"]


def test_an_agent_that_cannot_start_is_blocked(tmp_path):
    report = run(make_experiment(tmp_path, "no-such-program", arms=ARMS), status=3)
    assert [(t["outcome"], t["reason"], t["attempts"]) for t in report["trials"]] == [
        ("blocked", "not-started", 1)
    ] * 2


def test_an_agent_that_vanishes_pauses_the_run(tmp_path):
    program = tmp_path / "agent"
    program.write_text('#!/bin/sh\necho kumquat > result.txt; rm "$0"\n')
    program.chmod(0o755)
    agents = {"sh": {"kind": "command", "command": [str(program)]}}
    path = make_experiment(tmp_path / "repo", agents=agents, sandbox={"kind": "process"})
    trials = run(path, "--jobs", "1", status=3)["trials"]
    assert [(t["outcome"], t["reason"]) for t in trials] == [("pass", None), ("blocked", "version-changed")]


def test_a_refused_login_pauses_the_run_and_resuming_goes_on(tmp_path):
    with StandIn(in_order(Reply.error(401), Reply("kumquat"))) as model:
        path = chat_experiment(tmp_path, model, "ab")
        paused = doclift("run", path, "--yes", "--jobs", "1", status=3)
        assert "refused the key" in paused.stderr
        assert "same command will resume" in paused.stderr
        assert len(model.requests) == 1
        assert outcomes(run(path)) == ["pass"] * 4


def test_wait_carries_on_after_a_usage_limit(tmp_path):
    def script(request):
        if len(model.requests) > 1:
            return Reply("kumquat")
        return Reply(
            status=429,
            body={
                "error": {
                    "type": "usage_limit_reached",
                    "message": "Limit.",
                    "resets_at": int(time.time()) + 1,
                }
            },
        )

    with StandIn(script) as model:
        done = doclift("run", chat_experiment(tmp_path, model), "--yes", "--wait", "--jobs", "1")
    assert "Waiting for the usage limit" in done.stderr
    assert "2 passed" in done.stdout


def test_a_run_that_only_loses_trials_pauses(tmp_path):
    with StandIn(lambda _: Reply.error(400, "Unknown parameter.")) as model:
        report = run(chat_experiment(tmp_path, model, repeats=10), "--jobs", "1", status=3)
    assert Counter((t["outcome"], t["reason"]) for t in report["trials"]) == {
        ("blocked", "request-refused"): 8,
        ("pending", None): 12,
    }


def test_an_alias_is_no_drift_until_it_resolves_to_another_model(tmp_path):
    dated = [Reply("kumquat", model=f"gpt-4.1-{date}") for date in ("2025-04-14", "2026-01-01")]
    with StandIn(in_order(*dated)) as model:
        report = run(chat_experiment(tmp_path, model), "--jobs", "1", status=3)
    assert [(t["outcome"], t["model"]) for t in report["trials"]] == [
        ("pass", "gpt-4.1-2025-04-14"),
        ("blocked", "gpt-4.1-2026-01-01"),
    ]


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("sonnet", "claude-sonnet-4-5-20250929", True),
        ("claude-sonnet-4-5[1m]", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", True),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5", True),
        ("team-deployment-7", "claude-sonnet-4-5", True),
        ("sonnet", "claude-haiku-4-5", False),
        ("claude-sonnet-4", "claude-sonnet-4-5", False),
        ("claude-opus-4-5", "claude-sonnet-4-5", False),
        ("gpt-4.1", "gpt-4.1-mini", False),
        ("m1", "m2", False),
    ],
)
def test_names_for_the_same_model(asked, answered, same):
    assert same_model(asked, answered, "anthropic") == same
