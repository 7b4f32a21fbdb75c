"""The two HTTP servers of a strict sandbox: the proxy, and the gateway that adds the model's key."""

import os
import re
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import urlsplit

import h11

from drivers.strict import PLACEHOLDER, Needs
from harness.core.secrets import SHORTEST
from harness.isolation.strict.connections import CHUNK, PATIENCE, Headers, Peer, dial, parent_proxy, relay
from harness.isolation.strict.hosts import HostPolicy, Refused
from harness.rules.hosts import split_host

_ONE_HOP = (b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"upgrade", b"expect")
# Only here is the key put in. A server may quote any other header in an error.
_KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
# The key may also open the account's files and settings, which a model's client does not need.
_MODEL_PATHS = re.compile(
    r"(/v1\w*)?/(messages(/count_tokens)?|responses(/compact)?|chat/completions|models(/\w[\w.:-]*)?)"
)


def serve_http(connection: socket.socket, route: Callable[[Peer, h11.Request], None]) -> None:
    """Answer one request. A second one on the connection would pass unchecked, so there is none."""
    client = Peer(connection, h11.SERVER)
    try:
        connection.settimeout(PATIENCE)
        if isinstance(request := client.receive(), h11.Request):
            connection.settimeout(None)
            route(client, request)
    except Refused as error:
        _answer(client, 403, str(error))
    except (OSError, ValueError, h11.ProtocolError) as error:
        # h11 quotes a header that it rejects, and that may be the key's.
        _answer(client, 502, "malformed HTTP" if isinstance(error, h11.ProtocolError) else str(error))


def proxy(policy: HostPolicy, client: Peer, request: h11.Request) -> None:
    tunnel, target = request.method == b"CONNECT", request.target.decode()
    url = urlsplit(f"https://{target}" if tunnel else target)
    if not tunnel and url.scheme != "http":
        raise Refused("this proxy takes CONNECT, and http:// addresses")
    host, named_port = split_host(url.netloc)
    port = named_port or (443 if tunnel else 80)
    policy.require_allowed(host, port)
    parent = parent_proxy(url.scheme, host, port)
    try:
        addresses = policy.addresses(host, port)
    except socket.gaierror:
        if not parent:  # behind one, often only the parent can look names up
            raise
    if tunnel:
        with parent.tunnel(host, port) if parent else dial(addresses, port) as server:
            client.socket.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            server.sendall(client.http.trailing_data[0])
            relay(client.socket, server)
        return
    authority = host if port == 80 else f"{host}:{port}"
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [*_passed_on(request.headers, b"host"), (b"host", authority.encode())]
    with parent.dial() if parent else dial(addresses, port) as server:
        if parent:
            path, headers = f"http://{authority}{path}", headers + parent.login
        _exchange(client, server, request.method, path.encode(), headers)


def gateway(needs: Needs, client: Peer, request: h11.Request) -> None:
    url, path = urlsplit(needs.upstream or ""), request.target.decode().partition("?")[0]
    base, key = url.path.rstrip("/"), (needs.key or "").encode()
    if b"upgrade" in dict(request.headers):  # on this status, Codex gives up its WebSocket at once
        _answer(client, 426, "the gateway speaks plain HTTP")
        return
    is_model_call = path.startswith(base) and _MODEL_PATHS.fullmatch(path.removeprefix(base))
    if not (needs.upstream and is_model_call and request.method in (b"GET", b"POST")):
        raise Refused("the gateway passes on calls to the model, and nothing else")
    authority = url.netloc.rpartition("@")[2]
    added = [(name.lower().encode(), value.encode()) for name, value in needs.headers.items()]
    added += [(b"host", authority.encode()), (b"accept-encoding", b"identity")]
    swaps = {start + PLACEHOLDER.encode(): start + key for start in (b"", b"Bearer ") if key}
    headers = [
        (name, swaps.get(value, value) if name in _KEY_HEADERS else value)
        for name, value in _passed_on(request.headers, *dict(added))
    ]
    with _dial_upstream(url.scheme, *split_host(authority)) as server:
        _exchange(client, server, request.method, request.target, headers + added, key)


def _dial_upstream(scheme: str, host: str, port: int | None) -> socket.socket:
    port = port or (443 if scheme == "https" else 80)
    parent = parent_proxy(scheme, host, port)
    server = parent.tunnel(host, port) if parent else dial([host], port)
    if scheme != "https":
        return server
    import ssl

    context = ssl.create_default_context()
    for name in ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"):  # the agent itself would trust these
        with suppress(KeyError, OSError):
            context.load_verify_locations(os.environ[name])
    return context.wrap_socket(server, server_hostname=host.strip("[]"))


def _exchange(
    client: Peer, connection: socket.socket, method: bytes, target: bytes, headers: Headers, key: bytes = b""
) -> None:
    def hidden(data: bytes) -> bytes:
        """Some servers quote a key that they reject."""
        return data.replace(key, b"*" * len(key)) if len(key) >= SHORTEST else data

    server, closing = Peer(connection, h11.CLIENT), (b"connection", b"close")
    if client.http.they_are_waiting_for_100_continue:
        client.send(h11.InformationalResponse(status_code=100, headers=[]))
    server.send(h11.Request(method=method, target=target, headers=[*headers, closing]))
    for data in client.body():
        server.send(h11.Data(data))
    server.send(h11.EndOfMessage())
    while isinstance(response := server.receive(), h11.InformationalResponse):
        pass
    if not isinstance(response, h11.Response):
        raise OSError("the server gave no answer")
    headers = [*((name, hidden(value)) for name, value in _passed_on(response.headers)), closing]
    client.send(h11.Response(status_code=response.status_code, reason=response.reason, headers=headers))
    for data in server.body():
        client.send(h11.Data(hidden(data)))
    client.send(h11.EndOfMessage())


def _passed_on(headers: Iterable[tuple[bytes, bytes]], *replaced: bytes) -> Headers:
    """With two lengths, the next server might see a second request in the body."""
    dropped = (*_ONE_HOP, *replaced, *([b"content-length"] if b"transfer-encoding" in dict(headers) else []))
    return [(name, value) for name, value in headers if name not in dropped]


def _answer(client: Peer, status: int, why: str) -> None:
    """The reason is in the status line too, which is all that some installers show."""
    text = re.sub(rb"[^ -~]", b"?", f"gz-ia: {why}".encode(errors="replace"))
    with suppress(OSError, h11.ProtocolError):  # an answer may have begun already
        headers = [("content-length", str(len(text) + 1)), ("connection", "close")]
        client.send(h11.Response(status_code=status, reason=text, headers=headers))
        client.socket.sendall(text + b"\n")
        client.socket.shutdown(socket.SHUT_WR)
        client.socket.settimeout(1)
        while client.socket.recv(CHUNK):  # closing on an unread body would discard the answer
            pass
