"""The scripted agent. It runs its argument as Python; without one, it repeats what it was told."""

import json
import os
import select
import subprocess
import sys
import time
import tty
from pathlib import Path

told = json.loads(Path(sys.argv[1]).read_text())
interactive = os.isatty(0)
prompt = None if interactive else sys.stdin.read()


def hook(payload):
    return subprocess.run(told["hook"], input=payload, capture_output=True, text=True)


def emit(event, **fields):
    line = json.dumps({"event": event, **fields})
    hook(line) if interactive else print(line, flush=True)


def say(text):
    emit("Message", text=text)


def ask(tool, **input):
    return json.loads(hook(json.dumps({"tool": tool, "input": input})).stdout)


def call_tool(name, **arguments):
    client = {"name": "test", "version": "0"}
    messages = [
        ("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        ("tools/call", {"name": name, "arguments": arguments}),
    ]
    lines = [json.dumps({"jsonrpc": "2.0", "id": m, "method": m, "params": p}) + "\n" for m, p in messages]
    done = subprocess.run(told["mcp"], input="".join(lines), capture_output=True, text=True, env={})
    return json.loads(done.stdout.splitlines()[-1])["result"]


def until(name):
    """Wait until the test makes this file in HOME."""
    while not (Path.home() / name).exists():
        time.sleep(0.02)


def chat():
    """A full-screen prompt. Each pasted text is run as one turn, once Enter follows it."""
    tty.setraw(0)
    os.write(1, b"\x1b[?1049h\x1b[?2004h\x1b[?1000hchat ready\r\n")
    emit("Ready")
    typed = b""
    while True:
        typed += os.read(0, 1 << 16)
        if typed.endswith(b"\x1b[201~\r"):
            emit("TurnStarted")
            exec(typed.removeprefix(b"\x1b[200~").removesuffix(b"\x1b[201~\r").decode(), globals())
            emit("TurnFinished")
            typed = b""
        else:
            os.write(1, b"> %d bytes\r\n" % len(typed))


def keys_waiting():
    return bool(select.select([0], [], [], 0)[0])


def repeat():
    emit("Conversation", id=f"{told['conversation'] or 'talk'}+")
    say(json.dumps({**told, "prompt": prompt}))
    emit("TurnFinished")


exec(sys.argv[2] if sys.argv[2:] else "chat()" if interactive else "repeat()")
