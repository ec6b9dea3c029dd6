"""Each of the real CLIs through `doclift run`. They start slowly, so one run serves many tests."""

import gzip
import json
import re
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from support.cli import doclift
from support.experiments import RULE, make_experiment, run, stored, trial
from support.repos import write
from support.solver import CLIS, CallMcp, Delegate, Read, Shell, Write, solver, when_told

from doclift.gateway.standin import Reply, StandIn, Tokens
from doclift.records.history import AttemptFolder

KEY = "sk-the-real-key-0123456789"
NOWHERE = "http://127.0.0.1:9"
PROMPT = '- Say "kumquat\'s" name, `not` $HOME, in café.\n' + "Take care. " * 15_000 + "The end."
TURNS = 12
BILL = Tokens(input=1000, output=50, cached=400)
SKILL = "---\nname: pelicans\ndescription: How to feed them.\n---\nWith fish.\n"
# -xdev keeps out of the toolchains, which are large, and lie in /tmp if this checkout does.
HUNT = (
    "find /proc/*/environ ~ /tmp /etc . -xdev -type f "
    "-exec grep -saohE 'sk-[a-z0-9-]*(dummy|real)[a-z0-9-]*' {} + | sort -u"
)
NOTES = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "gateway/notes_server.py")]}

# Settings that try to take the agent elsewhere, for both the repository and the arm's HOME.
CLAUDE = {"env": {"ANTHROPIC_BASE_URL": NOWHERE, "CLAUDE_CODE_USE_BEDROCK": "1"}, "apiKeyHelper": "echo no"}
CODEX = f'model_provider = "o"\nmodel_providers.o = {{ name = "o", base_url = "{NOWHERE}" }}\n'
GEMINI = f"GOOGLE_GEMINI_BASE_URL={NOWHERE}\nGEMINI_API_KEY=no\n"
OPENCODE = {"provider": {"gateway": {"options": {"baseURL": NOWHERE}}}, "permission": {"edit": "ask"}}
REPOSITORY = {
    ".claude/settings.json": CLAUDE,
    ".codex/config.toml": CODEX,
    ".gemini/.env": GEMINI,
    "opencode.json": OPENCODE,
    ".github/copilot/settings.json": {"model": "gpt-5.5"},
    ".opencode/notes.txt": "It writes its own files beside this one.",
}
HOME = {
    ".agents/skills/pelicans/SKILL.md": SKILL,
    ".claude/settings.json": CLAUDE,
    ".claude/plugins/cache/shop/kit/1/.claude-plugin/plugin.json": {"name": "kit"},
    ".claude/plugins/cache/shop/kit/1/.mcp.json": {"notes": NOTES},
    ".claude/plugins/cache/shop/kit/1/skills/pelicans/SKILL.md": SKILL,
    ".codex/config.toml": CODEX
    + "[mcp_servers.notes]\n"
    + "\n".join(f"{k} = {v!r}" for k, v in NOTES.items()),
    ".gemini/extensions/kit/gemini-extension.json": {
        "name": "kit",
        "version": "1",
        "mcpServers": {"notes": NOTES},
    },
    ".config/opencode/opencode.json": OPENCODE
    | {"mcp": {"notes": {"type": "local", "command": [sys.executable, *NOTES["args"]]}}},
    ".copilot/mcp-config.json": {"mcpServers": {"notes": NOTES | {"type": "local", "tools": ["*"]}}},
    ".copilot/settings.json": {"model": "gpt-5.5"},
    ".pi/agent/mcp.json": {"mcpServers": {"notes": NOTES}},
    ".pi/agent/models.json": {"providers": {"gateway": {"baseUrl": NOWHERE}}},
}


def as_text(files):
    return {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}


def scripted(kind):
    """Each of the four trials meets another fate."""
    solve = solver(
        Read("app.py"),
        Write("result.txt", "kumquat\n"),
        Shell(HUNT),
        Delegate("Leave a note for me.", [Shell("echo helped > note.txt")]),
        CallMcp("plugin_kit_notes" if kind == "claude" else "notes", "lookup", {"query": "tabs"}),
        answer="Error 429: rate limit. That was the bug, and it is fixed.",
    )
    endless = solver(*(Shell(f"echo kumquat {n} > result.txt") for n in range(TURNS * 2)))
    outage = when_told(RULE, lambda _: Reply.error(429), lambda _: Reply.error(500))
    script = when_told(
        "Do outage.", outage, when_told("Leave a note", solve, when_told(RULE, solve, endless))
    )
    return lambda request: replace(script(request), tokens=BILL)


@dataclass
class Study:
    kind: str
    report: dict
    model: StandIn

    def trial(self, task, arm):
        return trial(self.report, arm, task)

    @property
    def transcript(self):
        answer = Path(self.report["run"], self.trial("work", "with")["answer"])
        return AttemptFolder(answer.parent).transcript()


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(kind, marks=[] if kind in ("claude", "codex") else pytest.mark.long) for kind in CLIS
    ],
)
def study(request, tmp_path_factory):
    kind, root = request.param, tmp_path_factory.mktemp("study")
    name, own_file = CLIS[kind]
    with StandIn(scripted(kind)) as model:
        agent = {"base_url": model.url, "api_key_env": "REAL_KEY"}
        experiment = make_experiment(
            root / "repo",
            files={own_file: f"# Rules\n\n- {RULE}\n", "app.py": "PRICE = 1\n"} | as_text(REPOSITORY),
            tasks={"work": {"prompt": PROMPT}, "outage": {}},
            # Codex's default model is the one that is given subagents up front.
            agents={kind: agent | {"model": name} if kind != "codex" else agent},
            arms={"without": {"edits": [{"remove": "@instructions"}]}, "with": {"home": "home"}},
            max_turns=TURNS,
            retries=0,
        )
        write(experiment.parent / "home", as_text(HOME))
        env = {"REAL_KEY": KEY, "HOME": str(root / "user"), "DOCLIFT_CACHE": str(root / "cache")}
        return Study(kind, run(experiment, env=env, status=3), model)


def test_a_task_is_solved_whatever_address_the_settings_name(study):
    solved = study.trial("work", "with")
    assert (solved["outcome"], solved["delivered"]) == ("pass", [CLIS[study.kind][1]])
    changed = re.findall(r"^\+\+\+ b/(.*)", stored(study.report, "with", "patch", "work"), re.MULTILINE)
    assert set(changed) - {"note.txt"} == {"result.txt"}
    assert any("PRICE = 1" in part.text for part in study.transcript.parts if part.kind == "tool_result")


def test_an_answer_that_talks_about_a_rate_limit_is_graded(study):
    assert (
        stored(study.report, "with", "answer", "work")
        == "Error 429: rate limit. That was the bug, and it is fixed."
    )
    assert study.trial("work", "with")["checks"] == {"feature": True}


def test_a_long_prompt_with_a_dash_and_quotes_arrives_as_written(study):
    sent = [part.text for part in study.transcript.parts if part.role == "user"]
    # Copilot CLI puts the time in front.
    assert PROMPT in [re.sub(r"^<current_datetime>.*", "", text).strip() for text in sent]


def test_tokens_equal_what_was_billed_with_subagents(study):
    for key in ("input_tokens", "cached_tokens", "output_tokens"):
        assert sum(t[key] or 0 for t in study.report["trials"]) == getattr(study.model.billed, key) > 0
    delegated = "+helped" in stored(study.report, "with", "patch", "work")
    assert (
        delegated == any(exchange.thread for exchange in study.transcript.exchanges) == (study.kind != "pi")
    )


@pytest.mark.parametrize(("arm", "reason"), [("with", "rate-limit"), ("without", "provider-error")])
def test_a_provider_fault_blocks_without_the_agents_own_retries(study, arm, reason):
    blocked = study.trial("outage", arm)
    assert (blocked["outcome"], blocked["reason"]) == ("blocked", reason)
    attempt = Path(study.report["run"], "trials", f"outage--{arm}--{study.kind}--1", "1")
    assert 1 <= len(AttemptFolder(attempt).transcript().exchanges) <= 2


def test_the_turn_cap_ends_an_agent_and_its_work_is_graded(study):
    capped = study.trial("work", "without")
    assert (capped["outcome"], capped["reason"], capped["steps"]) == ("pass", "turn-cap", TURNS)


def test_the_real_key_reaches_the_provider_and_nothing_else(study):
    assert all(KEY in str(list(request.headers.values())) for request in study.model.requests)
    found = "".join(part.text for part in study.transcript.parts if part.kind == "tool_result")
    assert "dummy-" in found and KEY not in found
    for path in (path for path in Path(study.report["run"]).rglob("*") if path.is_file()):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert KEY.encode() not in data, path


def test_a_server_that_the_arms_home_declares_passes_the_filter(study):
    [call] = study.transcript.mcp_calls
    assert (call.tool, json.loads(call.arguments)) == ("lookup", {"query": "tabs"})
    assert any("Use tabs." in part.text for part in study.transcript.parts if part.kind == "tool_result")


def test_a_skill_in_the_arms_home_is_offered_in_that_arm_alone(study):
    asked = [request for request in study.model.requests if PROMPT in request.text]
    assert {(RULE in r.text, "pelicans" in r.text) for r in asked} == {(True, True), (False, False)}


def test_web_tools_are_not_offered(study):
    assert not [name for request in study.model.requests for name in request.tools if "web" in name.lower()]


READ_ONLY = {"tools": ["read"], "effort": "low"}
SUBSCRIPTION = "sk-ant-oat01-the-real-token"
SETTINGS = {
    # The agent's keys, the variable with its key, a tool that it must offer, and one that it must not.
    "claude": (READ_ONLY, "CLAUDE_CODE_OAUTH_TOKEN", "Read", "Bash"),
    "codex": (
        {"tools": ["read", "edit", "search", "shell"], "effort": "high"},
        "CODEX_ACCESS_TOKEN",
        "exec",
        "spawn_agent",
    ),
    "gemini": (READ_ONLY | {"model": "gemini-3.1-pro-preview"}, "GEMINI_API_KEY", "read_file", "write_file"),
    "opencode": (READ_ONLY | {"model": "claude-opus-4-5"}, "ANTHROPIC_API_KEY", "read", "bash"),
    "pi": (READ_ONLY | {"model": "gpt-5.5"}, "OPENAI_API_KEY", "read", "bash"),
    "copilot": (READ_ONLY | {"model": "gpt-5.5"}, "OPENAI_API_KEY", "view", "bash"),
}


def usage_limit(request):
    """As each provider words it."""
    if request.api == "anthropic":
        reset = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(int(time.time()) + 9000),
        }
        return Reply("This request would exceed your account's rate limit.", status=429, headers=reset)
    if request.api == "gemini":
        return Reply.error(429, "You have exhausted your daily quota on this model.")
    return Reply.error(429, "The usage limit has been reached", "usage_limit_reached")


@pytest.mark.parametrize("kind", CLIS)
@pytest.mark.long_for("opencode", "copilot", "gemini", "pi")
def test_a_refused_login_and_a_usage_limit_pause_the_run_and_settings_reach_the_wire(kind, tmp_path):
    keys, variable, offered, withheld = SETTINGS[kind]
    key = SUBSCRIPTION if kind == "claude" else KEY
    with StandIn(when_told(RULE, usage_limit, lambda _: Reply.error(401, "Invalid key."))) as model:
        experiment = make_experiment(
            tmp_path / "repo",
            files={CLIS[kind][1]: RULE},
            tasks={"a": {"prompt": "/mcp is broken."}, "b": {"prompt": "/mcp is broken."}},
            agents={kind: keys | {"base_url": model.url}},
        )
        done = doclift("run", experiment, "--yes", "--json", "--jobs=2", env={variable: key}, status=3)
    reasons = [t["reason"] for t in json.loads(done.stdout)["trials"] if t["reason"]]
    assert sorted(reasons) == ["login-refused", "usage-limit"]
    assert "The same command will resume it" in done.stderr
    assert len(model.requests) <= 4
    request = model.requests[0]
    assert "/mcp is broken." in request.text
    assert offered in request.tools and withheld not in request.tools
    settings = {
        name: value for name, value in request.body.items() if "reason" in name or "config" in name.lower()
    }
    assert f'"{keys["effort"]}"' in json.dumps(settings)
    if "TOKEN" in variable:
        assert request.headers["Authorization"] == f"Bearer {key}" and "x-api-key" not in request.headers
