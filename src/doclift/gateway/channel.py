"""The gateway, and the channel that it opens for each attempt."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import aiohttp
from aiohttp import web

from doclift.gateway.keys import new_token
from doclift.gateway.loop import LoopThread, cancel
from doclift.gateway.meter import Meter, Stop
from doclift.gateway.prices import load_prices
from doclift.gateway.provider import Provider, new_session
from doclift.gateway.recorder import Recorder
from doclift.gateway.relay import Relay
from doclift.gateway.settings import McpServer, Upstream
from doclift.gateway.wire import error_body, route_for
from doclift.records.transcript import Transcript
from doclift.records.usage import Usage

DRAIN_SECONDS = 15


class Channel:
    """One attempt's way out. Its public members may be read from any thread."""

    def __init__(
        self, folder: Path, token: str, meter: Meter, on_usage: Callable[[Usage], object] | None
    ) -> None:
        self.socket = folder / "gateway.sock"
        self.proxy_socket: Path | None = None
        self.token = token
        self._meter, self._on_usage, self._recorder = meter, on_usage, Recorder()
        self._relay: Relay | None = None
        self._in_flight: set[asyncio.Task[Any]] = set()
        self._endings = AsyncExitStack()
        self._failure: Exception | None = None

    @property
    def stop(self) -> Stop | None:
        """Why the agent must be ended now."""
        return self._meter.stop

    @property
    def stopped_seconds(self) -> float:
        """Time lost to the gateway's own retries and waits, which the attempt's clock leaves out."""
        return self._meter.waiting.seconds

    @property
    def idle_seconds(self) -> float:
        return self._meter.busy.idle_seconds

    @property
    def resets_at(self) -> float | None:
        """When a usage limit ends, in seconds since the epoch, if the provider said so."""
        return self._meter.resets_at

    def transcript(self) -> Transcript:
        return self._recorder.transcript()

    async def _start(
        self,
        session: aiohttp.ClientSession,
        provider: Provider | None,
        mcp: Sequence[McpServer],
        hosts: Sequence[str],
    ) -> None:
        if provider:
            self._relay = Relay(provider, self.token, self._meter, self._recorder, self._report)
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(
            app, access_log=None, logger=_log(), auto_decompress=False, shutdown_timeout=0.1
        )
        await runner.setup()
        self._endings.push_async_callback(runner.cleanup)
        self._endings.callback(self.socket.unlink, missing_ok=True)
        await web.UnixSite(runner, self.socket).start()
        self.socket.chmod(0o666)  # the agent is another user

    async def _close(self, patience: float) -> None:
        relay, self._relay = self._relay, None
        if relay:
            relay.ended.set()
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=patience)
        await cancel(*self._in_flight)
        await self._endings.aclose()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if request.method == "HEAD":  # agents warm up their connection so
            return web.Response()
        with self._meter.busy.hold():
            route = route_for(request.method, request.path)
            if route and self._relay and route.api == self._relay.upstream.api:
                task = asyncio.create_task(self._relay.handle(request, route))
                self._in_flight.add(task)
                task.add_done_callback(self._in_flight.discard)
                return await asyncio.shield(task)
        self._recorder.refuse(f"route {request.method} {request.path}")
        api = self._relay.upstream.api if self._relay else "openai"
        return web.json_response(error_body(api, 404, "Only inference routes are forwarded."), status=404)

    def _report(self, usage: Usage) -> None:
        try:
            if self._on_usage:
                self._on_usage(usage)
        except Exception as error:  # raised again in the caller's thread, once the transcript is whole
            self._failure = self._failure or error


class Gateway:
    """Serves any number of channels from one background thread."""

    def __enter__(self) -> Self:
        self._providers: dict[Upstream, Provider] = {}
        self._channels: set[Channel] = set()
        self._thread = LoopThread("gateway")
        self._session = self._thread.run(_session())
        return self

    def __exit__(self, *_: object) -> None:
        for channel in list(self._channels):
            self._close(channel, patience=0)
        self._thread.run(self._session.close())
        self._thread.close()

    @contextmanager
    def open(
        self,
        folder: Path,
        upstream: Upstream | None,
        max_turns: int | None = None,
        max_cost_usd: float | None = None,
        mcp: Sequence[McpServer] = (),
        allow_hosts: Sequence[str] = (),
        on_usage: Callable[[Usage], object] | None = None,
    ) -> Iterator[Channel]:
        """`on_usage` is called on the gateway's thread, before the agent sees the end of the reply."""
        provider = self._provider(upstream) if upstream else None
        channel = Channel(folder, new_token(upstream), Meter(max_turns, max_cost_usd), on_usage)
        self._channels.add(channel)
        try:
            self._thread.run(channel._start(self._session, provider, mcp, allow_hosts))
            yield channel
        finally:
            self._close(channel, DRAIN_SECONDS)
        if channel._failure:
            raise channel._failure

    def _provider(self, upstream: Upstream) -> Provider:
        if upstream not in self._providers:
            if not upstream.price:
                load_prices()
            self._providers.setdefault(upstream, Provider(self._session, upstream))
        return self._providers[upstream]

    def _close(self, channel: Channel, patience: float) -> None:
        if channel in self._channels:
            self._thread.run(channel._close(patience))
            self._channels.discard(channel)


async def _session() -> aiohttp.ClientSession:
    return new_session()  # it must be made on its loop


def _log() -> logging.Logger:
    """Silent unless the application sets up logging: an agent's malformed request is not the user's news."""
    log = logging.getLogger("doclift.gateway")
    if not log.handlers:
        log.addHandler(logging.NullHandler())
    return log
