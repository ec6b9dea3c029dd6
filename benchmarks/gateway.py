"""What the gateway adds to a request, and whether it holds 64 streams.

    scripts/sealed python benchmarks/gateway.py

The model and the gateway each run in a process of their own, as they do in a run. Requests go
alternately straight to the model and through the gateway. Exits with 1 if a target is missed.
"""

import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import aiohttp
from aiohttp import web

from doclift.gateway import Gateway, Upstream
from doclift.gateway.standin import Reply, StandIn

MODEL = "claude-sonnet-4-5"  # it has a listed price, so looking that up is measured too
ROUNDS, STREAMS, STREAM_SECONDS, TARGET_MS = 200, 64, 3, 5


class SlowModel(StandIn):
    """Spreads its events over as many seconds as the request's header says."""

    async def send(self, http, reply, content):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for event in content[:-1]:
            await response.write(event)
            await asyncio.sleep(float(http.headers["Seconds"]) / (len(content) - 1))
        await response.write(content[-1])
        return response


def run_model(pipe):
    with SlowModel(lambda request: Reply("A short answer.")) as model:
        pipe.send(model.url)
        pipe.recv()


def run_gateway(pipe, url):
    with Gateway() as gateway, ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(STREAMS)]
        channels = [
            stack.enter_context(gateway.open(f, Upstream("anthropic", url, "dummy" * 8))) for f in folders
        ]
        pipe.send([(str(channel.socket), channel.token) for channel in channels])
        while pipe.recv():
            pipe.send(time.process_time())


def conversation(turns):
    """A request as agents send it: tools with schemas, and a history of calls and their results."""
    schema = {
        "type": "object",
        "properties": {f"p{n}": {"type": "string", "description": "w " * 40} for n in range(8)},
    }
    tools = [
        {"name": f"t{n}", "description": "Does a thing. " * 80, "input_schema": schema}
        for n in range(turns // 4)
    ]
    messages = [{"role": "user", "content": "Fix the bug."}]
    for n in range(turns):
        call = {"type": "tool_use", "id": f"c{n}", "name": "t0", "input": {"path": f"src/{n}.py"}}
        result = {
            "type": "tool_result",
            "tool_use_id": f"c{n}",
            "content": f'{n}\tprint("a line of code")\n' * 60,
        }
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return json.dumps({"model": MODEL, "stream": True, "tools": tools, "messages": messages}).encode()


async def timed(session, token, body, seconds):
    """When the request left, when its first byte came, and when its last."""
    start = time.perf_counter()
    headers = {"x-api-key": token, "Seconds": str(seconds)}
    async with session.post("/v1/messages", data=body, headers=headers) as response:
        data, first = await response.content.readany(), time.perf_counter()
        if b"message_stop" not in data + await response.content.read():
            raise SystemExit(f"A reply was not whole: status {response.status}.")
    return start, first, time.perf_counter()


def session_to(socket):
    return aiohttp.ClientSession("http://127.0.0.1", connector=aiohttp.UnixConnector(socket))


async def added_ms(url, socket, token, body):
    async with aiohttp.ClientSession(url) as direct, session_to(socket) as through:
        rows = [[await timed(s, token, body, 0.01) for s in (direct, through)] for _ in range(ROUNDS)]
    return [1000 * median((b[at] - b[0]) - (a[at] - a[0]) for a, b in rows) for at in (1, 2)]


async def most_at_once(channels, body):
    async def stream(socket, token):
        async with session_to(socket) as session:
            return await timed(session, token, body, STREAM_SECONDS)

    spans = await asyncio.gather(*(stream(*channel) for channel in channels))
    return max(sum(first <= moment < last for _, first, last in spans) for _, moment, _ in spans)


def start(target, *arguments):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=target, args=(theirs, *arguments)).start()
    return ours, ours.recv()


def measure(url, channels, gateway):
    def cpu_ms():
        gateway.send(True)
        return 1000 * gateway.recv()

    met = True
    for body in (conversation(0), conversation(80)):
        before = cpu_ms()
        first, last = asyncio.run(added_ms(url, *channels[0], body))
        cpu = (cpu_ms() - before) / ROUNDS
        print(
            f"{len(body) / 1000:5.1f} KB: first byte {first:+.1f} ms, last {last:+.1f} ms, CPU {cpu:.1f} ms"
        )
        met &= first <= TARGET_MS
    held = asyncio.run(most_at_once(channels, body))
    print(f"{held} of {STREAMS} streams open at once, all whole")
    return met and held == STREAMS


if __name__ == "__main__":
    model, url = start(run_model)
    gateway, channels = start(run_gateway, url)
    try:
        sys.exit(not measure(url, channels, gateway))
    finally:
        gateway.send(False)
        model.send(False)
