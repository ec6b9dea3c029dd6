"""JSON-RPC to an MCP server, over a process's pipes or over HTTP."""

import asyncio
import json
import os
import signal
from contextlib import suppress
from typing import Any, Self

import aiohttp
from yarl import URL

from doclift import limits
from doclift.gateway import bodies
from doclift.gateway.loop import cancel
from doclift.gateway.provider import BROKEN, explain, proxy_for
from doclift.gateway.settings import McpServer
from doclift.gateway.wire.base import Json, dig, objects

INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TMPDIR"),
    # Where caches are, so that a server finds its model.
    *(
        "XDG_CACHE_HOME",
        "HF_HOME",
        "HF_HUB_CACHE",
        "HF_HUB_OFFLINE",
        "DOCLIFT_CACHE",
        "DOCLIFT_CONTEXT_MODEL",
    ),
)
GRACE_SECONDS = 1
NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


class LinkError(Exception):
    """The server cannot be started, or did not answer."""


def _answer_to(request: Json) -> Json:
    """A server may ask its client for roots, a model or a user. It gets none of them."""
    outcome = {"result": {}} if request["method"] == "ping" else {"error": NO_SUCH_METHOD}
    return {"jsonrpc": "2.0", "id": request["id"]} | outcome


class StdioLink:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._waiting: dict[str, asyncio.Future[Json]] = {}
        self._stderr = b""
        self._reader = asyncio.create_task(self._read())
        self._listener = asyncio.create_task(self._keep_last_words())

    @classmethod
    async def start(cls, server: McpServer) -> Self:
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | dict(server.env)
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *server.command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=server.cwd,
                limit=limits.OUTPUT_BYTES, start_new_session=True,
            )  # fmt: skip
        except (OSError, ValueError) as error:
            raise LinkError(str(error)) from error
        return cls(process)

    async def send(self, message: Json) -> Json:
        self._write(message)
        if "id" not in message:
            return {}
        reply: asyncio.Future[Json] = asyncio.Future()
        self._waiting[str(message["id"])] = reply
        try:
            endings: list[asyncio.Future[Any]] = [reply, self._reader]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[str(message["id"])]
        if reply.done():
            return reply.result()
        await asyncio.wait([self._listener], timeout=GRACE_SECONDS)
        raise LinkError(f"it exited\n{self._stderr.decode(errors='replace')}".strip())

    def _write(self, message: Json) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    async def _read(self) -> None:
        assert self._process.stdout
        with suppress(ValueError):  # a line beyond the limit
            async for line in self._process.stdout:
                for message in objects(bodies.parse(line)):  # stray prints are skipped
                    self._deliver(message)

    def _deliver(self, message: Json) -> None:
        if "method" in message:
            if "id" in message:
                self._write(_answer_to(message))
        elif (reply := self._waiting.get(str(message.get("id")))) and not reply.done():
            reply.set_result(message)

    async def _keep_last_words(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(65536):
            self._stderr = (self._stderr + data)[-1000:]

    async def close(self) -> None:
        """Ask by closing its input, then end its whole group: launchers such as npx leave children."""
        assert self._process.stdin
        self._process.stdin.close()
        for ending in (signal.SIGTERM, signal.SIGKILL):
            await self._await_exit()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, ending)
        await self._await_exit()
        await cancel(self._reader, self._listener)

    async def _await_exit(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), GRACE_SECONDS)


class HttpLink:
    def __init__(self, server: McpServer, session: aiohttp.ClientSession) -> None:
        self._url, self._session = URL(server.url or ""), session
        self._headers = {"Accept": "application/json, text/event-stream", **server.headers}
        self._proxy = proxy_for(self._url)

    async def send(self, message: Json) -> Json:
        try:
            async with self._session.post(
                self._url, json=message, headers=self._headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                if session_id := response.headers.get("Mcp-Session-Id"):
                    self._headers["Mcp-Session-Id"] = session_id
                reply = await self._reply(response, message) if {"id", "method"} <= set(message) else {}
        except (*BROKEN, ValueError) as error:
            raise LinkError(explain(error)) from error
        if message.get("method") == "initialize" and (version := dig(reply, "result", "protocolVersion")):
            self._headers["MCP-Protocol-Version"] = str(version)
        return reply

    async def _reply(self, response: aiohttp.ClientResponse, request: Json) -> Json:
        if not bodies.is_stream(response):
            reply = await self._pick(await bodies.whole(response), request)
        else:
            reply = None
            async for batch in bodies.events(response):
                for event in batch:
                    if reply := await self._pick(event.data, request):
                        return reply
        if reply is None:
            moved = f", pointing to {response.headers['Location']}" if "Location" in response.headers else ""
            raise LinkError(f"it answered with status {response.status} and no result{moved}")
        return reply

    async def _pick(self, data: bytes, request: Json) -> Json | None:
        for message in objects(bodies.parse(data)):
            if "method" not in message and message.get("id") == request["id"]:
                return message
            if {"id", "method"} <= set(message):
                await self.send(_answer_to(message))
        return None

    async def close(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            with suppress(*BROKEN):
                async with (
                    asyncio.timeout(GRACE_SECONDS),
                    self._session.delete(
                        self._url, headers=self._headers, proxy=self._proxy, allow_redirects=False
                    ),
                ):
                    pass
