"""One model call, with no tools."""

import json
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket
from urllib.parse import quote

from doclift.agents.adapter import Adapter
from doclift.agents.base import Assignment, Launch
from doclift.agents.home import Settings
from doclift.agents.providers import EFFORTS, NAME_THE_MODEL, thinking_level

ANSWER_TOKENS = 16_000  # Anthropic alone demands a limit
_NO_PROGRAM = "Remove it: a chat agent runs no program."


class Chat(Adapter):
    efforts = EFFORTS
    refused_keys = dict.fromkeys(("command", "executable", "args", "version"), _NO_PROGRAM)

    def check(self) -> None:
        self.require("model", NAME_THE_MODEL)
        self.refuse_tools(*self.tools)
        self.tools = frozenset()
        self._request("")

    def launch(self, assignment: Assignment) -> Launch:
        raise TypeError("a chat agent is called, not launched")

    def call(self, socket: Path, token: str, prompt: str, timeout: float) -> None:
        path, body = self._request(prompt)
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        if self.api == "anthropic":
            headers["anthropic-version"] = "2023-06-01"
        with closing(HTTPConnection("gateway")) as connection, suppress(HTTPException, ConnectionResetError):
            connection.sock = Socket(AF_UNIX)
            connection.sock.connect(str(socket))  # before the timeout, with which a full queue is an error
            connection.sock.settimeout(timeout)
            connection.request("POST", path, json.dumps(body).encode(), headers)
            connection.getresponse().read()

    def _request(self, prompt: str) -> tuple[str, Settings]:
        model, effort = self.spec.model or "", self.spec.effort
        if self.api == "gemini":
            contents = [{"role": "user", "parts": [{"text": prompt}]}]
            path = f"/v1beta/models/{quote(model.removeprefix('models/'))}:generateContent"
            return path, {"contents": contents, "generationConfig": thinking_level(self.spec)}
        body: Settings = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        if self.api == "openai":
            return "/v1/chat/completions", body | ({"reasoning_effort": effort} if effort else {})
        body["max_tokens"] = ANSWER_TOKENS
        return "/v1/messages", body | ({"output_config": {"effort": effort}} if effort else {})
