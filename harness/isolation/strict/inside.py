"""The first program in a strict sandbox: `inside.py FOLDER PORTS COMMAND...`.

It copies the settings into place, and hands its listening sockets to `network.py`. Run by path, with the
standard library only.
"""

import os
import signal
import socket
import sys
from contextlib import suppress


def main(folder: str, ports: str, *argv: str) -> None:
    _copy_settings(f"{folder}/files")
    ours, theirs = socket.socketpair()
    handed = [theirs]
    for port in ports.split(","):
        with suppress(PermissionError):  # below 1024; it can still be reached through the proxy
            handed.append(socket.create_server(("127.0.0.1", int(port)), backlog=1024))
    outside = socket.socket(socket.AF_UNIX)
    outside.connect(f"{folder}/network.sock")
    socket.send_fds(outside, [b"."], [each.fileno() for each in handed])
    if not outside.recv(1):
        sys.exit("gz-ia: the sandbox's proxy did not start")
    for each in handed:
        each.close()
    if not (child := os.fork()):
        if not os.fork():  # twice, so that the command has no child that it does not know of
            _dial_for_the_outside(ours)
        os._exit(0)
    os.waitpid(child, 0)
    outside.set_inheritable(True)  # the network lasts while any process holds this
    os.execv(argv[0], argv)


def _copy_settings(top: str) -> None:
    for parent, _, names in os.walk(top):
        for source in (os.path.join(parent, name) for name in names):
            with suppress(OSError):  # the user's own folder is shown there
                os.makedirs(parent.removeprefix(top), exist_ok=True)
                with open(source, "rb") as original, open(source.removeprefix(top), "wb") as copy:
                    copy.write(original.read())
                    os.fchmod(copy.fileno(), os.stat(source).st_mode)


def _dial_for_the_outside(requests: socket.socket) -> None:
    """Only a process in here can connect to a server in here."""
    os.setsid()
    os.closerange(0, 3)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while port := int.from_bytes(requests.recv(2)):
        for address in ("127.0.0.1", "::1"):
            with suppress(OSError), socket.create_connection((address, port), 10) as server:
                server.settimeout(None)
                socket.send_fds(requests, [b"."], [server.fileno()])
                break
        else:
            requests.sendall(b".")


if __name__ == "__main__":
    main(*sys.argv[1:])
