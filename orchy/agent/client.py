"""A client for any OpenAI-compatible chat endpoint."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import httpx2

from orchy.agent.messages import Message, Reply, parse_reply
from orchy.bus import EventBus
from orchy.retry import retry_after

REQUEST_SECONDS = 600.0  # a local model on a laptop can take minutes
RETRY_PAUSES = (0.5, 1.0, 2.0)
LONGEST_WAIT = 60.0


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str | None = None
    key: str | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict)
    """More fields for every request."""


class ModelError(Exception):
    """`kind` is auth, credit, rate_limited, temporary or refused."""

    def __init__(self, kind: str, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.wait = wait


class ChatClient:
    """Use it as `async with`. It publishes `agent.retry` before each pause."""

    def __init__(self, endpoint: Endpoint, bus: EventBus) -> None:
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
        for pause in RETRY_PAUSES:
            try:
                return await self._attempt(content)
            except ModelError as error:
                wait = pause if error.wait is None else error.wait
                if error.kind not in ("rate_limited", "temporary") or wait > LONGEST_WAIT:
                    raise
                self._bus.publish("agent.retry", f"{error.message}; trying again in {wait:g} s")
            await asyncio.sleep(wait)
        return await self._attempt(content)

    async def _attempt(self, content: bytes) -> Reply:
        host = self._http.base_url.netloc.decode()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._http.post("chat/completions", content=content)
        except TimeoutError as error:
            raise ModelError("temporary", f"{host} did not answer within {REQUEST_SECONDS:g} s") from error
        except httpx2.HTTPError as error:
            cause = self._masked(str(error) or type(error).__name__)
            raise ModelError("temporary", f"the connection to {host} failed: {cause}") from error
        text = self._masked(response.text)
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        if (problem := _reported_error(body)) or response.status_code != 200:
            raise _failure(response, problem or text)
        try:
            reply = parse_reply(body)
        except (AttributeError, LookupError, TypeError) as error:
            raise ModelError("temporary", f"{host} sent no chat completion: {_short(text)}") from error
        if not (reply.text.strip() or reply.calls or reply.finish_reason in ("length", "content_filter")):
            raise ModelError("temporary", "the model's reply was empty")
        return reply

    def _masked(self, text: str) -> str:
        key = self._endpoint.key or ""
        return text.replace(key, "[masked key]") if len(key) >= 8 else text


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
    return {"type": "function", "function": function}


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
    wait = retry_after(response.headers)
    if status == 429 or (status == 402 and wait is not None):
        kind = "rate_limited"
    elif status == 408 or status >= 500:
        kind = "temporary"
    else:
        kind = {401: "auth", 402: "credit"}.get(status, "refused")
    said = _short(str(details.get("message") or problem)) or response.reason_phrase
    return ModelError(
        kind, f"the model's server reported {'an error' if status == 200 else status}: {said}", wait
    )


def _short(text: str) -> str:
    return " ".join(text[:2000].split())[:400]
