"""An MCP server over standard input and output, with one reading tool and one writing tool."""

import json
import sys
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = [{"name": name, "description": name, "inputSchema": SCHEMA} for name in ("look", "note")]


def result(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notebook", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method == "tools/call":
        if params["name"] == "note":
            Path(sys.argv[1]).write_text(params["arguments"]["text"])
        return {"content": [{"type": "text", "text": f"The notebook's answer to {params['name']}"}]}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        found = result(request["method"], request.get("params"))
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        answer = {"result": found} if found else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
