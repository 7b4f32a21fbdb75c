"""One client's requests, answered concurrently."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from orchy.mcp import jsonrpc
from orchy.mcp.jsonrpc import INTERNAL_ERROR, INVALID_REQUEST, Id, Json, RpcError, RpcRequest
from orchy.mcp.protocol import McpMethods

Reply = Json | asyncio.Task[Json]


class Connection:
    def __init__(self, protocol: McpMethods, write: Callable[[bytes], Awaitable[None]]) -> None:
        self._protocol = protocol
        self._write = write
        self._writing = asyncio.Lock()
        self._tasks = asyncio.TaskGroup()
        self._in_flight: dict[Id, asyncio.Task[Json]] = {}

    async def serve(self, read: Callable[[], Awaitable[bytes]]) -> None:
        """Returns once the input has ended and all of it is answered, or the client has gone."""
        try:
            async with self._tasks:
                async for line in jsonrpc.read_lines(read):
                    self._receive(line)
                    await asyncio.sleep(0)  # what was read starts first: `initialize` decides what follows it
        except* OSError:
            pass

    def _receive(self, line: bytes) -> None:
        try:
            message = jsonrpc.decode(line)
        except RpcError as error:
            self._tasks.create_task(self._send([error.reply()], batch=False))
            return
        batch = isinstance(message, list) and bool(message) and self._protocol.takes_batches
        replies = [reply for part in (message if batch else [message]) if (reply := self._begin(part))]
        self._tasks.create_task(self._send(replies, batch=batch))

    def _begin(self, message: Any) -> Reply | None:
        try:
            request = jsonrpc.parse_request(message)
        except RpcError as error:
            return error.reply()
        if request is None:
            return None
        if (id := request.id) is None:
            self._notice(request)
            return None
        if id in self._in_flight:
            return RpcError(INVALID_REQUEST, "a request with this id is still being answered").reply(id)
        task = self._in_flight[id] = self._tasks.create_task(self._answer(request))
        task.add_done_callback(lambda _: self._in_flight.pop(id))
        return task

    def _notice(self, notification: RpcRequest) -> None:
        if notification.method == "notifications/cancelled" and isinstance(notification.params, dict):
            id = notification.params.get("requestId", [])
            if jsonrpc.is_id(id) and id in self._in_flight:
                self._in_flight[id].cancel()

    async def _answer(self, request: RpcRequest) -> Json:
        try:
            result = await self._protocol.answer(request.method, request.params)
        except RpcError as error:
            return error.reply(request.id)
        except Exception as error:
            return RpcError(INTERNAL_ERROR, f"{type(error).__name__}: {error}").reply(request.id)
        return {"jsonrpc": "2.0", "id": request.id, "result": result}

    async def _send(self, replies: list[Reply], *, batch: bool) -> None:
        if tasks := [reply for reply in replies if isinstance(reply, asyncio.Task)]:
            await asyncio.wait(tasks)
        # A request that was cancelled gets no answer, even if its tool went on to finish.
        answers = [
            reply if isinstance(reply, dict) else reply.result()
            for reply in replies
            if isinstance(reply, dict) or not reply.cancelling()
        ]
        if answers:
            async with self._writing:
                await self._write(jsonrpc.encode(answers if batch else answers[0]))
