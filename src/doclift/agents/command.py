"""Any program as an agent: the prompt is its standard input, and its standard output is its answer."""

import json
from collections.abc import Mapping

from doclift.agents.adapter import Adapter
from doclift.agents.base import Assignment, Launch
from doclift.agents.providers import gateway_variables
from doclift.files import decode
from doclift.gateway import Upstream
from doclift.records.transcript import Transcript


class CommandAgent(Adapter):
    refused_keys = {
        "executable": "Make it the first word of `command`.",
        "effort": "Remove it, and give the program its own option in `command`.",
        "tools": "Remove it, and give the program its own option in `command`.",
    }

    def check(self) -> None:
        self.require("command", 'Give its command line, such as command = ["sh", "agent.sh"].')
        if self.spec.base_url or self.spec.api_key_env:
            self.require("api", 'Say what the provider speaks: "anthropic", "openai" or "gemini".')

    @property
    def program(self) -> str:
        return self._words[0]

    @property
    def _words(self) -> list[str]:
        return self.spec.command or []

    @property
    def needs_key(self) -> bool:
        return bool(self.spec.api_key_env) or not self.spec.base_url

    def upstream(self, environment: Mapping[str, str]) -> Upstream | None:
        return super().upstream(environment) if self.spec.api else None

    def launch(self, assignment: Assignment) -> Launch:
        env = {"DOCLIFT_USAGE": f"{assignment.exchange}/usage.json"}
        if self.spec.model:
            env["DOCLIFT_MODEL"] = self.spec.model
        if assignment.mcp:
            env["DOCLIFT_MCP"] = json.dumps(dict(assignment.mcp))
        if self.spec.api:
            env |= gateway_variables(self.spec.api, assignment.gateway, assignment.token)
        return Launch(
            [assignment.program, *self._words[1:], *self.spec.args], env, assignment.prompt.encode()
        )

    def answer(self, stdout: bytes, transcript: Transcript) -> str:
        return decode(stdout)
