"""The supervisor's two sockets: one for the agent's hooks and tools, one for the human's commands.

Neither takes a decision on a request. Those arrive as files, where a sandboxed agent cannot write.
The sandbox hides the second socket, through which the human switches the mode.
"""

import asyncio
import json
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.runs.client import LARGEST_PAYLOAD
from harness.runs.io.pipes import first_of
from harness.runs.tool_host import Serve


@asynccontextmanager
async def listening(path: Path, serve: Serve) -> AsyncIterator[None]:
    """Serve a socket. On exit, every connection is closed."""
    connections: set[asyncio.Task[None]] = set()

    async def handle(reader: StreamReader, writer: StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, ValueError):  # it hung up, or sent something malformed
                await serve(reader, writer)
                await writer.drain()
        finally:
            writer.close()

    def accept(reader: StreamReader, writer: StreamWriter) -> None:
        connections.add(task := asyncio.create_task(handle(reader, writer)))
        task.add_done_callback(connections.discard)

    server = await asyncio.start_unix_server(accept, path, backlog=1024)
    try:
        yield
    finally:
        server.close()
        for task in connections:
            task.cancel()
        await asyncio.gather(*connections, return_exceptions=True)


def agent_server(hook: Callable[[dict[str, Any]], Awaitable[str]], mcp: Serve) -> Serve:
    """The other end of `client.py`."""

    async def serve(reader: StreamReader, writer: StreamWriter) -> None:
        match (await reader.readline()).split():
            case [b"mcp"]:
                await mcp(reader, writer)
            case [b"hook", size] if int(size) <= LARGEST_PAYLOAD:
                payload = await reader.readexactly(int(size))
                # A hook that has timed out hangs up, and its request must not stay in the inbox.
                await first_of(answer(payload, writer), reader.read(1))

    async def answer(payload: bytes, writer: StreamWriter) -> None:
        try:
            if not isinstance(parsed := json.loads(payload.decode(errors="replace")), dict):
                raise ValueError("it is not a JSON object")
            status, reply = b"ok", (await hook(parsed)).encode(errors="replace")
        except Exception as error:
            status, reply = b"no", f"it could not use the request: {error!r:.300}".encode(errors="replace")
        writer.write(b"%b %d\n%b" % (status, len(reply), reply))

    return serve


def control_server(commands: dict[str, Callable[..., Awaitable[object]]]) -> Serve:
    """The other end of `runs/control.py`."""

    async def serve(reader: StreamReader, writer: StreamWriter) -> None:
        request = json.loads(await reader.read())
        try:
            reply = {"result": await commands[request["command"]](*request["arguments"])}
        except HarnessError as error:
            reply = {"error": error.as_json()}
        writer.write(json.dumps(reply).encode())

    return serve
