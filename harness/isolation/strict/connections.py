"""Dial out, directly or through a company's proxy, and pass bytes on in constant memory."""

import base64
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import h11

CHUNK = 1 << 16
PATIENCE = 30  # seconds to connect, or to send a request's head

Headers = list[tuple[bytes, bytes]]


@dataclass(frozen=True)
class ParentProxy:
    host: str
    port: int
    login: Headers

    def dial(self) -> socket.socket:
        return dial([self.host], self.port)

    def tunnel(self, host: str, port: int) -> socket.socket:
        target, connection = f"{host}:{port}".encode(), self.dial()
        request = h11.Request(method="CONNECT", target=target, headers=[(b"host", target), *self.login])
        connection.sendall(h11.Connection(h11.CLIENT).send(request) or b"")
        head = b""  # byte by byte, since what follows belongs to the tunnel
        while not head.endswith(b"\r\n\r\n") and len(head) < CHUNK and (byte := connection.recv(1)):
            head += byte
        if head[9:10] != b"2":
            connection.close()
            raise OSError(f"your proxy answered {head[9:12].decode(errors='replace') or 'nothing'}")
        return connection


def parent_proxy(scheme: str, host: str, port: int) -> ParentProxy | None:
    """The one that the user's variables name for this host."""
    from urllib import request

    proxies = request.getproxies_environment()
    named = proxies.get(scheme) or proxies.get("all")
    local = host in ("localhost", "[::1]") or host.startswith("127.")
    if not named or local or request.proxy_bypass_environment(f"{host}:{port}", proxies):  # type: ignore[attr-defined]
        return None
    url = urlsplit(named if "://" in named else f"http://{named}")
    if url.scheme != "http" or not url.hostname:
        raise OSError("your proxy variables must name an http:// proxy")
    login = base64.b64encode(os.fsencode(unquote(f"{url.username}:{url.password or ''}")))
    headers = [(b"proxy-authorization", b"Basic " + login)] if url.username else []
    return ParentProxy(url.hostname, url.port or 80, headers)


def dial(addresses: Sequence[str], port: int) -> socket.socket:
    for address in addresses:
        try:
            connection = socket.create_connection((address.strip("[]"), port), PATIENCE)
        except OSError:
            if address == addresses[-1]:
                raise
        else:
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
    raise OSError("it has no address")


def relay(one: socket.socket, other: socket.socket) -> None:
    """Copy both ways, until each side has finished."""

    def copy(source: socket.socket, target: socket.socket) -> None:
        how = socket.SHUT_RDWR  # after an error, the other direction must end too
        with suppress(OSError):
            while data := source.recv(CHUNK):
                target.sendall(data)
            how = socket.SHUT_WR
        with suppress(OSError):
            target.shutdown(how)

    back = threading.Thread(target=copy, args=(other, one), daemon=True)
    back.start()
    copy(one, other)
    back.join()


class Peer:
    """One end of an HTTP/1.1 exchange."""

    def __init__(self, connection: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket, self.http = connection, h11.Connection(role)

    def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(CHUNK))
        return event

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self.receive(), h11.Data):
            yield bytes(event.data)

    def send(self, event: h11.Event) -> None:
        self.socket.sendall(self.http.send(event) or b"")
