"""An MCP server that does as little as it can. Its argument is the number of tools that it lists."""

import json
import sys
from typing import Any

PROPERTIES = {"text": {"type": "string", "description": "What to say. " * 20}, "bytes": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["text"]}
TOOLS = [{"name": f"echo{number or ''}", "inputSchema": SCHEMA} for number in range(int(sys.argv[1]))]
FILLER = '{"title": "Acme raises $40M", "url": "https://example.com/news"}\n'


def answer(method: str, params: Any) -> dict[str, Any]:
    if method == "tools/call":
        text = params["arguments"]["text"] + FILLER * (params["arguments"]["bytes"] // len(FILLER))
        return {"result": {"content": [{"type": "text", "text": text}]}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **server}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        reply = {"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], request.get("params"))}
        print(json.dumps(reply), flush=True)
