"""An MCP server that prints a greeting, leaves a daemon behind, and fails on request."""

import json
import os
import subprocess
import sys
import time

LONG = "a.tool.with." + "a-very-long-name-" * 4

subprocess.Popen(["sleep", "600"], start_new_session=True)
print("Welcome!", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    match request["method"], params.get("name"):
        case "initialize", _:
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "odd", "version": "1"}
        case "tools/list", _:
            names = ["where", LONG] if params.get("cursor") else ["crash", "hang"]
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
            result |= {} if params.get("cursor") else {"nextCursor": "more"}
        case _, "crash":
            sys.exit(f"it broke with {os.environ.get('TOKEN')}")
        case _, "hang":
            time.sleep(600)
        case _, "where":
            result = {"content": [{"type": "text", "text": os.getcwd()}]}
        case _:
            continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
