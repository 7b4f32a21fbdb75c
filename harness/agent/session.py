"""The built-in agent in a session. It reaches its supervisor as any other does: by hook and by MCP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from drivers import events
from harness.agent.build import describe_turn, open_agent
from harness.agent.file_tools import Workspace, editing_tools
from harness.agent.keys import endpoint
from harness.agent.other_tools import command_tool
from harness.agent.supervisor import SupervisorClient
from harness.core.model import Mode, Model
from harness.tools.scope import Scope
from harness.tools.serving import make_kernel
from orchy.agent.loop import Agent, ToolStep, Turn
from orchy.agent.messages import ToolCall
from orchy.mcp.client import connect

_MODE_NOTES: dict[Mode, str] = {
    "readonly": "You cannot change files or run commands in this session.",
    "supervised": "A human approves each edit and each command.",
    "autonomous": "Your edits and commands need no approval.",
}


class AgentInput(Model):
    """Written by `harness.agent.driver`."""

    mode: Mode
    interactive: bool
    prompt: str | None
    instructions: str = ""
    model: str | None
    max_turns: int
    hook: list[str]
    mcp: list[str]
    conversation: str
    history: list[Any]


@asynccontextmanager
async def session_agent(given: AgentInput, supervisor: SupervisorClient) -> AsyncIterator[Agent]:
    target = endpoint(given.model)
    workspace = Workspace(Path.cwd().resolve())
    # An autonomous agent asks too, for the sake of the deny rules. The supervisor answers at once.
    asking: Mode = "readonly" if given.mode == "readonly" else "supervised"
    kernel = make_kernel(Scope(workspace.root, asking), supervisor.ask)
    tools = [*editing_tools(workspace), command_tool(workspace.root)]
    async with connect(given.mcp) as remote, open_agent(target, workspace, kernel, tools, remote) as agent:
        agent.history = given.history
        agent.system += f"\nThe folder is your own git worktree. {_MODE_NOTES[given.mode]}"
        agent.system += f"\n\n{given.instructions}"
        _report_events(agent, supervisor)
        supervisor.add(events.Conversation(given.conversation))
        yield agent


def _report_events(agent: Agent, supervisor: SupervisorClient) -> None:
    changing = {tool["name"] for tool in agent.tools.definitions if not tool["annotations"]["readOnlyHint"]}

    def turn_ended(_: str, turn: Turn) -> None:
        supervisor.add(events.Note(describe_turn(turn)), events.Usage(**asdict(turn.reply.usage)))
        if turn.reply.text.strip():
            supervisor.add(events.Message(turn.reply.text))

    def call_began(_: str, call: ToolCall) -> None:
        supervisor.send(events.ToolStarted(call.id, call.name, call.arguments, mutates=call.name in changing))

    def call_ended(_: str, step: ToolStep) -> None:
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
