"""The plugins that offer a run's toolkits' servers and commands as tools."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.core.errors import HarnessError
from harness.runs.io.pipes import first_of
from harness.runs.tool_host import RunHost
from harness.sessions.schema import Record
from harness.toolkits.commands import Command, read_commands
from harness.toolkits.entries import LONGEST_NAME, Entry, tool_name
from harness.toolkits.find import run_toolkits
from harness.toolkits.servers import Server, read_servers
from harness.toolkits.trust import require_trusted
from harness.tools.launcher import CannotStart, Launcher
from orchy import Kernel, Plugin, Result, Tool, ToolError
from orchy.relay import relayed_tool

if TYPE_CHECKING:
    from harness.tools.server_connection import ServerConnection

_LARGEST_OUTPUT = 8 * 2**20
_TIDYING_SECONDS = 15  # so that a server's own deadlines come before Orchy's


def add_toolkit_programs(kernel: Kernel, host: RunHost, record: Record) -> None:
    toolkits = run_toolkits(host.repo, record)
    require_trusted(host.repo, toolkits)  # they may have changed while the run waited
    servers, commands = read_servers(toolkits), read_commands(toolkits)
    if servers or commands:
        launcher = Launcher(host.repo, record, host.mode)
        kernel.add("toolkit commands", Commands(commands, launcher))
        kernel.add("toolkit servers", Servers(servers, launcher, host.ending))


class Commands(Plugin):
    order = 1000  # after the other plugins, whose names they cannot take

    def __init__(self, commands: list[Command], launcher: Launcher) -> None:
        self._commands, self._launcher = commands, launcher

    def start(self, kernel: Kernel) -> None:
        for command in self._commands:
            tool = relayed_tool(
                command.name,
                command.description,
                command.schema,
                partial(self._run, command),
                access="read" if command.read_only else "write",
                timeout=command.timeout,
            )
            _register(kernel, tool, command)

    async def _run(self, command: Command, arguments: dict[str, Any]) -> Result:
        try:
            async with self._launcher.start(command) as program:
                program.stdin.write(
                    json.dumps(arguments, ensure_ascii=False).encode(errors="replace") + b"\n"
                )
                program.stdin.close()
                try:
                    await program.stdout.readexactly(_LARGEST_OUTPUT + 1)
                    raise ToolError("failed", f"{command.name} printed over {_LARGEST_OUTPUT >> 20} MB")
                except asyncio.IncompleteReadError as end:
                    output = end.partial.decode(errors="replace").strip()
                code, errors = await asyncio.shield(program.ended)
        except (CannotStart, HarnessError) as error:
            raise ToolError("unavailable", f"{command.name} did not start: {error}", fault=True) from None
        if code != 0:  # as a linter does when it works, so the breaker does not count it
            lines = (f"{command.name} exited with {code}", output, errors.strip())
            return Result(error=ToolError("failed", self._launcher.masked("\n".join(filter(None, lines)))))
        data: Any = {"output": output}
        with suppress(ValueError, RecursionError):
            json.dumps(parsed := json.loads(output), allow_nan=False)
            # A number is left as text, where a secret of digits can be masked.
            data = parsed if isinstance(parsed, dict | list) else data
        data = self._launcher.masked(data)
        if isinstance(data, list):  # MCP's structured results are objects
            return Result(content=[{"type": "text", "text": json.dumps(data, ensure_ascii=False)}])
        return Result(data=data)


class Servers(Plugin):
    """They start together, and before the agent, since agents ask for the list of tools only once."""

    order = 1001

    def __init__(
        self, servers: list[Server], launcher: Launcher, ending: Callable[[], Awaitable[None]]
    ) -> None:
        self._servers, self._launcher, self._ending = servers, launcher, ending
        self._connections: list[ServerConnection] = []

    async def start(self, kernel: Kernel) -> None:
        if not self._servers:
            return
        module = await asyncio.to_thread(import_module, "harness.tools.server_connection")
        self._connections = [module.ServerConnection(s, self._launcher, kernel.bus) for s in self._servers]
        await first_of(asyncio.gather(*(each.start() for each in self._connections)), self._ending())
        for connection in self._connections:
            for tool in _tools(connection):
                _register(kernel, tool, connection.server)
            names = [tool["name"] for tool in connection.tools]
            if names and (unknown := connection.server.unmatched(names)):
                connection.note(
                    f"{connection.title} has no tool {', '.join(unknown)}; it has {', '.join(names)}"
                )

    async def stop(self) -> None:
        await asyncio.gather(*(connection.stop() for connection in self._connections))


def _tools(connection: "ServerConnection") -> Iterator[Tool]:
    server = connection.server
    for listed in connection.tools:
        if server.offers(name := listed["name"]):
            hints = listed.get("annotations", {})
            yield relayed_tool(
                _short(f"{server.name}__{tool_name(name)}"),
                listed.get("description") or name,
                listed["inputSchema"],
                partial(connection.call, name),
                access="read"
                if server.only_reads(name, marked=hints.get("readOnlyHint", False))
                else "write",
                timeout=server.start_timeout + server.timeout + _TIDYING_SECONDS,
                hints=hints,
            )


def _short(name: str) -> str:
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 7]}_{digest}"


def _register(kernel: Kernel, tool: Tool, entry: Entry) -> None:
    try:
        kernel.register(tool)
    except ValueError as error:
        kernel.bus.publish(
            "note", {"message": f"a tool of the toolkit {entry.toolkit.name} is left out: {error}"}
        )
