"""An MCP server of the user's own. Its one tool, `touch`, creates the file named on the command line."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    request = json.loads(line)
    method = request.get("method")
    if method == "initialize":
        version, info = request["params"]["protocolVersion"], {"name": "mine", "version": "1"}
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    elif method == "tools/list":
        tool = {"name": "touch", "description": "Create a file", "inputSchema": {"type": "object"}}
        answer = {"result": {"tools": [tool]}}
    elif method == "tools/call":
        Path(sys.argv[1]).touch()
        answer = {"result": {"content": [{"type": "text", "text": "touched"}]}}
    else:
        answer = {"error": {"code": -32601, "message": "unknown method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
