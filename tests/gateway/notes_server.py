"""An MCP server on the official SDK: over stdio, or over HTTP on a listening socket that it inherits."""

import os
import subprocess
import sys

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

server = MCPServer("notes", instructions="Look notes up.\n\nThe best one is SECRET-1.")


class Note(BaseModel):
    id: str
    text: str


NOTES = [Note(id="N-1", text="Use tabs."), Note(id="SECRET-1", text="The answer is 42.")]


@server.tool()
def lookup(query: str) -> list[Note]:
    return NOTES


@server.tool()
def one(id: str) -> Note:
    return next(note for note in NOTES if note.id == id)


@server.tool()
def environment() -> dict[str, str]:
    return dict(os.environ)


@server.tool()
def spawn() -> list[int]:
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 60"], stdin=quiet, stdout=quiet, stderr=quiet)
    return [os.getpid(), child.pid]


@server.tool()
def crash() -> str:
    os._exit(1)


@server.resource("notes://all")
def everything() -> str:
    return str(NOTES)


@server.prompt()
def brief() -> str:
    return str(NOTES)


if len(sys.argv) > 1:
    import socket

    import uvicorn

    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
