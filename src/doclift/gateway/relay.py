"""One attempt's requests to its model: checked, signed, passed on and recorded."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from doclift.gateway import bodies, keys
from doclift.gateway.faults import Trouble
from doclift.gateway.meter import Meter
from doclift.gateway.prices import usage_of
from doclift.gateway.provider import BROKEN, Opened, Provider, Requester, explain
from doclift.gateway.reading import Reading
from doclift.gateway.recorder import Recorder
from doclift.gateway.wire import Route, chat, error_body, linked_file
from doclift.gateway.wire.base import Answer, Json, string
from doclift.records.transcript import Exchange
from doclift.records.usage import Usage

NOT_PASSED_ON = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"),
    *("cookie", "set-cookie", "location", "alt-svc", "x-http-method-override"),
}
THREAD_HEADERS = ("x-claude-code-agent-id", "thread-id")
NO_RETRY = {"x-should-retry": "false"}


@dataclass
class Turn:
    request: web.Request
    route: Route
    body: Json
    reading: Reading
    hide_usage: bool = False  # we asked for it, and the agent may not expect the extra event
    started: float = field(default_factory=time.monotonic)
    recorded: bool = False


class Relay:
    def __init__(
        self,
        provider: Provider,
        token: str,
        meter: Meter,
        recorder: Recorder,
        on_usage: Callable[[Usage], None],
    ) -> None:
        self._provider, self._token, self._meter, self._recorder = provider, token, meter, recorder
        self._on_usage, self._began = on_usage, time.monotonic()
        self.upstream = provider.upstream
        self.ended = asyncio.Event()

    async def handle(self, request: web.Request, route: Route) -> web.StreamResponse:
        if not keys.presents(request, self._token):
            self._recorder.refuse(f"route {request.method} {request.path} (without the attempt's key)")
            return self._error(401, "Use the key that this attempt was given.")
        try:
            turn, data = await self._prepare(request, route)
        except bodies.BadBody as error:
            self._recorder.refuse(f"route {request.method} {request.path} ({error})")
            return self._error(error.status, f"The request was refused: {error}.")
        if not route.billed:
            return self._plain(await self._provider.once(request.rel_url, _end_to_end(request.headers), data))
        if not self._meter.admit():
            return self._error(400, f"This attempt is over: {self._meter.stop}.")
        return await self._forward(turn, data)

    async def _prepare(self, request: web.Request, route: Route) -> tuple[Turn, bytes]:
        data = await bodies.whole(request)
        body = bodies.parse(data)
        if not isinstance(body, dict):
            raise bodies.BadBody("the body is not a JSON object")
        if not self.upstream.web and (link := linked_file(body)):
            raise bodies.BadBody(f"the provider would fetch {link}")
        stripped = [] if self.upstream.web else route.wire.strip_remote(body)
        for tool in stripped:
            self._recorder.refuse(f"tool {tool}")
        asked = route.wire is chat and chat.ask_for_usage(body)
        turn = Turn(request, route, body, Reading(route.wire), hide_usage=asked)
        return turn, json.dumps(body).encode() if stripped or asked else data

    async def _forward(self, turn: Turn, data: bytes) -> web.StreamResponse:
        opened = None
        try:
            url, headers = turn.request.rel_url, _end_to_end(turn.request.headers)
            requester = Requester(self._meter.waiting, self.ended, lambda: turn.request.transport is None)
            opened = await self._provider.open(url, headers, data, requester)
            if opened is None:
                return self._error(400, "This attempt is over.")
            if opened.rest:
                return await self._stream(turn, opened)
            if not opened.trouble:
                turn.reading.take_body(opened.body)
            self._record(turn, opened)
            return self._plain(opened)
        finally:
            self._record(turn, opened or Opened(0), abandoned=True)
            if opened and opened.response:
                opened.response.release()

    async def _stream(self, turn: Turn, opened: Opened) -> web.StreamResponse:
        assert opened.rest
        response = web.StreamResponse(headers=self._reply_headers(opened))
        batch = opened.first
        try:
            while batch:
                data = b"".join(self._pass(turn, event) for event in batch)
                if turn.reading.ended:  # the agent's next request must find this one counted
                    self._record(turn, opened)
                await _send(turn.request, response, data)
                batch = await anext(opened.rest, [])
        except BROKEN as error:
            cause = self._provider.redactor.text(f"the stream broke off: {explain(error)}")
            turn.reading.trouble = turn.reading.trouble or Trouble("provider-error", cause)
            if turn.request.transport and not turn.reading.ended:
                turn.request.transport.close()  # so that the agent cannot take half a reply for a whole one
        self._record(turn, opened)
        return response

    def _pass(self, turn: Turn, event: bodies.Event) -> bytes:
        event = bodies.Event(self._provider.redactor.data(event.raw))
        value = turn.reading.take_event(event.data)
        return b"" if turn.hide_usage and chat.is_only_usage(value) else event.raw

    def _record(self, turn: Turn, opened: Opened, *, abandoned: bool = False) -> None:
        if turn.recorded:
            return
        turn.recorded = True
        answer, trouble = turn.reading.conclude()
        trouble = None if abandoned else opened.trouble or trouble
        exchange = self._exchange(turn, opened, answer, trouble)
        if abandoned:
            exchange = exchange.model_copy(update={"message": "the attempt ended first"})
        if answer.tokens:
            self._on_usage(exchange.usage)
        label = string("".join(turn.request.headers.get(name, "") for name in THREAD_HEADERS))
        self._recorder.add(exchange, turn.route.wire.sent(turn.body), answer.parts, label)
        if trouble and trouble.fault == "rate-limit" and not opened.trouble:  # it came in mid-stream
            self._provider.pace.slow_down(1)
        self._meter.settle(exchange.usage, trouble, gave_up=opened.gave_up)

    def _exchange(self, turn: Turn, opened: Opened, answer: Answer, trouble: Trouble | None) -> Exchange:
        requested = turn.route.model(turn.request.path, turn.body)
        return Exchange(
            requested_model=requested,
            model=answer.model,
            usage=usage_of(answer.tokens, self.upstream, answer.model, requested),
            status=opened.status,
            fault=trouble.fault if trouble else "context-overflow" if answer.overflow else None,
            message=trouble.message if trouble else None,
            refusal=answer.refusal or (trouble is not None and trouble.fault is None),
            retries=opened.retries,
            started=round(turn.started - self._began, 4),
            seconds=round(time.monotonic() - turn.started, 4),
        )

    def _plain(self, opened: Opened) -> web.Response:
        if opened.trouble and not opened.response:
            return self._error(opened.status, opened.trouble.message)
        headers = self._reply_headers(opened) | (NO_RETRY if self._meter.stop else {})
        return web.Response(status=opened.status, body=opened.body, headers=headers)

    def _reply_headers(self, opened: Opened) -> dict[str, str]:
        return {name: self._provider.redactor.text(v) for name, v in _end_to_end(opened.headers).items()}

    def _error(self, status: int, message: str) -> web.Response:
        return web.json_response(
            error_body(self.upstream.api, status, message), status=status, headers=NO_RETRY
        )


def _end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for name, value in headers.items():
        if (name := name.lower()) not in NOT_PASSED_ON:
            kept[name] = f"{kept[name]},{value}" if name in kept else value
    return kept


async def _send(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    """An agent that has left is no reason to stop reading: the rest is billed all the same."""
    with suppress(ConnectionError):
        await response.prepare(request)
        await response.write(data)
