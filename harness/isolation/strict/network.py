"""The outer end of a strict sandbox's network.

The sandbox has only a loopback of its own. `inside.py` listens there, and hands the listening sockets
out over a Unix socket, so every connection is accepted by this process. If that dies, nothing answers.
"""

import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from drivers.strict import GATEWAY, Needs
from harness.isolation.strict.hosts import HostPolicy, Refused

PROXY_PORT = 3128
_MOST_CONNECTIONS = 100  # to each port; the rest wait, so that the supervisor keeps descriptors to spare
_MOST_SANDBOXES = 2

Handler = Callable[[socket.socket], None]


class Network:
    def __init__(self, path: Path, policy: HostPolicy, needs: Needs, published: Sequence[int]) -> None:
        """The `published` ports of the machine's loopback lead to the same ports inside."""
        self._policy, self._needs, self._published = policy, needs, published
        self._handlers: dict[int, Handler] = {
            **{port: partial(self._reach_loopback, port) for port in policy.loopback_ports()},
            PROXY_PORT: self._proxy,
            urlsplit(GATEWAY).port or 0: self._gateway,
        }
        self.ports = list(self._handlers)
        """Where to listen inside."""
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        listener.listen()
        self._stack = ExitStack()
        self._stack.enter_context(_serving(listener, self._serve_sandbox, _MOST_SANDBOXES))

    def close(self) -> None:
        self._stack.close()

    def _serve_sandbox(self, connection: socket.socket) -> None:
        """Until every process of the sandbox is gone."""
        with ExitStack() as stack:
            descriptors = socket.recv_fds(connection, 1, len(self.ports) + 1)[1]
            dialler, *listeners = (stack.enter_context(socket.socket(fileno=each)) for each in descriptors)
            for listener in listeners:
                stack.enter_context(_serving(listener, self._handlers[listener.getsockname()[1]]))
            one_at_a_time = threading.Lock()
            for port in self._published:
                with suppress(OSError):  # the session's live run has it, or another program does
                    listener = socket.create_server(("127.0.0.1", port))
                    stack.enter_context(
                        _serving(listener, partial(_reach_inside, dialler, one_at_a_time, port))
                    )
            connection.sendall(b".")
            connection.recv(1)

    def _proxy(self, connection: socket.socket) -> None:
        from harness.isolation.strict.proxy import proxy, serve_http

        serve_http(connection, partial(proxy, self._policy))

    def _gateway(self, connection: socket.socket) -> None:
        from harness.isolation.strict.proxy import gateway, serve_http

        serve_http(connection, partial(gateway, self._needs))

    def _reach_loopback(self, port: int, connection: socket.socket) -> None:
        from harness.isolation.strict.connections import dial, relay

        self._policy.require_allowed("127.0.0.1", port)
        with dial(["127.0.0.1"], port) as server:
            relay(connection, server)


def _reach_inside(dialler: socket.socket, lock: threading.Lock, port: int, browser: socket.socket) -> None:
    from harness.isolation.strict.connections import relay

    with lock:
        dialler.sendall(port.to_bytes(2))
        descriptors = socket.recv_fds(dialler, 1, 1)[1]
    for descriptor in descriptors:
        with socket.socket(fileno=descriptor) as server:
            relay(browser, server)


@contextmanager
def _serving(listener: socket.socket, handle: Handler, most: int = _MOST_CONNECTIONS) -> Iterator[None]:
    """Give each connection a thread, so that no download holds up the supervisor."""
    free = threading.Semaphore(most)

    def serve(connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, ValueError, LookupError, Refused):
                if connection.family == socket.AF_INET:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handle(connection)
        finally:
            free.release()

    def accept() -> None:
        with suppress(OSError):
            while free.acquire():
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield
    finally:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # closing alone would not wake `accept`
