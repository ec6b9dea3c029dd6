"""The pi coding agent."""

from doclift.agents.adapter import Adapter, as_text
from doclift.agents.base import Assignment, Launch
from doclift.agents.home import Files, ServerTable, Settings
from doclift.agents.providers import NAME_THE_MODEL, PROVIDER_NAMES, api_for, gateway_url, speaks_chat
from doclift.spec.experiment import Tool

TOOLS: dict[Tool, tuple[str, ...]] = {
    "read": ("read",),
    "edit": ("edit", "write"),
    "search": ("grep", "find", "ls"),
    "shell": ("bash",),
}
MODELS, SERVERS = ".pi/agent/models.json", ".pi/agent/mcp.json"
QUIET = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


class Pi(Adapter):
    command_name = "pi"
    package = "@earendil-works/pi-coding-agent"
    tested_version = "1.10.0"
    efforts = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
    home_prefixes = (".pi/", ".agents/")
    settings_files = (".pi/agent/settings.json",)
    final_events = ("agent_settled",)

    def check(self) -> None:
        self.require("model", NAME_THE_MODEL)
        self.refuse_tools("subagents", "web")
        api_for(self.spec)  # raises if it cannot be told

    def launch(self, assignment: Assignment) -> Launch:
        provider = "gateway" if speaks_chat(self.spec) else PROVIDER_NAMES[self.api]
        servers = {name: {"url": url, "exposure": "direct"} for name, url in assignment.mcp.items()}
        files = {
            MODELS: {"providers": {provider: self._provider(assignment)}},
            SERVERS: {"mcpServers": servers},
        }
        argv = [
            *(assignment.program, "--print", "--mode", "json", "--no-session", "--provider", provider),
            *self.option("--model", "model"),
            *self.option("--thinking", "effort"),
            *self._tool_flags(),
            *self.spec.args,
        ]
        stdin = as_text(assignment.prompt, "\N{ZERO WIDTH SPACE}")  # it trims any other space
        return Launch(argv, QUIET, stdin, self.home_files(assignment, files))

    def _provider(self, assignment: Assignment) -> Settings:
        url = gateway_url(self.api, assignment.gateway) + ("/v1beta" if self.api == "gemini" else "")
        provider: Settings = {"baseUrl": url, "apiKey": assignment.token}
        if not speaks_chat(self.spec):
            return provider  # one of its own, so that it knows the model's limits
        model: Settings = {"id": self.spec.model}
        if effort := self.spec.effort:
            model |= {"reasoning": True, "thinkingLevelMap": {effort: "none" if effort == "off" else effort}}
        return provider | {"api": "openai-completions", "models": [model]}

    def _tool_flags(self) -> list[str]:
        if self.spec.tools is None:
            return []
        return ["--tools", ",".join([*self.names_of(TOOLS, allowed=True), "mcp__*"])]

    def server_tables(self, files: Files) -> list[ServerTable]:
        return [ServerTable(SERVERS)]
