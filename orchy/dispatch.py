"""The one path of every tool call: policy, validation, approval, the breaker, a time limit."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from orchy.breaker import Breaker
from orchy.bus import EventBus
from orchy.threads import invoke
from orchy.tools import Decision, Result, Tool, ToolError

Verdict = Literal["allow", "ask", "deny"]
Policy = Callable[[Tool], Verdict]
Approver = Callable[[Tool, dict[str, Any]], Awaitable[Decision]]

_CALLS_AT_ONCE = 32


class Registry:
    def __init__(self, bus: EventBus, policy: Policy, approve: Approver | None, cool_down: float) -> None:
        self._bus = bus
        self._policy = policy
        self._approve = approve
        self._cool_down = cool_down
        self._entries: dict[str, tuple[Tool, Breaker]] = {}
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)

    def add(self, tool: Tool) -> None:
        if tool.name in self._entries:
            raise ValueError(f"there is already a tool named {tool.name}")
        json.dumps(tool.definition)  # a model with no schema must fail its own plugin, not every listing
        self._entries[tool.name] = (tool, Breaker(tool.name, self._bus, self._cool_down))

    def remove(self, name: str) -> None:
        del self._entries[name]

    def offered(self) -> list[Tool]:
        return [tool for tool, _ in self._entries.values() if self._policy(tool) in ("allow", "ask")]

    async def call(self, name: str, arguments: Any) -> Result:
        try:
            return await self._dispatch(name, arguments)
        except ToolError as error:
            return Result(error=error)

    async def _dispatch(self, name: str, arguments: Any) -> Result:
        if name not in self._entries:
            raise unknown_tool(name, [tool.name for tool in self.offered()])
        tool, breaker = self._entries[name]
        verdict = self._policy(tool)
        if verdict not in ("allow", "ask"):
            raise ToolError("forbidden", f"{name} is not allowed in this mode")
        parsed = _validate(tool, arguments)
        breaker.check()  # before a human is asked in vain
        decision = await self._ask(tool, parsed) if verdict == "ask" or tool.always_ask else Decision(True)
        wants_decision = len(inspect.signature(tool.function).parameters) > 1
        async with self._slots:
            with breaker.attempt():
                async with _guarded(tool):
                    output = await invoke(tool.function, *(parsed, decision)[: 1 + wants_decision])
                    return output if tool.relayed_schema else Result(data=_serialize(tool, output))

    async def _ask(self, tool: Tool, parsed: BaseModel) -> Decision:
        if not self._approve:
            raise ToolError(
                "approval_required", f"{tool.name} needs a human's approval, and none can be asked"
            )
        async with _guarded(tool):
            shown = await invoke(tool.preview, parsed) if tool.preview else parsed.model_dump(mode="json")
        try:
            decision = await self._approve(tool, shown)
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(
                "approval_required", f"could not ask a human about {tool.name}: {error}"
            ) from error
        if not decision.allowed:
            raise ToolError(  # not always by a human: a rule may deny it, or the run may end
                "denied",
                f"this call to {tool.name} was not allowed{decision.reason and ': '}{decision.reason}",
                "unless the reason says you may, do not repeat it, or seek the same effect in another way",
            )
        return decision


def unknown_tool(name: str, known: list[str]) -> ToolError:
    return ToolError("unknown_tool", f"there is no tool named {name[:80]!r}", f"tools: {', '.join(known)}")


def _validate(tool: Tool, arguments: Any) -> BaseModel:
    try:
        # As JSON, so that a strict model still takes a date or a path in the only form that a caller has.
        return tool.input.model_validate_json(json.dumps(arguments))
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc']))[:80] or 'arguments'}: "
            f"{problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:10]
        )
        message = "; ".join(problems)
    except Exception as error:  # a validator is the plugin's code too
        message = f"the arguments could not be checked: {error!r}"
    names = ", ".join(tool.definition["inputSchema"].get("properties", ())) or "no arguments"
    raise ToolError("invalid_input", message, f"{tool.name} takes: {names}")


def _serialize(tool: Tool, output: Any) -> dict[str, Any]:
    checked = tool.output.model_validate(output)
    data: dict[str, Any] = json.loads(checked.model_dump_json(by_alias=True, warnings="error"))
    return data


@asynccontextmanager
async def _guarded(tool: Tool) -> AsyncIterator[None]:
    """Limit the time of a tool's own code, and turn whatever it raises into a `ToolError`."""
    limit = asyncio.timeout(tool.timeout)
    try:
        async with limit:
            yield
    except ToolError:
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (
            isinstance(error, asyncio.CancelledError)
            and (task := asyncio.current_task())
            and task.cancelling()
        ):
            raise  # by the caller, and not something that went wrong inside the tool
        if limit.expired():
            raise ToolError("timeout", f"{tool.name} took over {tool.timeout:g} s", fault=True) from error
        raise ToolError(
            "failed", f"{tool.name} failed: {type(error).__name__}: {error}", fault=True
        ) from error
