"""A client for any OpenAI-compatible chat endpoint."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import httpx2

from orchy.agent.messages import Message, Reply, parse_reply
from orchy.bus import EventBus
from orchy.retry import retry_after

REQUEST_SECONDS = 600.0  # a local model on a laptop can take minutes
RETRY_PAUSES = (0.5, 1.0, 2.0)
BUSY_PAUSES = (2.0, 4.0, 8.0, 16.0, 30.0, 30.0)  # outlasts a limit per minute, or the loading of a model
LONGEST_WAIT = 120.0

# Servers agree on no status or code for these two, so match the message.
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit|funds)|credit.balance|billing_(hard_limit|not_active)", re.I
)
_CONTEXT_FULL = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) (is )?too long|too many (input )?tokens"
    r"|input token count|maximum (prompt|model) length|reduce the length",
    re.I,
)
# Local servers compile each schema to a grammar, and refuse most patterns and any large bound.
_UNPORTABLE = ("pattern", "maxLength", "maxItems")


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str | None = None
    key: str | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict)
    """More fields for every request."""


class ModelError(Exception):
    """`kind` is auth, credit, context_full, rate_limited, temporary or refused.

    `pauses` are the seconds before each further try, unless the server named its own `wait`.
    """

    def __init__(
        self, kind: str, message: str, wait: float | None = None, pauses: Sequence[float] = ()
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.wait = wait
        self.pauses = pauses


class ChatClient:
    """Use it as `async with`. It publishes `agent.retry` before each pause.

    Whatever the server sends goes through `mask`, since an error may quote the key.
    """

    def __init__(self, endpoint: Endpoint, bus: EventBus, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._endpoint = endpoint
        self._bus = bus
        headers = {"Content-Type": "application/json"}
        if endpoint.key:
            headers["Authorization"] = f"Bearer {endpoint.key}"
        self._http = httpx2.AsyncClient(base_url=endpoint.base_url, headers=headers, timeout=None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    async def complete(self, history: Sequence[Message], tools: list[dict[str, Any]]) -> Reply:
        """`tools` are as MCP lists them."""
        request: dict[str, Any] = {**self._endpoint.options, "messages": history}
        if self._endpoint.model:
            request["model"] = self._endpoint.model
        if tools:
            request["tools"] = [_function(tool) for tool in tools]
        content = json.dumps(request).encode()
        retries = 0
        while True:
            try:
                return await self._attempt(content)
            except ModelError as error:
                if retries >= len(error.pauses) or (error.wait or 0) > LONGEST_WAIT:
                    raise
                wait = error.pauses[retries] if error.wait is None else error.wait
                self._bus.publish("agent.retry", f"{error.message}; trying again in {wait:g} s")
            await asyncio.sleep(wait)
            retries += 1

    async def _attempt(self, content: bytes) -> Reply:
        host = self._http.base_url.netloc.decode()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._http.post("chat/completions", content=content)
        except TimeoutError as error:  # not tried again: it would take as long
            raise ModelError("temporary", f"{host} did not answer within {REQUEST_SECONDS:g} s") from error
        except httpx2.HTTPError as error:
            cause = self._mask(str(error) or type(error).__name__)
            raise _temporary_error(f"the connection to {host} failed: {cause}") from error
        text = self._mask(response.text)
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        if (problem := _reported_error(body)) or response.status_code != 200:
            raise _failure(response, problem or text)
        try:
            reply = parse_reply(body)
        except (AttributeError, LookupError, TypeError) as error:
            raise _temporary_error(f"{host} sent no chat completion: {_short(text)}") from error
        if not (reply.text.strip() or reply.calls or reply.finish_reason in ("length", "content_filter")):
            raise _temporary_error("the model's reply was empty")
        return reply


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    parameters = _portable(tool["inputSchema"])
    function = {"name": tool["name"], "description": tool["description"], "parameters": parameters}
    return {"type": "function", "function": function}


def _portable(schema: Any) -> Any:
    """The schema, less what some servers refuse. The kernel still checks arguments against all of it."""
    if isinstance(schema, list):
        return [_portable(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
            # Their keys are names, such as "pattern".
            kept[keyword] = {name: _portable(inner) for name, inner in value.items()}
        elif keyword not in _UNPORTABLE:
            kept[keyword] = value if keyword in ("default", "const", "enum", "examples") else _portable(value)
    return kept


def _reported_error(body: Any) -> Any:
    """A gateway that has already sent 200 can report a failure only in the body."""
    match body:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return "the provider failed in the middle of the reply"
    return None


def _failure(response: httpx2.Response, problem: Any) -> ModelError:
    details = problem if isinstance(problem, dict) else {}
    status = response.status_code
    if status == 200 and str(details.get("code")).isdecimal():
        status = int(details["code"])
    wait, words = retry_after(response.headers), str(problem)
    said = _short(str(details.get("message") or problem)) or response.reason_phrase
    message = f"the model's server reported {'an error' if status == 200 else status}: {said}"
    if (wait is None) if status == 402 else _NO_CREDIT.search(words):
        return ModelError("credit", message)
    if status in (402, 429):
        return ModelError("rate_limited", message, wait, BUSY_PAUSES)
    if status == 413 or _CONTEXT_FULL.search(words):
        return ModelError("context_full", message)
    if status == 408 or status >= 500:
        return ModelError("temporary", message, wait, BUSY_PAUSES if status in (503, 529) else RETRY_PAUSES)
    return ModelError("auth" if status == 401 else "refused", message)


def _temporary_error(message: str) -> ModelError:
    return ModelError("temporary", message, pauses=RETRY_PAUSES)


def _short(text: str) -> str:
    return " ".join(text[:2000].split())[:400]
