"""Serve a kernel's tools on stdio, or on a pair of asyncio streams."""

import asyncio
import os
import select
import sys
from contextlib import suppress

from orchy.kernel import Kernel
from orchy.mcp.connection import Connection
from orchy.mcp.protocol import McpMethods
from orchy.threads import in_thread

_CHUNK = 1 << 16


async def serve_streams(
    kernel: Kernel, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, name: str, version: str
) -> None:
    """Speak MCP on one connection, then close it. The kernel must have been started."""

    async def write(data: bytes) -> None:
        writer.write(data)
        await writer.drain()

    try:
        await Connection(McpMethods(kernel, name, version), write).serve(lambda: reader.read(_CHUNK))
    finally:
        writer.close()


def serve_stdio(kernel: Kernel, *, name: str, version: str, group: str | None = None) -> None:
    """Load the plugins of the entry point `group`, start the kernel, and speak MCP until stdin closes.

    From then on stdout is stderr and stdin is empty, so no plugin or child process can garble the protocol.
    """
    source, sink = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if group:
        kernel.load(group)

    async def serve() -> None:
        # Threads, because asyncio cannot watch a regular file and would leave a terminal non-blocking.
        connection = Connection(McpMethods(kernel, name, version), lambda data: in_thread(_write, sink, data))
        async with kernel:
            await connection.serve(lambda: in_thread(_read, source))

    asyncio.run(serve())


def _read(descriptor: int) -> bytes:
    select.select([descriptor], [], [])  # the client may have made it non-blocking
    return os.read(descriptor, _CHUNK)


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        select.select([], [descriptor], [])
        with suppress(BlockingIOError):
            rest = rest[os.write(descriptor, rest) :]
