"""What each MCP method answers, both after `initialize` and in the revision that has no handshake."""

from typing import Any

from orchy.kernel import Kernel
from orchy.mcp.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, Json, RpcError

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSION = "2026-07-28"
UNSUPPORTED_VERSION = -32022

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"
ERROR_KEY = "orchy/error"

_METHODS = ("initialize", "ping", "server/discover", "tools/list", "tools/call")
_CAPABILITIES: Json = {"tools": {"listChanged": False}}
# Which tools there are depends on the mode and the configuration of whoever started the server.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class McpMethods:
    """One connection's methods. Each request chooses its generation, so a client may probe and fall back."""

    def __init__(self, kernel: Kernel, name: str, version: str) -> None:
        self._kernel = kernel
        self._server = {"name": name, "version": version}
        self._negotiated: str | None = None

    @property
    def takes_batches(self) -> bool:
        return self._negotiated == "2025-03-26"

    async def answer(self, method: str, params: Any) -> Json:
        if method not in _METHODS:
            raise RpcError(METHOD_NOT_FOUND, f"there is no method {method[:80]!r}")
        if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
            raise RpcError(INVALID_PARAMS, "params and its _meta must be objects")
        if method == "initialize":
            return self._initialize(params)
        if VERSION_KEY in meta or method == "server/discover" or not (self._negotiated or method == "ping"):
            _check_envelope(meta)
            return await self._stateless(method, params)
        return {} if method == "ping" else await self._tools(method, params)

    def _initialize(self, params: Json) -> Json:
        wanted = params.get("protocolVersion")
        self._negotiated = wanted if wanted in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        return {
            "protocolVersion": self._negotiated,
            "capabilities": _CAPABILITIES,
            "serverInfo": self._server,
        }

    async def _stateless(self, method: str, params: Json) -> Json:
        if method == "ping":
            raise RpcError(METHOD_NOT_FOUND, f"revision {STATELESS_VERSION} has no ping")
        result: Json
        if method == "server/discover":
            result = {"supportedVersions": [STATELESS_VERSION], "capabilities": _CAPABILITIES}
        else:
            result = await self._tools(method, params)
        meta = {**result.get("_meta", {}), SERVER_KEY: self._server}
        return {
            **result,
            **({} if method == "tools/call" else _UNCACHED),
            "resultType": "complete",
            "_meta": meta,
        }

    async def _tools(self, method: str, params: Json) -> Json:
        if method == "tools/list":
            return {"tools": [tool.definition for tool in self._kernel.tools]}
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise RpcError(INVALID_PARAMS, "tools/call needs a tool's name, and its arguments as an object")
        result = await self._kernel.call(name, arguments or {})
        content = result.content or [{"type": "text", "text": result.text}]
        structured = {} if result.data is None else {"structuredContent": result.data}
        if not (error := result.error):
            return {"content": content, **structured, "isError": False}
        details = {ERROR_KEY: {"kind": error.kind, "message": error.message, "hints": error.hints}}
        if error.kind == "unknown_tool":
            raise RpcError(INVALID_PARAMS, error.message, data=details)
        # Some clients check structuredContent against the output schema even after a failure.
        return {"content": content, "isError": True, "_meta": details}


def _check_envelope(meta: Json) -> None:
    version = meta.get(VERSION_KEY)
    if isinstance(version, str) and version != STATELESS_VERSION:
        data = {"supported": [STATELESS_VERSION], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "unsupported protocol version", data=data)
    if version != STATELESS_VERSION or not isinstance(meta.get(CAPABILITIES_KEY), dict):
        raise RpcError(
            INVALID_PARAMS,
            f"send initialize first, or put {VERSION_KEY} and {CAPABILITIES_KEY} in params._meta",
        )
