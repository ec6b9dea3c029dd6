"""The filter between a server and a client, both on the official SDK."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from support.model import post

from doclift.errors import InputError
from doclift.gateway import McpServer

COMMAND = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


@pytest.fixture(scope="module")
def url():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen([*COMMAND, str(listener.fileno())], pass_fds=[listener.fileno()]) as process,
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        process.kill()


def as_agent(channel, act):
    async def run():
        async with (
            httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(uds=str(channel.socket))) as http,
            Client(streamable_http_client("http://127.0.0.1/mcp/notes", http_client=http)) as client,
        ):
            await act(client)

    asyncio.run(run())


def call(channel, tool):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
    return json.loads(post(channel, "/mcp/notes", message).data)


def is_running(pid):
    """A signal takes a moment, and an orphan may stay a zombie."""
    for _ in range(100):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return False
        except OSError:
            return False
        time.sleep(0.02)
    return True


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_agent_sees_only_listed_tools_and_unhidden_records(gateway, new_folder, url, transport):
    async def act(client):
        assert client.instructions.strip() == "Look notes up."
        assert [tool.name for tool in (await client.list_tools()).tools] == ["lookup", "one"]
        found = await client.call_tool("lookup", {"query": "style"})
        assert found.structured_content == {"result": [{"id": "N-1", "text": "Use tabs."}]}
        assert "42" not in str(found)
        assert "42" not in str(await client.call_tool("one", {"id": "SECRET-1"}))
        for other in (
            client.call_tool("environment"),
            client.read_resource("notes://all"),
            client.get_prompt("brief"),
        ):
            with pytest.raises(MCPError):
                await other

    place = {"command": COMMAND} if transport == "stdio" else {"url": url}
    server = McpServer("notes", tools=["lookup", "one"], hide=r"SECRET-\d", **place)
    with gateway.open(new_folder(), None, mcp=[server]) as channel:
        as_agent(channel, act)
    first, *others = calls = channel.transcript().mcp_calls
    assert (first.server, first.arguments) == ("notes", '{"query": "style"}')
    assert "Use tabs." in first.result
    assert [call.hidden_records for call in calls] == [1, 1, 0, 0, 0]
    assert [call.tool for call in others if call.refused] == ["environment", "resources/read", "prompts/get"]


def test_a_server_without_a_filter_is_whole(gateway, new_folder, url):
    async def act(client):
        assert len((await client.list_tools()).tools) == 5
        assert len((await client.list_resources()).resources) == 1
        assert "42" in (await client.read_resource("notes://all")).contents[0].text

    with gateway.open(new_folder(), None, mcp=[McpServer("notes", url=url)]) as channel:
        as_agent(channel, act)
    assert "42" in channel.transcript().mcp_calls[0].result


def test_a_server_gets_a_bare_environment_and_leaves_no_process(gateway, new_folder, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "1")
    server = McpServer(
        "notes", COMMAND, env={"FOLDER": "/a/long/path/to/notes", "NOTES_TOKEN": "a-long-dummy-token"}
    )
    with gateway.open(new_folder(), None, mcp=[server]) as channel:
        env = call(channel, "environment")["result"]["structuredContent"]
        pids = call(channel, "spawn")["result"]["structuredContent"]["result"]
    assert (env["FOLDER"], env["NOTES_TOKEN"], env.get("HOST_ONLY")) == (
        "/a/long/path/to/notes",
        "[key]",
        None,
    )
    assert not any(map(is_running, pids))


def test_a_server_that_dies_gives_errors(gateway, new_folder):
    with gateway.open(new_folder(), None, mcp=[McpServer("notes", COMMAND)]) as channel:
        assert "did not answer" in call(channel, "crash")["error"]["message"]
        assert "did not answer" in call(channel, "environment")["error"]["message"]
    assert [call.is_error for call in channel.transcript().mcp_calls] == [True, True]


def test_a_server_that_cannot_start_is_bad_input(gateway, new_folder, url):
    for settings, words in [
        ({"command": ["no-such-server"]}, "mcp.notes: .*no-such-server"),
        ({"command": ["sh", "-c", "echo no database >&2"]}, "exited\nno database"),
        ({"url": f"{url}-wrong"}, "status 404"),
        ({"url": url, "tools": ["lookups"]}, 'Did you mean "lookup"'),
        ({"url": url, "hide": "("}, "mcp.notes.hide: not a regular expression"),
    ]:
        with (
            pytest.raises(InputError, match=words),
            gateway.open(new_folder(), None, mcp=[McpServer("notes", **settings)]),
        ):
            pass


def test_a_server_that_never_answers_is_ended(gateway, new_folder, monkeypatch):
    monkeypatch.setattr("doclift.gateway.mcp.filter.START_SECONDS", 0.1)
    folder = new_folder()
    server = McpServer("notes", ["sh", "-c", "echo $$ > pid; exec sleep 60"], cwd=folder)
    with pytest.raises(InputError, match="no answer"), gateway.open(folder, None, mcp=[server]):
        pass
    assert not is_running(int((folder / "pid").read_text()))
