"""A conversation, as the chat completions API writes it."""

import json
import os
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from orchy.mcp.jsonrpc import too_deep


class Prompt(TypedDict):
    role: Literal["system", "user"]
    content: str


class Assistant(TypedDict):
    """It keeps whatever else the server sent, since some want their `reasoning_details` back unaltered."""

    role: Literal["assistant"]
    content: str | None
    tool_calls: NotRequired[list[dict[str, Any]]]


class ToolResult(TypedDict):
    role: Literal["tool"]
    tool_call_id: str
    content: str


Message = Prompt | Assistant | ToolResult


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str | None = None
    """Why the arguments could not be read. They are then empty."""


@dataclass(frozen=True)
class TokenUsage:
    """None means unknown, not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Reply:
    message: Assistant
    calls: list[ToolCall]
    finish_reason: str | None
    usage: TokenUsage

    @property
    def text(self) -> str:
        return self.message["content"] or ""


def parse_reply(body: Any) -> Reply:
    """Raises AttributeError, LookupError or TypeError if this is no chat completion."""
    choice = body["choices"][0]
    raw = {key: value for key, value in choice["message"].items() if value is not None}
    finish_reason = str(choice["finish_reason"]) if choice.get("finish_reason") else None
    sent = raw.pop("tool_calls", [])
    if finish_reason in ("length", "error", "content_filter"):
        sent = []  # a call that looks whole may still be one of several
    calls: list[ToolCall] = []
    for item in sent:
        calls.append(_parse_call(item, taken=[call.id for call in calls]))
    raw |= {"role": "assistant", "content": _text(raw.get("content")) or (None if calls else "")}
    if calls:
        raw["tool_calls"] = [_replayable(item, call) for item, call in zip(sent, calls, strict=True)]
    return Reply(Assistant(**raw), calls, finish_reason, _usage(body.get("usage")))  # type: ignore[typeddict-item]


def unanswered(history: list[Message]) -> list[str]:
    """The ids of the latest calls that have no result, because the agent was interrupted."""
    answered = set()
    for message in reversed(history):
        if message["role"] != "tool":
            calls = message.get("tool_calls", []) if message["role"] == "assistant" else []
            return [call["id"] for call in calls if call["id"] not in answered]
        answered.add(message["tool_call_id"])
    return []


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "" if content is None else str(content)


def _parse_call(item: Any, taken: list[str]) -> ToolCall:
    id = item.get("id")
    if not id or not isinstance(id, str) or id in taken:  # some local servers send none
        id = f"call_{os.urandom(6).hex()}"
    name, arguments = str(item["function"].get("name")), item["function"].get("arguments")
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
            json.dumps(arguments, allow_nan=False)
        except (ValueError, RecursionError) as error:
            return ToolCall(
                id, name, {}, f"the arguments are not valid JSON ({error}): {str(arguments)[:200]}"
            )
    if not isinstance(arguments, dict | None) or too_deep(arguments):
        return ToolCall(id, name, {}, "the arguments must be one JSON object, and not deeply nested")
    return ToolCall(id, name, arguments or {})


def _replayable(item: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    """Once broken arguments are in the history, llama.cpp fails every later request."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {**item, "id": call.id, "type": "function", "function": function}


def _usage(usage: Any) -> TokenUsage:
    def number(key: str, *types: type) -> Any:
        return usage[key] if isinstance(usage, dict) and type(usage.get(key)) in types else None

    return TokenUsage(
        number("prompt_tokens", int), number("completion_tokens", int), number("cost", int, float)
    )
