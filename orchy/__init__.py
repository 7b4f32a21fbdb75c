"""A microkernel for agent tools. Only the names exported here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from orchy.bus import EventBus

if TYPE_CHECKING:
    from orchy.kernel import Kernel, Plugin
    from orchy.mcp.transports import serve_stdio, serve_streams
    from orchy.tools import Decision, Result, Tool, ToolError, tool
else:
    # These need asyncio and pydantic, which a user of the bus alone should not wait for.
    _MODULES = {
        "kernel": ("Kernel", "Plugin"),
        "mcp.transports": ("serve_stdio", "serve_streams"),
        "tools": ("Decision", "Result", "Tool", "ToolError", "tool"),
    }

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"orchy.{module}"), name)
        raise AttributeError(f"module 'orchy' has no attribute {name!r}")


__all__ = [
    "Decision",
    "EventBus",
    "Kernel",
    "Plugin",
    "Result",
    "Tool",
    "ToolError",
    "serve_stdio",
    "serve_streams",
    "tool",
]
