"""An MCP server with one reading tool and one writing tool, over standard input or HTTP."""

import json
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = [{"name": name, "description": name, "inputSchema": SCHEMA} for name in ("look", "note")]


def result(method, params, note):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notebook", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method == "tools/call":
        if params["name"] == "note":
            note.write_text(params["arguments"]["text"])
        return {"content": [{"type": "text", "text": f"The notebook's answer to {params['name']}"}]}
    return None


def answer(request, note):
    if "id" not in request:
        return ""
    found = result(request["method"], request.get("params"), note)
    unknown = {"error": {"code": -32601, "message": "Method not found"}}
    outcome = {"result": found} if found else unknown
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}) + "\n"


@contextmanager
def on_loopback(note):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), note)
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            self.send_error(405)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


if __name__ == "__main__":
    for line in sys.stdin:
        print(answer(json.loads(line), Path(sys.argv[1])), end="", flush=True)
