"""A tool is a typed function. Its schemas, validation and annotations derive from its two models."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel

Access = Literal["read", "write"]


class ToolError(Exception):
    """A failure to tell the caller about. `kind` is a stable word, and each hint is a next step.

    It counts as the caller's own mistake unless `fault` is set: only faults trip the circuit breaker.
    """

    def __init__(self, kind: str, message: str, *hints: str, fault: bool = False) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.hints = list(hints)
        self.fault = fault


@dataclass(frozen=True)
class Result:
    """What a call came to: either `data` or `error`."""

    data: dict[str, Any] | None = None
    error: ToolError | None = None
    content: list[dict[str, Any]] | None = None
    """MCP's content blocks, if another program gave the result. `data` may then be missing."""

    @property
    def text(self) -> str:
        """The same, as a model reads it."""
        if self.content and not self.error:
            return text_of(self.content)
        if error := self.error:
            return "\n".join([f"error ({error.kind}): {error.message}", *(f"hint: {h}" for h in error.hints)])
        return json.dumps(self.data, ensure_ascii=False) if self.data or self.content is None else ""


def text_of(content: list[dict[str, Any]]) -> str:
    """A block that is not text, such as an image, is only named."""
    lines = []
    for block in content:
        inner = block.get("resource") or block
        name = " ".join(str(inner[key]) for key in ("mimeType", "name", "uri") if key in inner)
        lines.append(inner.get("text", f"[{block['type']}: {name}]"))
    return "\n".join(lines)


@dataclass(frozen=True)
class Decision:
    """A human's answer. `result` is the outcome, if the human's own process carried out the request."""

    allowed: bool
    reason: str = ""
    result: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Tool:
    """Made by the `tool` decorator, which explains the fields."""

    name: str
    description: str
    function: Callable[..., Any]
    input: type[BaseModel]
    output: type[BaseModel]
    access: Access
    timeout: float
    always_ask: bool
    preview: Callable[[Any], Any] | None
    destructive: bool
    idempotent: bool
    open_world: bool
    relayed_schema: dict[str, Any] | None = None
    """Set by `relayed_tool`. It stands for the schema of `input`, and `function` returns a `Result`."""

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The tool as MCP lists it."""
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.relayed_schema or _schema(self.input, "validation"),
            **({} if self.relayed_schema else {"outputSchema": _schema(self.output, "serialization")}),
            "annotations": {
                "readOnlyHint": self.access == "read",
                "destructiveHint": self.access == "write" and self.destructive,
                "idempotentHint": self.idempotent,
                "openWorldHint": self.open_world,
            },
        }


def tool(
    access: Access,
    *,
    name: str | None = None,
    timeout: float = 30,
    always_ask: bool = False,
    preview: Callable[[Any], Any] | None = None,
    destructive: bool = True,
    idempotent: bool | None = None,
    open_world: bool = False,
) -> Callable[[Callable[..., Any]], Tool]:
    """Make a tool of `function(arguments: Input) -> Output`, plain or async, described by its docstring.

    `timeout` is in seconds, and leaves out the wait for a human. With `always_ask`, a human decides
    even where the policy would allow the call; the function may take that `Decision` as a second
    parameter. `preview(arguments)` returns the dictionary that the human is shown, and may raise
    `ToolError` to spare them a call that cannot work. The last three are hints for MCP clients.
    """
    if access not in ("read", "write"):
        raise TypeError('mark the tool as @tool("read") or @tool("write")')

    def decorate(function: Callable[..., Any]) -> Tool:
        called = name or function.__name__
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", called):
            raise ValueError(f"{called!r} cannot name a tool: use up to 64 letters, digits, _ and -")
        if not (description := inspect.getdoc(function)):
            raise TypeError(f"{called} needs a docstring, which tells a model when to use it")
        hints = get_type_hints(function)
        takes, returns = (
            hints.get(next(iter(inspect.signature(function).parameters), "")),
            hints.get("return"),
        )
        if not all(isinstance(model, type) and issubclass(model, BaseModel) for model in (takes, returns)):
            raise TypeError(f"{called} must be annotated to take one pydantic model and to return one")
        assert takes and returns
        return Tool(
            name=called,
            description=description,
            function=function,
            input=takes,
            output=returns,
            access=access,
            timeout=timeout,
            always_ask=always_ask,
            preview=preview,
            destructive=destructive,
            idempotent=access == "read" if idempotent is None else idempotent,
            open_world=open_world,
        )

    return decorate


def _schema(model: type[BaseModel], mode: Literal["validation", "serialization"]) -> dict[str, Any]:
    schema = model.model_json_schema(mode=mode)
    if "$ref" in schema:  # a recursive model
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    if schema.get("type") != "object":
        raise TypeError(f"{model.__name__} must be a model with fields: MCP takes objects only")
    # Titles repeat the names, and a model pays for them with every request.
    for part in (schema, *schema.get("$defs", {}).values()):
        for titled in (part, *part.get("properties", {}).values()):
            titled.pop("title", None)
    return schema
