"""Just enough of a client to use the tools of another Orchy kernel, one call at a time."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

from orchy.mcp.jsonrpc import Json, encode
from orchy.mcp.protocol import CAPABILITIES_KEY, ERROR_KEY, STATELESS_VERSION, VERSION_KEY
from orchy.tools import Result, ToolError

_LARGEST_RESULT = 2**28  # a relayed one can hold images


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._ids = count(1)

    async def definitions(self) -> list[Json]:
        return list((await self._request("tools/list"))["tools"])

    async def call(self, name: str, arguments: Any) -> Result:
        try:
            result = await self._request("tools/call", name=name, arguments=arguments)
        except ToolError as error:
            return Result(error=error)
        if result["isError"]:
            return Result(error=_tool_error(result["_meta"][ERROR_KEY]))
        plain = Result(data=result.get("structuredContent"))
        repeats_data = result["content"] == [{"type": "text", "text": plain.text}] and plain.data is not None
        return plain if repeats_data else Result(data=plain.data, content=result["content"])

    async def _request(self, method: str, **params: Any) -> Json:
        id = next(self._ids)
        meta = {VERSION_KEY: STATELESS_VERSION, CAPABILITIES_KEY: {}}
        self._send(id=id, method=method, params={**params, "_meta": meta})
        try:
            # An answer to a call that we cancelled may have been on its way.
            while (reply := json.loads(await self._reader.readline())).get("id") not in (id, None):
                pass
        except asyncio.CancelledError:
            self._send(method="notifications/cancelled", params={"requestId": id})
            raise
        except (OSError, ValueError) as error:
            raise ToolError("unavailable", "the server of the tools gave no readable answer") from error
        if failure := reply.get("error"):
            details = failure.get("data", {}).get(ERROR_KEY)
            raise _tool_error(details) if details else ToolError("invalid_input", failure["message"])
        return dict(reply["result"])

    def _send(self, **message: Any) -> None:
        self._writer.write(encode({"jsonrpc": "2.0", **message}))


@asynccontextmanager
async def connect(command: Sequence[str]) -> AsyncIterator[Client]:
    """Start a command that serves MCP on stdio, out of reach of the terminal's Ctrl-C."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, limit=_LARGEST_RESULT, process_group=0
    )
    assert process.stdin and process.stdout
    try:
        yield Client(process.stdout, process.stdin)
    finally:
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 2)
        if process.returncode is None:
            process.kill()
            await process.wait()


def _tool_error(details: Json) -> ToolError:
    return ToolError(details["kind"], details["message"], *details["hints"])
