"""What each agent accepts and refuses, before anything is started."""

import json
from pathlib import Path

import pytest
from support.solver import CLIS

from doclift.agents import KINDS, Assignment, make_agent, npm_package
from doclift.errors import InputError
from doclift.gateway import Price
from doclift.records.transcript import Exchange, Part, Transcript
from doclift.spec.experiment import AgentSpec

LOCAL = "http://127.0.0.1:4000"


def agent(kind, **keys):
    return make_agent(AgentSpec(kind=kind, **keys))


@pytest.mark.parametrize(
    ("kind", "keys", "key", "words"),
    [
        ("claud", {}, "kind", 'Did you mean "claude"?'),
        ("no_such_module:Mine", {}, "kind", "PYTHONPATH"),
        ("json:JSONDecoder", {}, "kind", "lacks program"),
        ("claude", {"effort": "hihg"}, "effort", 'Did you mean "high"?'),
        ("claude", {"api": "openai"}, "api", "proxy"),
        ("claude", {"command": ["claude"]}, "command", "executable"),
        ("codex", {"tools": ["read", "edit"]}, "tools", "through its shell"),
        ("gemini", {"model": "gemini-2.5-pro", "effort": "low"}, "effort", "Gemini 3"),
        ("gemini", {"effort": "low"}, "model", "missing"),
        ("opencode", {}, "model", "missing"),
        ("opencode", {"model": "anthropic/claude-sonnet-4-5"}, "api", "without a provider"),
        ("pi", {"model": "gpt-5.5", "tools": ["read", "subagents"]}, "tools", 'no "subagents"'),
        ("pi", {"model": "m1"}, "api", "does not tell"),
        ("chat", {"model": "gpt-5.5", "tools": ["read"]}, "tools", 'no "read"'),
        ("chat", {"model": "gpt-5.5", "tools": ["web"]}, "tools", 'no "web"'),
        ("chat", {"model": "gpt-5.5", "args": ["-v"]}, "args", "no program"),
        ("command", {}, "command", "missing"),
        ("command", {"command": ["sh"], "effort": "low"}, "effort", "own option"),
        ("command", {"command": ["sh"], "base_url": LOCAL}, "api", "missing"),
    ],
)
def test_a_key_that_cannot_be_honoured_is_refused_by_name(kind, keys, key, words):
    with pytest.raises(InputError) as raised:
        agent(kind, **keys)
    assert raised.value.key == key
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "keys", "words"),
    [
        ("claude", {}, "claude setup-token"),
        ("codex", {}, "CODEX_ACCESS_TOKEN"),
        ("gemini", {"base_url": "https://proxy.example.com"}, "GEMINI_API_KEY"),
        ("claude", {"base_url": LOCAL, "api_key_env": "MY_KEY"}, "MY_KEY is not set"),
        ("command", {"command": ["sh"], "api": "openai"}, "OPENAI_API_KEY"),
    ],
)
def test_a_missing_key_is_refused_with_what_to_export(kind, keys, words):
    with pytest.raises(InputError, match=words):
        agent(kind, **keys).upstream({"MY_KEY": " ", "ANTHROPIC_API_KEY": ""})


def test_local_servers_and_command_agents_may_do_without_a_key():
    assert agent("claude", base_url=LOCAL).upstream({}).key is None
    remote = agent("command", command=["sh"], api="openai", base_url="https://llm.example.com/v1")
    assert remote.upstream({}).key is None
    assert agent("command", command=["sh"]).upstream({"OPENAI_API_KEY": "sk-1"}) is None


def test_a_key_wrapped_over_two_lines_is_refused_without_being_shown():
    with pytest.raises(InputError, match="line break") as raised:
        agent("claude").upstream({"ANTHROPIC_API_KEY": "sk-first\nsecond"})
    assert "sk-first" not in str(raised.value)


def test_a_subscription_is_used_only_when_there_is_no_api_key():
    both = {"OPENAI_API_KEY": "sk-1\n", "CODEX_ACCESS_TOKEN": "token"}
    paid, subscribed = (
        agent("codex").upstream(both),
        agent("codex", api_key_env="CODEX_ACCESS_TOKEN").upstream(both),
    )
    assert (paid.key, paid.bearer, paid.base_url) == ("sk-1", False, "https://api.openai.com/v1")
    assert (subscribed.bearer, subscribed.base_url) == (True, "https://chatgpt.com/backend-api/codex")
    assert agent("claude", api_key_env="MINE").upstream({"MINE": "sk-ant-oat01-x"}).bearer


def test_web_tools_and_prices_reach_the_gateway():
    keys = {"base_url": LOCAL, "price": {"input": 1.0, "output": 2.0}}
    assert not agent("claude", **keys).upstream({}).web
    upstream = agent("claude", tools=["read", "web"], **keys).upstream({})
    assert (upstream.web, upstream.price) == (True, Price(1, 2))


def test_a_command_agent_is_told_its_model_servers_and_gateway():
    mine = agent("command", command=["sh", "run.sh"], args=["-v"], api="openai", base_url=LOCAL, model="m1")
    servers = {"notes": "http://127.0.0.1:1/mcp/notes"}
    launch = mine.launch(
        Assignment("/fix", "/bin/sh", "/w", "/h", "/x", "http://127.0.0.1:1", "dummy", servers)
    )
    assert (launch.argv, launch.stdin) == (["/bin/sh", "run.sh", "-v"], b"/fix")
    assert launch.env == {
        "DOCLIFT_USAGE": "/x/usage.json",
        "DOCLIFT_MODEL": "m1",
        "DOCLIFT_MCP": json.dumps(servers),
        "OPENAI_BASE_URL": "http://127.0.0.1:1/v1",
        "OPENAI_API_BASE": "http://127.0.0.1:1/v1",
        "OPENAI_API_KEY": "dummy",
    }


@pytest.mark.parametrize(
    ("stdout", "done", "answer"),
    [
        (b'{"type":"result","result":"Fixed."}\n', True, "Fixed."),
        (b'warning\n{"type":"result","result":"Fixed."}\n{"type":"sys', True, "Fixed."),
        (b'{"type":"result","result":"Wait."}\n{"type":"system"}\n', False, "Wait."),
        (b'{"type":"result","is_error":true,"result":"API Error"}\n', True, "On the wire."),
        (b'{"type":"result","result":"Fix', False, "On the wire."),
        (b'{"type":[]}\n\xff\n\n', False, "On the wire."),
        (b"", False, "On the wire."),
    ],
)
def test_output_that_is_cut_off_or_noisy_is_read_as_far_as_it_goes(stdout, done, answer):
    parts = [Part(role="assistant", text="On the wire."), Part(role="assistant", text="A subagent's.")]
    transcript = Transcript(parts=parts, exchanges=[Exchange(received=[0]), Exchange(thread=1, received=[1])])
    assert agent("claude").is_done(bytearray(stdout)) == done
    assert agent("claude").answer(stdout, transcript) == answer


def test_the_versions_named_are_those_that_are_tested_and_documented():
    root = Path(__file__).parents[2]
    pinned = json.loads((root / "scripts/agents/package.json").read_text())["dependencies"]
    named = {kind: package for kind in KINDS if (package := npm_package(kind))}
    assert named.keys() == CLIS.keys()
    for name, _, version in (package.rpartition("@") for package in named.values()):
        assert pinned[name] == version
        assert version in (root / "docs/agents.md").read_text()
