"""The built-in agent outside a session, where it can only read."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness.agent.build import describe_step, describe_turn, failure, open_agent
from harness.agent.file_tools import Workspace
from harness.agent.keys import endpoint, hide_keys
from harness.core.errors import InputError
from harness.core.files import user_state_dir
from harness.core.model import Model
from harness.sessions.log import append, make_event
from harness.tools.github import read_tools
from harness.tools.scope import Scope
from harness.tools.serving import make_kernel
from orchy import EventBus
from orchy.agent.loop import AgentOutcome, StopReason, Turn
from orchy.agent.messages import TokenUsage


class CallReport(Model):
    name: str
    arguments: dict[str, Any]
    result: str
    ok: bool


class AgentReport(Model):
    answer: str
    turns: int
    stop_reason: StopReason
    tool_calls: list[CallReport]
    usage: TokenUsage
    error: dict[str, Any] | None


async def run_agent(
    prompt: str, folder: Path, *, model: str | None, max_turns: int, progress: Callable[[str], None]
) -> AgentReport:
    if not prompt.strip():
        raise InputError("usage", "the prompt is empty", 'for example: gz-ia agent run "what time is it?"')
    kernel = make_kernel(Scope(folder, "readonly"))
    _follow(kernel.bus, progress)
    async with open_agent(endpoint(model), Workspace(folder.resolve()), kernel, read_tools(None)) as agent:
        return _report(await agent.answer(hide_keys(prompt), max_turns))


def _follow(bus: EventBus, progress: Callable[[str], None]) -> None:
    writable = True

    def log(type: str, data: dict[str, Any]) -> None:
        nonlocal writable
        try:
            append(user_state_dir() / "events.jsonl", make_event(None, None, type, data))
        except OSError as error:
            if writable:
                progress(f"warning: the event log cannot be written: {error}")
            writable = False

    def log_turn(_: str, turn: Turn) -> None:
        reply = turn.reply
        calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
        facts = {"turn": turn.number, "finish_reason": reply.finish_reason, "tool_calls": calls}
        log("agent.turn", {**facts, "usage": asdict(reply.usage)})

    bus.subscribe("agent.turn", lambda _, turn: progress(describe_turn(turn)))
    bus.subscribe("agent.step", lambda _, step: progress(describe_step(step)))
    bus.subscribe("agent.retry", lambda _, text: progress(text))
    bus.subscribe("agent.turn", log_turn)
    bus.subscribe("tool.health", log)


def _report(outcome: AgentOutcome) -> AgentReport:
    def total(name: str) -> Any:
        known = [value for turn in outcome.turns if (value := getattr(turn.reply.usage, name)) is not None]
        return sum(known) if known else None

    problem = failure(outcome)
    return AgentReport(
        answer=outcome.answer,
        turns=len(outcome.turns),
        stop_reason=outcome.stop_reason,
        tool_calls=[
            CallReport(
                name=s.call.name, arguments=s.call.arguments, result=s.result.text, ok=not s.result.error
            )
            for s in outcome.steps
        ],
        usage=TokenUsage(total("input_tokens"), total("output_tokens"), total("cost_usd")),
        error=problem.as_json() if problem else None,
    )
