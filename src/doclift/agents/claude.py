"""Claude Code."""

import json

from doclift.agents.adapter import Adapter, as_text
from doclift.agents.base import Assignment, Launch
from doclift.agents.output import events_from_end
from doclift.agents.providers import is_claude_login
from doclift.git import File
from doclift.records.transcript import Transcript
from doclift.spec.experiment import Tool

TOOLS: dict[Tool, tuple[str, ...]] = {
    "read": ("Read",),
    "edit": ("Edit", "Write", "NotebookEdit"),
    "search": ("Grep", "Glob"),
    "shell": ("Bash", "Monitor", "TaskStop"),
    "subagents": ("Agent", "SendMessage"),
    "web": ("WebSearch", "WebFetch"),
}
QUIET = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "IS_SANDBOX": "1",  # or it refuses to skip permissions as root
}
OTHER_PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
SETTINGS, SERVERS = ".claude/launch-settings.json", ".claude/launch-servers.json"


class Claude(Adapter):
    command_name = "claude"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    only_api = "anthropic"
    efforts = ("low", "medium", "high", "xhigh", "max")
    subscription_variable = "CLAUDE_CODE_OAUTH_TOKEN"
    subscription_steps = (
        "With a subscription, run `claude setup-token` and export what it prints as CLAUDE_CODE_OAUTH_TOKEN."
    )
    final_events = ("result",)

    def launch(self, assignment: Assignment) -> Launch:
        env = QUIET | _connection(assignment)
        servers = {name: {"type": "http", "url": url} for name, url in assignment.mcp.items()}
        # Settings may set variables too, and these outrank those of the arm and the repository.
        files = {SETTINGS: {"env": env, "apiKeyHelper": ""}, SERVERS: {"mcpServers": servers}}
        argv = [
            *(assignment.program, "--print", "--output-format", "stream-json", "--verbose"),
            *("--mcp-config", f"{assignment.home}/{SERVERS}", "--strict-mcp-config"),
            *self._tool_flags(),
            *("--settings", f"{assignment.home}/{SETTINGS}", "--dangerously-skip-permissions"),
            *self.option("--model", "model"),
            *self.option("--effort", "effort"),
            *self.spec.args,
        ]
        return Launch(
            argv,
            env,
            as_text(assignment.prompt),
            {path: File(json.dumps(data).encode()) for path, data in files.items()},
        )

    def _tool_flags(self) -> list[str]:
        if self.spec.tools is None:
            return ["--disallowedTools", ",".join(TOOLS["web"])]
        # Skills are text under test, whatever the tools.
        return [
            "--tools",
            ",".join([*(name for tool in sorted(self.tools) for name in TOOLS[tool]), "Skill"]),
        ]

    def answer(self, stdout: bytes, transcript: Transcript) -> str:
        result = next((event for event in events_from_end(stdout) if event.get("type") == "result"), {})
        if isinstance(text := result.get("result"), str) and not result.get("is_error"):
            return text
        return super().answer(stdout, transcript)


def _connection(assignment: Assignment) -> dict[str, str]:
    key = "CLAUDE_CODE_OAUTH_TOKEN" if is_claude_login(assignment.token) else "ANTHROPIC_API_KEY"
    unset = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *(f"CLAUDE_CODE_USE_{p}" for p in OTHER_PROVIDERS)]
    return dict.fromkeys(unset, "") | {"ANTHROPIC_BASE_URL": f"{assignment.gateway}", key: assignment.token}
