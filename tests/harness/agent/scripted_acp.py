"""An ACP agent that takes each prompt for Python to run. It logs what it is sent, in $ACP_LOG."""

import json
import os
import sys

SESSION = "conversation-1"
MODELS = {"id": "model", "category": "model", "options": [{"value": "small"}, {"value": "large"}]}
OPTIONS = [
    {"optionId": f"the {kind}", "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
] + [{"optionId": "a wider one", "kind": "allow_once"}]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open(os.environ["ACP_LOG"], "a") as log:
        log.write(line)
    return json.loads(line)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": SESSION, "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def ask(id, **call):
    """The request holds only the call's id."""
    update("tool_call", toolCallId=id, **call)
    send(
        id=0, method="session/request_permission", params={"toolCall": {"toolCallId": id}, "options": OPTIONS}
    )
    allowed = receive()["result"]["outcome"].get("optionId") == "the allow_once"
    update("tool_call_update", toolCallId=id, status="completed" if allowed else "failed")
    return allowed


def run(command):
    if ask(command, kind="execute", title="Shell", rawInput={"command": command}):
        os.system(command)


def answer(method, params):
    result = {}
    if method == "initialize":
        login = {"id": "web", "_meta": {"terminal-auth": {"command": "/opt/acme", "args": ["sign-in"]}}}
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}, "authMethods": [login]}
    if method == "session/new":
        return {"sessionId": SESSION, "configOptions": [MODELS]}
    if method == "session/load":
        if os.environ.get("ACP_FORGETS"):
            raise LookupError(-32000, "Unknown session")
        say("replayed")
        return {"configOptions": [MODELS]}
    if method == "session/prompt":
        result["stopReason"], prompt = "end_turn", params["prompt"][-1]["text"]
        exec(prompt.partition("do:")[2] if prompt.startswith("do:") else "say('Noted.')", globals(), result)
    return result


exec(os.environ.get("ACP_FIRST", ""))
while True:
    request = receive()
    try:
        if "id" in request:
            send(id=request["id"], result=answer(request["method"], request["params"]))
    except LookupError as error:
        send(id=request["id"], error=dict(zip(("code", "message"), error.args, strict=True)))
