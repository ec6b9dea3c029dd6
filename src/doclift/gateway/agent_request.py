"""The agent's side of one request: what it asked, and the way back to it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

from doclift.gateway import bodies
from doclift.gateway.estimates import RequestSize
from doclift.gateway.keys import Redactor
from doclift.gateway.provider import Opened
from doclift.gateway.settings import Api
from doclift.gateway.wire import Route, chat, error_body, linked_file
from doclift.gateway.wire.base import Json, string

NOT_PASSED_ON = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"),
    *("cookie", "set-cookie", "location", "alt-svc", "x-http-method-override"),
}
THREAD_HEADERS = ("x-claude-code-agent-id", "thread-id")
NO_RETRY = {"x-should-retry": "false"}


@dataclass
class AgentRequest:
    """A request as it will be sent on, and the stream on which its reply goes back."""

    http: web.Request
    route: Route
    body: Json
    data: bytes
    stripped_tools: list[str]
    hides_usage: bool  # we asked for it, and the agent may not expect the extra event
    stream: web.StreamResponse | None = None  # once the first event has gone back

    @classmethod
    async def read(cls, http: web.Request, route: Route, *, web_allowed: bool) -> "AgentRequest":
        """Read a request, and take out what the provider must not run. Raises `BadBody`."""
        data = await bodies.whole(http)
        body = bodies.parse(data)
        if not isinstance(body, dict):
            raise bodies.BadBody("the body is not a JSON object")
        if not web_allowed and (link := linked_file(body)):
            raise bodies.BadBody(f"the provider would fetch {link}")
        stripped = [] if web_allowed else route.wire.strip_remote(body)
        asked_for_usage = route.wire is chat and chat.ask_for_usage(body)
        if stripped or asked_for_usage:
            data = json.dumps(body).encode()
        return cls(http, route, body, data, stripped, asked_for_usage)

    @cached_property
    def headers(self) -> dict[str, str]:
        return end_to_end(self.http.headers)

    @cached_property
    def size(self) -> RequestSize:
        return RequestSize.of(self.route.model(self.http.path, self.body), self.body, len(self.data))

    @property
    def thread_label(self) -> str:
        """The agent's own name for the conversation, if it sends one."""
        return string("".join(self.http.headers.get(name, "") for name in THREAD_HEADERS))

    @property
    def agent_has_left(self) -> bool:
        return self.http.transport is None

    async def send(self, data: bytes, opened: Opened, redactor: Redactor) -> None:
        """Pass events on. An agent that has left is no error: the rest is billed, and must be read."""
        if not data:
            return
        if self.stream is None:
            self.stream = web.StreamResponse(headers=reply_headers(opened, redactor))
        with suppress(ConnectionError):
            await self.stream.prepare(self.http)
            await self.stream.write(data)

    def hang_up(self) -> None:
        """Cut the connection, so that the agent cannot take half a reply for a whole one."""
        if self.http.transport:
            self.http.transport.close()


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that a proxy passes on, in lower case."""
    kept: dict[str, str] = {}
    for name, value in headers.items():
        if (name := name.lower()) not in NOT_PASSED_ON:
            kept[name] = f"{kept[name]},{value}" if name in kept else value
    return kept


def reply_headers(opened: Opened, redactor: Redactor) -> dict[str, str]:
    return {name: redactor.text(value) for name, value in end_to_end(opened.headers).items()}


def plain_response(api: Api, opened: Opened, redactor: Redactor, *, final: bool) -> web.Response:
    """A reply that was not streamed, or the lack of one. `final` tells the agent not to ask again."""
    if opened.stream or not opened.response:
        message = opened.error.message if opened.error else "The provider's stream was empty."
        return error_response(api, 502, message, final=final)
    headers = reply_headers(opened, redactor) | (NO_RETRY if final else {})
    return web.Response(status=opened.status, body=opened.body, headers=headers)


def error_response(api: Api, status: int, message: str, *, final: bool = True) -> web.Response:
    """An error of the gateway's own, in the shape that the agent expects of its provider."""
    headers = NO_RETRY if final else {}
    return web.json_response(error_body(api, status, message), status=status, headers=headers)
