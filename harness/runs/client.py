"""What an agent starts to reach its supervisor: `client.py hook SOCKET` or `client.py mcp SOCKET`.

Agents wait for the hook on every tool call, so this runs as a script without `site`, and imports
only what is built into the interpreter. An agent that began before an upgrade still runs this path,
so neither the path nor the protocol may change.

A hook sends `hook SIZE\\n` and the payload, and gets `ok SIZE\\n` or `no SIZE\\n` and the reply.
An MCP client sends `mcp\\n`, and from then on the bytes are MCP's own.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import sys

LARGEST_PAYLOAD = 16 << 20
_REFUSED = 2  # the exit code that agents take for "block this call"
_CHUNK = 1 << 16


def command(kind: str, socket: str) -> tuple[str, ...]:
    """Isolated, so that neither the worktree nor the agent's PYTHON* variables can change what runs."""
    return (sys.executable, "-I", "-S", __file__, kind, socket)


def hook(connection: _socket.socket) -> None:
    payload = sys.stdin.buffer.read(LARGEST_PAYLOAD + 1)
    if len(payload) > LARGEST_PAYLOAD:
        raise ValueError(f"the request is larger than {LARGEST_PAYLOAD >> 20} MB")
    connection.sendall(b"hook %d\n%b" % (len(payload), payload))
    head, _, reply = b"".join(iter(lambda: connection.recv(_CHUNK), b"")).partition(b"\n")
    if head != b"ok %d" % len(reply):
        raise ValueError(reply.decode(errors="replace") if head.startswith(b"no ") else "it gave no answer")
    sys.stdout.buffer.write(reply)
    sys.stdout.buffer.flush()


def relay(connection: _socket.socket) -> None:
    def forward_requests() -> None:
        try:
            with open(0, "rb", buffering=0, closefd=False) as requests:
                while data := requests.read(_CHUNK):
                    connection.sendall(data)
            connection.shutdown(_socket.SHUT_WR)
        except OSError:
            pass  # the supervisor has gone, which the other direction notices too

    connection.sendall(b"mcp\n")
    _thread.start_new_thread(forward_requests, ())
    while data := connection.recv(_CHUNK):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def main() -> int:
    try:
        for number in (_signal.SIGTERM, _signal.SIGHUP):  # dying of a signal would let the call through
            _signal.signal(number, _signal.default_int_handler)
        kind, path = sys.argv[1:]
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(path)
        {"hook": hook, "mcp": relay}[kind](connection)
    except BaseException as error:
        reason = str(error) or "it was interrupted"
        print(f"gz-ia: this call could not be checked, so it was blocked: {reason}", file=sys.stderr)
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main())
