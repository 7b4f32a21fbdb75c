"""One MCP server of a toolkit, reached with the SDK's client. Importing this takes over a second."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from harness import __version__
from harness.core.errors import HarnessError
from harness.core.secrets import mask
from harness.core.text import cut_start, one_line
from harness.runs.io.pipes import first_of
from harness.runs.programs import Program
from harness.toolkits.servers import Server
from harness.tools.launcher import CannotStart, Launcher
from orchy import EventBus, Result, ToolError
from orchy.breaker import Breaker
from orchy.tools import text_of

_COOL_DOWN = 30
_CLOSING_SECONDS = 5
# What the SDK makes of an HTTP error, such as the 404 of a server that has forgotten us.
_HTTP_FAILURES = (types.CONNECTION_CLOSED, types.INVALID_REQUEST, types.INTERNAL_ERROR)
_NEEDS_LOGIN = (
    "it refused with HTTP {}: check its secret. gz-ia cannot log in by OAuth, so keep a server "
    "that needs that in your agent's own settings"
)

logging.getLogger("mcp").addHandler(logging.NullHandler())  # or it prints over the agent's screen, unmasked


@dataclass
class _Link:
    """One start of the server. The SDK must be entered and left in one task, which is `task`."""

    task: "asyncio.Task[None]" = field(init=False)
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    client: Client | None = None
    program: Program | None = None
    problem: str = ""
    hopeless: bool = False


class ServerConnection:
    def __init__(self, server: Server, launcher: Launcher, bus: EventBus) -> None:
        self.server, self._launcher, self._bus = server, launcher, bus
        self.tools: list[dict[str, Any]] = []
        self.title = f"the server {server.name} of the toolkit {server.toolkit.name}"
        self._starts = Breaker(server.name, bus, _COOL_DOWN)
        self._connecting = asyncio.Lock()
        self._link: _Link | None = None
        self._handshake = True

    async def start(self) -> None:
        """Try until its deadline, or until the breaker gives up. A failure becomes a note."""
        deadline = asyncio.get_running_loop().time() + self.server.start_timeout
        while True:
            try:
                await self._connect(deadline)
                return None
            except ToolError as error:
                if self._starts.health == "DEAD" or (self._link and self._link.hopeless):
                    return self.note(f"{error.message}; the run goes on without its tools")

    async def call(self, tool: str, arguments: dict[str, Any]) -> Result:
        """A failed call is never repeated, since it may have had its effect. The next one restarts."""
        link = await self._connect(asyncio.get_running_loop().time() + self.server.start_timeout)
        try:
            async with asyncio.timeout(self.server.timeout):
                assert link.client
                answer = await link.client.call_tool(tool, arguments)
        except TimeoutError:
            await self._close(link)
            message = f"{self.title} did not answer within {self.server.timeout:g} s, and was stopped"
            self.note(message)
            raise ToolError("timeout", message, "the next call starts it again", fault=True) from None
        except Exception as error:
            lost = _HTTP_FAILURES if link.problem else (types.CONNECTION_CLOSED,)
            if isinstance(error, MCPError) and error.code not in lost:  # the server is well, and says no
                return Result(error=ToolError("failed", self._launcher.masked(error.message)))
            await self._close(link)
            message = f"{self.title} failed: {link.problem or _reason(error)}"
            raise ToolError("unavailable", message, "the next call starts it again", fault=True) from None
        result = self._launcher.masked(answer.model_dump(mode="json", by_alias=True, exclude_none=True))
        content, data = result["content"], result.get("structuredContent")
        if answer.is_error:
            return Result(error=ToolError("failed", text_of(content)), content=content)
        return Result(data=data if isinstance(data, dict) else None, content=content)

    async def stop(self) -> None:
        if self._link:
            await self._close(self._link)

    async def _connect(self, deadline: float) -> _Link:
        async with self._connecting:
            if (link := self._link) and link.client and not link.closing.is_set():
                return link
            await self.stop()
            with self._starts.attempt():
                link = self._link = _Link()
                link.task = asyncio.create_task(self._hold(link))
                try:
                    async with asyncio.timeout_at(deadline):
                        await link.settled.wait()
                except TimeoutError:
                    await self._close(link)
                    link.problem = f"it did not answer within {self.server.start_timeout:g} s"
                    link.problem += f" (to allow more, set startup_timeout_sec){_last_words(link.program)}"
                    link.hopeless = True
                if link.client:
                    return link
                # Some servers exit at any first message but the handshake, and the newest have none.
                self._handshake = not self._handshake
                raise ToolError("unavailable", f"{self.title} did not start: {link.problem}", fault=True)

    async def _close(self, link: _Link) -> None:
        link.closing.set()
        if link.client:
            await asyncio.wait([link.task], timeout=_CLOSING_SECONDS)
        link.task.cancel()
        await asyncio.wait([link.task])

    async def _hold(self, link: _Link) -> None:
        ended_by_itself = True
        try:
            async with AsyncExitStack() as stack:
                client = Client(
                    await self._transport(link, stack),
                    mode="legacy" if self._handshake else "auto",
                    list_roots_callback=self._roots,
                    client_info=types.Implementation(name="gz-ia", version=__version__),
                    validate_tool_results=False,
                )
                await stack.enter_async_context(client)
                self.tools = self._launcher.masked([tool async for tool in _listed(client)])
                link.client = client
                link.settled.set()
                await first_of(
                    link.closing.wait(), *([asyncio.shield(link.program.ended)] if link.program else [])
                )
                ended_by_itself = bool(link.program and link.program.stdout.at_eof())
        except Exception as error:
            link.hopeless |= isinstance(error, CannotStart | HarnessError)
            link.problem = link.problem or _reason(error)
        finally:
            link.closing.set()
            link.settled.set()
        if ended_by_itself and link.program:
            link.problem = f"it exited with {link.program.ended.result()[0]}{_last_words(link.program)}"
        if ended_by_itself and link.client:
            self.note(f"{self.title} has stopped, and starts again at its next call: {link.problem}")

    async def _transport(self, link: _Link, stack: AsyncExitStack) -> Any:
        server, launcher = self.server, self._launcher
        if server.argv:
            link.program = await stack.enter_async_context(launcher.start(server))
            return _stdio(link.program)
        if not (url := launcher.expand(server, server.url).strip()):
            raise CannotStart("its url is empty")
        headers = {name: launcher.expand(server, text).strip() for name, text in server.headers.items()}
        if odd := [name for name, text in headers.items() if not (text.isascii() and text.isprintable())]:
            raise CannotStart(f"its header {odd[0]} holds several lines, or a character that no header may")

        async def look_at(response: httpx2.Response) -> None:
            if refused := response.status_code in (401, 403):
                link.problem, link.hopeless = _NEEDS_LOGIN.format(response.status_code), True
            if response.request.method == "POST" and not refused:
                link.problem = f"it answered with HTTP {response.status_code}" if response.is_error else ""

        def http_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
            return httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [look_at]})

        if server.sse:
            return sse_client(url, httpx_client_factory=http_client)
        return streamable_http_client(url, http_client=await stack.enter_async_context(http_client()))

    async def _roots(self, context: object) -> types.ListRootsResult:
        root = {"uri": self._launcher.worktree.as_uri(), "name": "worktree"}
        return types.ListRootsResult.model_validate({"roots": [root]})

    def note(self, message: str) -> None:
        self._bus.publish("note", {"message": mask(message)})


async def _listed(client: Client) -> AsyncIterator[dict[str, Any]]:
    cursor = None
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            yield tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        if not (cursor := page.next_cursor):
            return


@asynccontextmanager
async def _stdio(program: Program) -> AsyncIterator[Any]:
    """The SDK's own transport starts the process itself, which would then outlive a killed supervisor."""
    to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
    sent, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_client, suppress(anyio.BrokenResourceError, ValueError):
            while line := await program.stdout.readline():
                with suppress(ValueError):  # many servers also print a greeting there
                    message = types.jsonrpc_message_adapter.validate_json(line.decode(errors="replace"))
                    await to_client.send(SessionMessage(message))

    async def write() -> None:
        async for each in from_client:
            if not program.stdin.is_closing():
                program.stdin.write(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    with received, sent, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield received, sent
            tasks.cancel_scope.cancel()


def _last_words(program: Program | None) -> str:
    errors = program.ended.result()[1] if program and program.ended.done() else ""
    said = cut_start(" ".join(mask(errors).split()), 600)
    return said and f": {said}"


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup) or (isinstance(error, MCPError) and error.__cause__):
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error
    return one_line(mask(str(error) or type(error).__name__), 300)
