"""The built-in agent in a session. It reaches its supervisor as any other does: by hook and by MCP."""

import asyncio
import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from drivers import events
from harness.agent.build import describe_turn, open_agent
from harness.agent.file_tools import Workspace, editing_tools
from harness.agent.keys import endpoint
from harness.agent.other_tools import command_tool
from harness.core.model import Mode, Model
from harness.tools.scope import Scope
from harness.tools.serving import make_kernel
from orchy import Decision, Tool, ToolError
from orchy.agent.loop import Agent, Step, Turn
from orchy.agent.messages import Message, ToolCall
from orchy.mcp.client import connect

_MODE_NOTES: dict[Mode, str] = {
    "readonly": "You cannot change files or run commands in this session.",
    "supervised": "A human approves each edit and each command.",
    "autonomous": "Your edits and commands need no approval.",
}


class Plan(Model):
    """Written by `harness.agent.driver`."""

    mode: Mode
    interactive: bool
    prompt: str | None
    model: str | None
    max_turns: int
    hook: list[str]
    mcp: list[str]
    conversation: str
    history: list[Any]


class Supervisor:
    """Each message costs a process, so news is gathered, and sent before anything that may take time."""

    def __init__(self, hook: list[str]) -> None:
        self._hook = hook
        self._events: list[tuple[str, dict[str, Any]]] = []
        self._messages: list[Message] = []

    def add(self, *news: events.Event) -> None:
        self._events += [(type(event).__name__, asdict(event)) for event in news]

    def send(self, *news: events.Event, **more: Any) -> None:
        self.add(*news)
        payload = json.dumps({"events": self._events, "messages": self._messages, **more})
        self._events, self._messages = [], []
        subprocess.run(self._hook, input=payload.encode(), stdout=subprocess.DEVNULL, process_group=0)

    def remember(self, message: Message) -> None:
        self._messages.append(message)
        if message["role"] != "assistant":  # the model is asked next
            self.send()

    async def ask(self, tool: Tool, shown: dict[str, Any]) -> Decision:
        """Wait for the inbox. Cancelling hangs up, which withdraws the request."""
        pipe = subprocess.PIPE
        hook = await asyncio.create_subprocess_exec(*self._hook, stdin=pipe, stdout=pipe, process_group=0)
        try:
            reply, _ = await hook.communicate(
                json.dumps({"request": {"tool": tool.name, "input": shown}}).encode()
            )
        finally:
            with suppress(ProcessLookupError):
                hook.kill()
            await hook.wait()
        if hook.returncode:
            raise ToolError("approval_required", "the supervisor gave no answer, so nothing was done")
        return Decision(**json.loads(reply))


@asynccontextmanager
async def session_agent(plan: Plan, supervisor: Supervisor) -> AsyncIterator[Agent]:
    target = endpoint(plan.model)
    workspace = Workspace(Path.cwd().resolve())
    kernel = make_kernel(Scope(workspace.root, plan.mode), supervisor.ask)
    tools = [*editing_tools(workspace), command_tool(workspace.root)]
    async with connect(plan.mcp) as remote, open_agent(target, workspace, kernel, tools, remote) as agent:
        agent.history = plan.history
        agent.system += f"\nThe folder is your own git worktree. {_MODE_NOTES[plan.mode]}"
        _relay(agent, supervisor)
        supervisor.add(events.Conversation(plan.conversation))
        yield agent


def _relay(agent: Agent, supervisor: Supervisor) -> None:
    changing = {tool["name"] for tool in agent.tools.definitions if not tool["annotations"]["readOnlyHint"]}

    def turn_ended(_: str, turn: Turn) -> None:
        supervisor.add(events.Note(describe_turn(turn)), events.Usage(**asdict(turn.reply.usage)))
        if turn.reply.text.strip():
            supervisor.add(events.Message(turn.reply.text))

    def call_began(_: str, call: ToolCall) -> None:
        supervisor.send(events.ToolStarted(call.id, call.name, call.arguments, mutates=call.name in changing))

    def call_ended(_: str, step: Step) -> None:
        supervisor.add(
            events.ToolFinished(step.call.id, step.call.name, not step.result.error, step.result.text)
        )

    def health_changed(_: str, health: dict[str, Any]) -> None:
        supervisor.add(events.Note(f"{health['tool']} is {health['state']}"))

    agent.bus.subscribe("agent.turn", turn_ended)
    agent.bus.subscribe("agent.call", call_began)
    agent.bus.subscribe("agent.step", call_ended)
    agent.bus.subscribe("agent.message", lambda _, message: supervisor.remember(message))
    agent.bus.subscribe("agent.history", lambda _, history: supervisor.send(history=history))
    agent.bus.subscribe("agent.retry", lambda _, text: supervisor.send(events.Note(text)))
    agent.bus.subscribe("tool.health", health_changed)
