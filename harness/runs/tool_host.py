"""What a run offers to the tools that serve its agent."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from drivers import Call
from harness.core.model import Mode
from harness.project.repository import Repository

if TYPE_CHECKING:
    from asyncio import StreamReader, StreamWriter

    from orchy import EventBus


@dataclass(frozen=True)
class Answer:
    allowed: bool
    reason: str = ""
    result: dict[str, Any] | None = None
    """For an allowed `action`: what came of it. None if its approver died before it could say."""


class RunHost(Protocol):
    repo: Repository
    session: str
    mode: Mode
    tool_names: set[str]
    """For the tools to fill in, once they have started."""
    bus: "EventBus"
    """Publishing `note` or `tool.health` with a dict logs that event."""

    async def ending(self) -> None:
        """Return once the run is to end. For a wait before its agent has started."""

    def denies(self, call: Call) -> bool:
        """Whether a rule denies the call. `ask` then logs that, and gives the reason."""

    async def ask(
        self, tool: str, input: dict[str, Any], *, action: str | None = None, call: Call | None = None
    ) -> Answer:
        """Wait for a human, unless a rule decides `call`. Cancelling withdraws the request.

        `action` marks a request that the approver's own process carries out.
        """


Serve = Callable[["StreamReader", "StreamWriter"], Awaitable[None]]
"""Speaks MCP on one connection."""

ServeRun = Callable[[RunHost], AbstractAsyncContextManager[Serve]]
