"""A tool that another program carries out. Its schema and its results pass through as they are."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import RootModel

from orchy.tools import Access, Result, Tool

Arguments = RootModel[dict[str, Any]]


def relayed_tool(
    name: str,
    description: str,
    schema: Mapping[str, Any],
    call: Callable[[dict[str, Any]], Awaitable[Result]],
    *,
    access: Access,
    timeout: float,
    hints: Mapping[str, Any] | None = None,
) -> Tool:
    """`hints` are MCP's annotations. An error that `call` returns, and does not raise, is no fault."""
    hints = hints or {}

    async def function(arguments: Arguments) -> Result:
        return await call(arguments.root)

    return Tool(
        name=name,
        description=description,
        function=function,
        input=Arguments,
        output=Arguments,
        # Model servers refuse a schema that lacks either of these, and with it the whole request.
        relayed_schema={**schema, "type": "object", "properties": schema.get("properties") or {}},
        access=access,
        timeout=timeout,
        always_ask=False,
        preview=None,
        destructive=hints.get("destructiveHint", True),
        idempotent=hints.get("idempotentHint", access == "read"),
        open_world=hints.get("openWorldHint", True),
    )
