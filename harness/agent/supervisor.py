"""Our own end of the hook, for the built-in agent and the ACP bridge: reports, and requests for approval."""

import asyncio
import json
import subprocess
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from drivers import events
from harness.core.errors import HarnessError
from orchy import Decision, Tool, ToolError
from orchy.agent.messages import Message


class SupervisorClient:
    """Each message costs a process, so events are batched, and sent before any slow step."""

    def __init__(self, hook: list[str]) -> None:
        self._hook = hook
        self._events: list[tuple[str, dict[str, Any]]] = []
        self._messages: list[Message] = []

    def run(self, work: Coroutine[Any, Any, None]) -> int:
        """Do all of an agent's work, and report why if it fails. Returns the exit code."""
        try:
            asyncio.run(work)
        except (HarnessError, ToolError) as error:
            self.send(failure="; ".join([error.message, *error.hints]))
            return 1
        except KeyboardInterrupt:
            return 130
        return 0

    def add(self, *new_events: events.Event) -> None:
        self._events += [(type(event).__name__, asdict(event)) for event in new_events]

    def send(self, *new_events: events.Event, **more: Any) -> bool:
        """Whether the supervisor took it."""
        self.add(*new_events)
        payload = json.dumps({"events": self._events, "messages": self._messages, **more})
        self._events, self._messages = [], []
        sent = subprocess.run(self._hook, input=payload.encode(), capture_output=True, process_group=0)
        return not sent.returncode

    def remember(self, message: Message) -> None:
        self._messages.append(message)
        if message["role"] != "assistant":  # the model is asked next
            self.send()

    async def ask(self, tool: Tool, shown: dict[str, Any]) -> Decision:
        if not (reply := await self.question(request={"tool": tool.name, "input": shown})):
            raise ToolError("approval_required", "could not reach gz-ia, so this call was blocked")
        return Decision(**reply)

    async def question(self, **payload: Any) -> dict[str, Any]:
        """The reply, or nothing if there was none. Cancelling ends the hook, which withdraws the request."""
        if self._events:
            self.send()
        pipe = subprocess.PIPE
        hook = await asyncio.create_subprocess_exec(*self._hook, stdin=pipe, stdout=pipe, process_group=0)
        try:
            reply, _ = await hook.communicate(json.dumps(payload).encode())
        finally:
            with suppress(ProcessLookupError):
                hook.kill()
            await hook.wait()
        return {} if hook.returncode else dict(json.loads(reply))
