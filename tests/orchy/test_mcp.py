import asyncio
import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from orchy import Kernel, serve_streams, tool
from orchy.mcp.client import Client
from orchy.mcp.jsonrpc import MAX_LINE, read_lines

VERSION, CAPABILITIES = (
    "io.modelcontextprotocol/protocolVersion",
    "io.modelcontextprotocol/clientCapabilities",
)
META = {VERSION: "2026-07-28", CAPABILITIES: {}}


class Text(BaseModel):
    text: str = ""


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def hello(version="2025-11-25"):
    return request("hello", "initialize", protocolVersion=version)


def cancel(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


@tool("read")
def echo(given: Text) -> Text:
    """Say it back."""
    return given


async def connected(cancelled=None):
    """A server's task, and the client's end of its socket."""
    opened = asyncio.Event()

    @tool("read")
    async def wait(given: Text) -> Text:
        """Returns once `release` has been called."""
        try:
            await opened.wait()
        except asyncio.CancelledError:
            cancelled.append(given.text)
            raise
        return given

    @tool("read")
    async def release(given: Text) -> Text:
        """Lets `wait` return."""
        opened.set()
        return given

    kernel = Kernel()
    kernel.register(echo, *(() if cancelled is None else (wait, release)))
    ours, theirs = socket.socketpair()
    streams = await asyncio.open_connection(sock=theirs)
    server = asyncio.create_task(serve_streams(kernel, *streams, name="test", version="1"))
    return server, *await asyncio.open_connection(sock=ours)


def exchange(*messages, cancelled=None):
    """Send everything, close our side, and return all that is answered."""

    async def run():
        server, reader, writer = await connected(cancelled)
        writer.writelines((m if isinstance(m, bytes) else json.dumps(m).encode()) + b"\n" for m in messages)
        writer.write_eof()
        answers = await reader.read()
        await server
        writer.close()
        return [json.loads(line) for line in answers.splitlines()]

    return asyncio.run(run())


def by_id(*messages, **options):
    return {reply.get("id"): reply for reply in exchange(*messages, **options)}


@pytest.mark.parametrize("wanted", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2031-01-01", []])
def test_the_handshake_agrees_on_a_version(wanted):
    replies = by_id(
        hello(wanted), {"jsonrpc": "2.0", "method": "notifications/initialized"}, request(1, "ping")
    )
    known = wanted not in ("2031-01-01", [])
    assert replies.pop("hello")["result"]["protocolVersion"] == (wanted if known else "2025-11-25")
    assert replies == {1: {"jsonrpc": "2.0", "id": 1, "result": {}}}


def test_the_stateless_revision_needs_no_handshake():
    replies = by_id(
        request(1, "server/discover", _meta=META),
        request(2, "tools/list", _meta=META),
        request(3, "tools/call", name="echo", arguments={"text": "é"}, _meta=META),
    )
    discovered, listed, called = (replies[id]["result"] for id in (1, 2, 3))
    assert discovered["supportedVersions"] == ["2026-07-28"]
    assert listed["tools"] == [echo.definition]
    assert json.loads(called["content"][0]["text"]) == called["structuredContent"] == {"text": "é"}
    for result in (discovered, listed, called):
        assert result["resultType"] == "complete"
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"] == {"name": "test", "version": "1"}
        assert ("ttlMs" in result and "cacheScope" in result) == (result is not called)


def test_a_stateless_request_must_say_what_it_speaks():
    replies = by_id(
        request(1, "tools/list"),
        request(2, "tools/list", _meta={VERSION: "2026-07-28"}),
        request(3, "tools/list", _meta={**META, VERSION: "2031-01-01"}),
        request(4, "ping", _meta=META),
    )
    assert [replies[id]["error"]["code"] for id in (1, 2, 3, 4)] == [-32602, -32602, -32022, -32601]
    assert replies[3]["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2031-01-01"}


BAD = {
    "malformed": (b'{"jsonrpc": ', None, -32700),
    "not UTF-8": (b'"\xff"', None, -32700),
    "NaN": (b'{"jsonrpc": "2.0", "id": NaN, "method": "ping"}', None, -32700),
    "endless nesting": (b"[" * 200_000, None, -32700),
    "deep nesting": (request(1, "ping", x=json.loads("[" * 200 + "]" * 200)), 1, -32600),
    "over 8 MB": (request(1, "ping", x="x" * MAX_LINE), None, -32600),
    "no object": (7, None, -32600),
    "a batch": ([request(1, "ping")], None, -32600),
    "no version": ({"id": 1, "method": "ping"}, 1, -32600),
    "a bad id": (request(True, "ping"), None, -32600),
    "unknown method": (request(0, "resources/list"), 0, -32601),
    "params in a list": ({**request(1, "tools/list"), "params": [1]}, 1, -32602),
    "unknown tool": (request(1, "tools/call", name="merge"), 1, -32602),
    "arguments in a list": (request(1, "tools/call", name="echo", arguments=[]), 1, -32602),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_message_gets_its_error_and_the_server_goes_on(case):
    message, id, code = BAD[case]
    replies = by_id(hello(), message, request("next", "ping"))
    assert replies[id]["error"]["code"] == code and ("id" in replies[id]) == (id is not None)
    assert replies["next"]["result"] == {}


def test_a_bad_argument_is_a_result_that_the_model_can_read():
    result = by_id(hello(), request(1, "tools/call", name="echo", arguments={"text": 5}))[1]["result"]
    assert result["isError"] and "structuredContent" not in result
    assert "text: Input should be a valid string" in result["content"][0]["text"]


def test_one_revision_has_batches():
    batch = [request(1, "ping"), cancel(99), 7, request(2, "tools/list")]
    _, replies = exchange(hello("2025-03-26"), batch, [cancel(99)])
    assert [reply.get("id", "left out") for reply in replies] == [1, "left out", 2]


def test_calls_run_at_once_and_a_cancelled_one_stops_unanswered():
    cancelled = []
    waits = [request(id, "tools/call", name="wait", arguments={"text": str(id)}) for id in (1, 2)]
    release = request(3, "tools/call", name="release")
    replies = exchange(hello(), *waits, request(2, "ping"), cancel(1), release, cancelled=cancelled)
    assert sorted((r["id"], "error" in r) for r in replies[1:]) == [(2, False), (2, True), (3, False)]
    assert cancelled == ["1"]


def test_our_client_passes_on_results_errors_and_cancellation():
    cancelled = []

    async def run():
        server, reader, writer = await connected(cancelled)
        client = Client(reader, writer)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.call("wait", {"text": "given up"}), 0.05)
        results = [await client.call(*call) for call in (("echo", {}), ("echo", {"text": 5}), ("merge", {}))]
        writer.write_eof()
        await server
        writer.close()
        return results

    good, bad, unknown = asyncio.run(run())
    assert (good.data, bad.error.kind, unknown.error.kind) == ({"text": ""}, "invalid_input", "unknown_tool")
    assert cancelled == ["given up"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
METHODS = st.sampled_from(
    ["initialize", "tools/list", "tools/call", "server/discover", "notifications/cancelled"]
)
PARAMS = st.fixed_dictionaries(
    {},
    optional={
        "name": st.just("echo") | JSON,
        "_meta": st.just(META) | st.fixed_dictionaries({VERSION: JSON}) | JSON,
        **dict.fromkeys(("arguments", "requestId", "protocolVersion"), JSON),
    },
)
MESSAGES = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "method": METHODS | JSON},
    optional={"id": st.integers() | JSON, "params": PARAMS | JSON},
)


@given(MESSAGES | JSON | st.binary())
def test_any_line_gets_a_well_formed_answer_or_none(message):
    replies = exchange(hello(), message, request("next", "ping"))
    assert {"jsonrpc": "2.0", "id": "next", "result": {}} in replies
    for reply in replies:
        assert set(reply) in ({"jsonrpc", "id", "result"}, {"jsonrpc", "id", "error"}, {"jsonrpc", "error"})
        assert reply.get("id", "left out") is not None
        assert reply.get("error", {}).get("code") != -32603
    if isinstance(message, dict) and "id" in message:
        assert len(replies) == 3


@given(st.lists(st.text("ab\n\r ", min_size=1).map(str.encode)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(chunks):
    rest = iter(chunks)

    async def read():
        return next(rest, b"")

    async def collect():
        return [line async for line in read_lines(read)]

    assert asyncio.run(collect()) == [line for line in b"".join(chunks).split(b"\n") if line.strip()]
