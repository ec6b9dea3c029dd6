"""Real Claude Code and Codex through LiteLLM's proxy, the documented way to Bedrock and Vertex.

The scripted model stands behind the proxy, so every reply that the gateway reads is written by LiteLLM.
"""

import json

import pytest
from support.cli import doclift
from support.experiments import RULE, make_experiment, run, trial
from support.servers import litellm
from support.solver import Shell, solver, when_told

from doclift.gateway.standin import StandIn
from doclift.records.usage import Usage

KEY = "sk-the-proxys-own-key-0123456789"
PROVIDER_KEY = "sk-the-providers-key"
PRICE = {"input": 3.0, "output": 15.0}

# The names that the proxy serves, and the models behind them.
MODELS = {
    "claude-sonnet-4-6": "anthropic/claude-sonnet-4-6",
    "gpt-5.5": "openai/gpt-5.5",
    "team-claude": "anthropic/claude-sonnet-4-6",
    "team-gpt": "openai/gpt-5.5",
}


pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def provider():
    with StandIn(when_told(RULE, solver(Shell("echo kumquat > result.txt")))) as model:
        yield model


@pytest.fixture(scope="module")
def proxy(provider, tmp_path_factory):
    paths = {"anthropic": "", "openai": "/v1"}
    models = {}
    for name, model in MODELS.items():
        address = provider.url + paths[model.partition("/")[0]]
        models[name] = {"model": model, "api_base": address, "api_key": PROVIDER_KEY}
    with litellm(tmp_path_factory.mktemp("litellm"), models, KEY) as server:
        yield server


@pytest.fixture
def model(provider):
    provider.requests.clear()
    provider.billed = Usage()
    return provider


def experiment_for(proxy, folder, kind, **keys):
    agent = {"base_url": proxy.url, "api_key_env": "LITELLM_KEY"} | keys
    return make_experiment(folder / "repo", agents={kind: agent})


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("claude", {"model": "claude-sonnet-4-6"}),
        ("codex", {"model": "gpt-5.5"}),
        ("claude", {"model": "team-claude", "price": PRICE}),
        # Here the proxy also translates to the other provider's protocol.
        ("claude", {"model": "team-gpt", "price": PRICE}),
        ("codex", {"model": "team-claude", "price": PRICE}),
    ],
    ids=lambda value: value if isinstance(value, str) else value["model"],
)
def test_a_task_is_solved_and_tokens_equal_what_was_billed(kind, keys, proxy, model, tmp_path):
    report = run(experiment_for(proxy, tmp_path, kind, **keys), env={"LITELLM_KEY": KEY})
    assert trial(report, "with")["outcome"] == "pass"
    assert trial(report, "without")["outcome"] == "fail"
    assert any(request.results for request in model.requests)
    for key in ("input_tokens", "cached_tokens", "output_tokens"):
        assert sum(t[key] for t in report["trials"]) == getattr(model.billed, key) > 0, key
    assert all(t["cost_usd"] > 0 for t in report["trials"])
    assert all(PROVIDER_KEY in str(list(r.headers.values())) + r.path for r in model.requests)


@pytest.mark.parametrize(("kind", "served"), [("claude", "claude-sonnet-4-6"), ("codex", "gpt-5.5")])
@pytest.mark.parametrize("reason", ["login-refused", "model-refused"])
def test_a_refusal_pauses_the_run_at_the_first_reply(kind, served, reason, proxy, model, tmp_path):
    key = "sk-a-wrong-key-0123456789" if reason == "login-refused" else KEY
    name = "team-typo" if reason == "model-refused" else served
    experiment = experiment_for(proxy, tmp_path, kind, model=name, price=PRICE)
    asked_before = proxy.log.count('"POST /')
    done = doclift("run", experiment, "--yes", "--json", "--jobs=1", env={"LITELLM_KEY": key}, status=3)
    assert [t["reason"] for t in json.loads(done.stdout)["trials"] if t["reason"]] == [reason], done.stderr
    assert "The same command will resume it" in done.stderr
    assert proxy.log.count('"POST /') - asked_before == 1
    assert not model.requests
