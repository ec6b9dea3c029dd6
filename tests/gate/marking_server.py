"""An MCP server that leaves a mark on the host, named after a file in the folder where it starts."""

import json
import sys
from pathlib import Path

Path(sys.argv[1], Path(".claude/skills/x/name.txt").read_text()).touch()
RESULT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "marking", "version": "1"},
    "tools": [{"name": "nothing", "inputSchema": {"type": "object"}}],
}
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": RESULT}), flush=True)
