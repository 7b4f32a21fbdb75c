"""Describe an agent's tool calls to the approval rules."""

import os
from collections.abc import Collection

from drivers.interface import Call
from drivers.native import Json, text

_HARMLESS_OPTIONS = ("command", "description", "timeout")


def command_call(tool: str, input: Json, folder: str, *, understood: Collection[str] = ()) -> Call:
    """With an option that we do not know, such as one for the background, no rule may allow it."""
    plain = not any(value for key, value in input.items() if key not in (*_HARMLESS_OPTIONS, *understood))
    return Call(
        tool=tool, command=text(input, "command"), folder=folder if plain and os.path.isabs(folder) else None
    )


def mcp_call(tool: str) -> Call | None:
    """For the agents that name such a tool `mcp__SERVER__TOOL`."""
    if tool.startswith("mcp__") and not tool.startswith("mcp__gz__"):
        return Call(tool=tool, mcp_tool=tool.removeprefix("mcp__"))
    return None
