"""JSON-RPC 2.0, one message to a line."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

MAX_LINE = 8 * 2**20
MAX_DEPTH = 100

Id = int | str
Json = dict[str, Any]


class RpcError(Exception):
    def __init__(self, code: int, message: str, *, data: Any = None, id: Id | None = None) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})
        self.id = id

    def reply(self, id: Id | None = None) -> Json:
        """An id that could not be read is left out: MCP, unlike plain JSON-RPC, allows no null."""
        id = self.id if id is None else id
        return {"jsonrpc": "2.0", **({} if id is None else {"id": id}), "error": self.error}


@dataclass(frozen=True)
class RpcRequest:
    id: Id | None
    """None for a notification."""
    method: str
    params: Any


async def read_lines(read: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    """Each line that is not blank. One that is too long is cut just past the limit, so memory is bounded."""
    line = bytearray()
    while chunk := await read():
        for index, piece in enumerate(chunk.split(b"\n")):
            if index:
                if line.strip():
                    yield bytes(line)
                line.clear()
            line += piece[: MAX_LINE + 1 - len(line)]
    if line.strip():
        yield bytes(line)


def decode(line: bytes) -> Any:
    if len(line) > MAX_LINE:
        raise RpcError(INVALID_REQUEST, f"a message may have at most {MAX_LINE >> 20} MB")
    try:
        return json.loads(line.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except RecursionError:
        raise RpcError(PARSE_ERROR, "the JSON is nested too deeply to parse") from None
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"this is not JSON: {error}") from None


def encode(message: Any) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def parse_request(message: Any) -> RpcRequest | None:
    """None for a response, which we never asked for and must not answer."""
    if not isinstance(message, dict):
        raise RpcError(INVALID_REQUEST, "a message must be an object")
    if "method" not in message and ("result" in message or "error" in message):
        return None
    id = message.get("id")
    if "id" in message and not is_id(id):
        raise RpcError(INVALID_REQUEST, "an id must be a string or a whole number")
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise RpcError(INVALID_REQUEST, 'a request needs "jsonrpc": "2.0" and a method', id=id)
    if too_deep(message):
        raise RpcError(INVALID_REQUEST, f"a message may be nested at most {MAX_DEPTH} deep", id=id)
    params = message.get("params")
    return RpcRequest(id, message["method"], {} if params is None else params)


def is_id(value: Any) -> bool:
    return type(value) in (int, str)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
        if not level:
            return False
    return True


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
