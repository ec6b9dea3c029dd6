"""Google's Gemini CLI."""

from collections.abc import Iterator

from doclift.agents.adapter import Adapter, as_text
from doclift.agents.base import Assignment, Launch
from doclift.agents.home import Files, ServerTable, Settings, plugin_roots
from doclift.agents.providers import THINKING_LEVELS, gateway_variables, thinking_level
from doclift.spec.experiment import Tool

TOOLS: dict[Tool, tuple[str, ...]] = {
    "read": ("read_file", "read_many_files"),
    "edit": ("write_file", "replace"),
    "search": ("glob", "grep_search", "list_directory"),
    "shell": ("run_shell_command", "list_background_processes", "read_background_output"),
    "subagents": ("invoke_agent",),
    "web": ("google_web_search", "web_fetch"),
}
SETTINGS, MANIFEST = ".gemini/settings.json", "gemini-extension.json"
QUIET: Settings = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "experimental": {"autoMemory": False},
}
VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",  # it is in one
    "GEMINI_TELEMETRY_ENABLED": "false",
}


class Gemini(Adapter):
    command_name = "gemini"
    package = "@google/gemini-cli"
    tested_version = "0.72.0"
    only_api = "gemini"
    efforts = THINKING_LEVELS
    subscription_steps = "A Google login cannot be used."
    home_prefixes = (".gemini/", ".agents/")
    final_events = ("result",)

    def check(self) -> None:
        if thinking_level(self.spec):
            self.require("model", "Name the model that `effort` is for.")

    def launch(self, assignment: Assignment) -> Launch:
        argv = [
            *(assignment.program, "--output-format=stream-json", "--approval-mode=yolo"),
            f"--allowed-mcp-server-names={','.join(assignment.mcp) or '-'}",
            f"--model={self.spec.model or 'pro'}",  # or it would pick one anew for each prompt
            *self.spec.args,
        ]
        env = VARIABLES | gateway_variables("gemini", assignment.gateway, assignment.token)
        files = self.home_files(assignment, {SETTINGS: self._settings(assignment)})
        return Launch(argv, env, as_text(assignment.prompt), files)

    def _settings(self, assignment: Assignment) -> Settings:
        settings = QUIET | {
            "security": {"auth": {"selectedType": "gemini-api-key", "enforcedType": "gemini-api-key"}},
            "tools": {"exclude": ["save_memory", *self.names_of(TOOLS, allowed=False)]},
            "mcpServers": {name: {"httpUrl": url} for name, url in assignment.mcp.items()},
        }
        if thinking := thinking_level(self.spec):
            override = {
                "match": {"overrideScope": "core"},
                "modelConfig": {"generateContentConfig": thinking},
            }
            settings["modelConfigs"] = {"customOverrides": [override]}
        return settings

    def server_tables(self, files: Files) -> Iterator[ServerTable]:
        yield ServerTable(SETTINGS)
        for root in plugin_roots(files, MANIFEST):
            if root.startswith(".gemini/extensions/"):
                yield ServerTable(f"{root}/{MANIFEST}", root=root)
