"""`tool list` and `tool call`: what an agent gets over MCP, from a shell."""

import json
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from harness.cli.commands.mcp import ForSession, local_kernel
from harness.cli.common import Json, Yes, confirm
from harness.core import output
from harness.core.error_kinds import ErrorKind
from harness.core.errors import HarnessError, InputError

if TYPE_CHECKING:
    from harness.tools.scope import Scope
    from orchy import Decision, Kernel, Tool
    from orchy.mcp.client import Client

_STILL_WAITING = "the call may be waiting for a human: gz-ia approval list"
_BAD_INPUT = ("invalid_input", "unknown_tool", "unknown_session", "ambiguous_session", "no_session", "config")


def list_(session: ForSession = None, as_json: Json = False) -> None:
    """List the tools that agents are offered. With --json, their schemas too.

    Examples:
      gz-ia tool list
      gz-ia tool list --session fix-login --json
    """
    import asyncio

    from orchy import Kernel

    async def definitions() -> list[dict[str, Any]]:
        async with _server(session) as server:
            return (
                [t.definition for t in server.tools]
                if isinstance(server, Kernel)
                else await server.definitions()
            )

    tools = [
        {**tool, "access": "read" if tool["annotations"]["readOnlyHint"] else "write"}
        for tool in asyncio.run(definitions())
    ]
    if as_json:
        output.print_json({"tools": tools})
    else:
        rows = [
            ((tool["name"], "bold"), tool["access"], tool["description"].partition("\n")[0]) for tool in tools
        ]
        output.table(("TOOL", "ACCESS", "DESCRIPTION"), rows)


def call(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The tool.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="An object, or - to read stdin.")] = "{}",
    session: ForSession = None,
    yes: Yes = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print errors as JSON too.")] = False,
) -> None:
    """Call a tool as an agent would, and print its result as JSON.

    Examples:
      gz-ia tool call worktree_read '{"session_id": "fix-login", "stat_only": true}'
      gz-ia tool call session_log '{"message": "tests pass"}' --session fix-login
    """
    import asyncio

    from orchy import Kernel

    parsed = _parse(sys.stdin.buffer.read() if arguments == "-" else arguments)

    async def called() -> dict[str, Any] | None:
        async with _server(session, yes=yes) as server:
            if not isinstance(
                server, Kernel
            ):  # a live run asks through `gz-ia approval`, not on this terminal
                asyncio.get_running_loop().call_later(5, output.hint, _STILL_WAITING)
            result = await server.call(name, parsed)
            if result.error:
                raise result.error
            if result.content is None:
                return result.data
            return {"content": result.content, "structuredContent": result.data}

    output.print_json(asyncio.run(called()))


def _parse(text: str | bytes) -> dict[str, Any]:
    hint = """write one JSON object in single quotes, such as '{"limit": 5}'"""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("invalid_input", f"the arguments are not JSON: {error}", hint) from error
    if not isinstance(parsed, dict):
        raise InputError("invalid_input", "the arguments are not a JSON object", hint)
    return parsed


@asynccontextmanager
async def _server(session: str | None, *, yes: bool = False) -> AsyncIterator["Kernel | Client"]:
    from harness.tools.local import find_scope
    from harness.tools.serving import with_plugins
    from orchy import ToolError
    from orchy.mcp.client import connect
    from orchy.threads import in_thread

    scope, relay = find_scope(session)

    async def approve(tool: "Tool", shown: dict[str, Any]) -> "Decision":
        return await in_thread(_ask_here, scope, tool, shown, yes)

    try:
        with _stdout_to_stderr():
            async with connect(relay) if relay else with_plugins(local_kernel(scope, approve)) as server:
                yield server
    except ToolError as error:
        family = InputError if error.kind in _BAD_INPUT else HarnessError
        kind = cast(ErrorKind, error.kind)  # an outside plugin's own kind is passed on as it is
        raise family(kind, error.message, *error.hints) from error


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Send what a plugin or its child prints to stderr, so that stdout holds only the result."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _ask_here(scope: "Scope", tool: "Tool", shown: dict[str, Any], yes: bool) -> "Decision":
    from harness.cli.commands.github import post_if_agreed
    from harness.tools.github import PROPOSE_COMMENT
    from harness.tools.scope import tool_errors
    from orchy import Decision

    with tool_errors():
        if scope.repo:
            scope.repo.require_human(f"approve a call to {tool.name}")
        if tool.name == PROPOSE_COMMENT:
            from harness.github.comments import Comment

            return Decision(True, result=post_if_agreed(Comment(**shown), yes=yes).model_dump())
        output.tell((tool.name, "bold"), " ", json.dumps(shown, indent=2, ensure_ascii=False))
        confirm("Allow this call?", yes=yes)
    return Decision(True)
