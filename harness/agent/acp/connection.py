"""An ACP agent's process, and JSON-RPC over its standard streams."""

import asyncio
import json
import signal
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from subprocess import PIPE, Popen, TimeoutExpired
from typing import IO, Any

from drivers.native import Json, at, table, text
from harness.core.errors import HarnessError
from harness.core.text import one_line
from orchy.mcp import jsonrpc

_LAST_WORDS = 2000  # bytes of stderr
_GRACE = 1.0  # seconds


class AgentBroken(HarnessError):
    """The run cannot go on. The message says why."""

    def __init__(self, message: str) -> None:
        super().__init__("run_failed", message)


class AgentRefused(Exception):
    """The agent answered a request with an error."""

    def __init__(self, error: Any) -> None:
        detail = text(error, "data") or text(error, "data", "details") or text(error, "data", "message")
        said = one_line(": ".join(filter(None, (text(error, "message"), detail))), 600)
        super().__init__(said or one_line(f"the agent reported an error: {json.dumps(error)}", 600))
        self.code = at(error, "code")


class Connection:
    def __init__(self, name: str) -> None:
        self._name = name
        self._ids = count(1)
        self._waiting: dict[str, asyncio.Future[Json]] = {}
        """By id as text, which is how some agents give a number back."""
        self._stderr = b""
        self.closed = False

    async def open(self, argv: list[str]) -> None:
        try:
            # Away from our terminal, where Ctrl-C means "interrupt the turn".
            self._process = Popen(argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)
        except OSError as error:
            raise AgentBroken(f"{argv[0]} could not be started: {error.strerror}") from error
        loop = asyncio.get_running_loop()
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)

    async def listen(self, receive: Callable[[Json], None]) -> None:
        """Pass on the agent's requests and notifications, in order. Ends only by raising `AgentBroken`."""
        tasks = [
            asyncio.create_task(work) for work in (self._read(receive), self._exit(), self._read_errors())
        ]
        try:
            done, _ = await asyncio.wait(tasks[:2], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
            await asyncio.wait(tasks[1:], timeout=2 * _GRACE)
        finally:
            for task in tasks:
                task.cancel()
        raise self.broken(f"{self._ending()} {'before it answered' if self._waiting else 'by itself'}")

    def send(self, **message: Any) -> None:
        if not self._input.is_closing():
            self._input.write(jsonrpc.encode({"jsonrpc": "2.0", **message}))

    def request(self, method: str, **params: Any) -> "asyncio.Future[Json]":
        id = next(self._ids)
        answer = self._waiting[str(id)] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        return answer

    def broken(self, what: str) -> AgentBroken:
        said = " ".join(self._stderr.decode(errors="replace").split())[-600:]
        return AgentBroken(f"{self._name} {what}" + (f"; its last words: {said}" if said else ""))

    async def close(self, *, at_once: bool) -> None:
        """Give it a moment to save its conversation. The keeper ends whatever is left."""
        self.closed = True
        if at_once:
            self._process.kill()
        self._input.close()
        with suppress(TimeoutExpired):
            await asyncio.to_thread(self._process.wait, _GRACE)

    async def _read(self, receive: Callable[[Json], None]) -> None:
        output = await _reader(self._process.stdout)
        while line := await self._line(output):
            if not line.strip():
                continue
            message = self._decode(line)
            if "method" in message:
                receive(message)
            elif message.get("id") is None and message.get("error"):  # no answer will follow
                raise self.broken(f"could not read what it was sent: {AgentRefused(message['error'])}")
            elif (answer := self._waiting.pop(str(message.get("id")), None)) and not answer.done():
                if message.get("error") is None:
                    answer.set_result(table(message, "result"))
                else:
                    answer.set_exception(AgentRefused(message["error"]))
            await asyncio.sleep(0)  # what was read takes effect before what follows it

    async def _line(self, output: asyncio.StreamReader) -> bytes:
        try:
            return await output.readline()
        except ValueError:
            raise self.broken(f"wrote a line of more than {jsonrpc.MAX_LINE >> 20} MB") from None

    def _decode(self, line: bytes) -> Json:
        with suppress(jsonrpc.RpcError):
            message = table(jsonrpc.decode(line))
            if message.keys() & {"method", "result", "error"} and not jsonrpc.too_deep(message):
                return message
        raise self.broken(f"wrote something that is not ACP: {one_line(line.decode(errors='replace'), 200)}")

    async def _read_errors(self) -> None:
        errors = await _reader(self._process.stderr)
        while data := await errors.read(1 << 16):
            self._stderr = (self._stderr + data)[-_LAST_WORDS:]

    async def _exit(self) -> None:
        """A child of the agent's may hold its output open after it has died."""
        while self._process.poll() is None:
            await asyncio.sleep(0.2)
        await asyncio.sleep(_GRACE / 4)  # for what it wrote last

    def _ending(self) -> str:
        if (code := self._process.poll()) is None:
            return "closed its output"
        return (
            f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
        )


async def _reader(pipe: IO[bytes] | None) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=jsonrpc.MAX_LINE)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    return reader
