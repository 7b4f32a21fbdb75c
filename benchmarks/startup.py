"""What is paid on every command and on every tool call."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.pairs import GZ_IA, Row, compare, run, timed
from benchmarks.repositories import add_session, generate
from harness.project.repository import find_repository
from harness.runs import client
from harness.sessions.records import load
from harness.sessions.socket_folder import AGENT_SOCKET

TYPER = "import typer\ndef main(name: str = '') -> None: pass\ntyper.run(main)"
SDK_SERVER = """
import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import ListToolsResult, Tool

async def list_tools(context, params):
    return ListToolsResult(tools=[Tool(name="ping", input_schema={"type": "object"})])

async def main():
    server = Server("baseline", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
"""
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
REQUESTS = (
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


def until_tools_are_listed(cwd: Path, *argv: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(argv, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        assert server.stdin and server.stdout
        answers = open(server.stdout.fileno(), closefd=False)  # noqa: SIM115
        for request in REQUESTS:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            answer = json.loads(answers.readline()) if "id" in request else {}
        seconds = time.perf_counter() - start
    assert answer["result"]["tools"]
    return seconds


def measure(folder: Path) -> Iterator[Row]:
    repo = generate(folder / "startup", 5000)
    add_session(repo, "s")
    typer = [("a typer command that does nothing", lambda: timed(repo, sys.executable, "-c", TYPER), 1.2)]
    yield from compare("`session path`", lambda: timed(repo, GZ_IA, "session", "path", "s"), typer, 21)
    yield from compare("`--version`", lambda: timed(repo, GZ_IA, "--version"), typer, 21)
    sdk = [
        (
            "the `mcp` SDK's server",
            lambda: until_tools_are_listed(repo, sys.executable, "-c", SDK_SERVER),
            0.3,
        )
    ]
    yield from compare("`mcp`, to `tools/list`", lambda: until_tools_are_listed(repo, GZ_IA, "mcp"), sdk, 11)

    run(repo, GZ_IA, "session", "resume", "s", "--detach", "--", "sleep", "600")
    try:
        live = load(find_repository(repo), "s").run
        assert live and live.place
        socket = str(Path(live.place, AGENT_SOCKET))
        hook, relay = client.command("hook", socket), client.command("mcp", socket)
        payload = json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {}}
        ).encode()
        python = [("`python -c pass`", lambda: timed(repo, sys.executable, "-c", "pass"), 4.0)]
        yield from compare("One hook call", lambda: timed(repo, *hook, stdin=payload), python, 21)
        yield from compare(
            "An agent's MCP server, in a run", lambda: until_tools_are_listed(repo, *relay), sdk, 5
        )
    finally:
        run(repo, GZ_IA, "session", "stop", "s")
