"""A network namespace that has loopback and nothing else, so that no agent can call home."""

import contextlib
import os
import socket
import subprocess
import sys

import psutil

# Keeps the namespace open, and hands out a listening socket that belongs to it. The model server can
# then be a thread of the test and still be the only thing that the agents can reach.
HOLDER = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
listener = socket.socket()
fcntl.ioctl(listener, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))
assert [name for _, name in socket.if_nameindex()][0] == "lo"
listener.bind(("127.0.0.1", 0))
listener.listen(64)
channel = socket.socket(fileno=0)
socket.send_fds(channel, [b"."], [listener.fileno()])
channel.recv(1)
"""


class NoNamespace(Exception):
    pass


class Network:
    def __init__(self):
        root = os.geteuid() == 0
        self._channel, theirs = socket.socketpair()
        user = [] if root else ["--map-current-user", "--keep-caps"]
        try:
            with theirs:
                argv = ["unshare", "--net", *user, sys.executable, "-ISc", HOLDER]
                self._holder = subprocess.Popen(argv, stdin=theirs, stderr=subprocess.PIPE, text=True)
        except FileNotFoundError as error:
            raise NoNamespace("there is no `unshare` here") from error
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise NoNamespace(self._holder.communicate()[1].strip())
        self.listener = socket.socket(fileno=descriptors[0])
        self._identity = namespace_of(self._holder.pid)
        assert self._identity not in (None, namespace_of(os.getpid()))
        user = [] if root else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", "--target", str(self._holder.pid), "--net", *user]
        """Put this before a command to run it inside."""

    def processes(self):
        """Everything alive inside, all of which this test started."""
        inside = [pid for pid in psutil.pids() if namespace_of(pid) == self._identity]
        found = []
        for pid in inside:
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [psutil.Process(pid)] if pid != self._holder.pid else []
        return found

    def close(self):
        while left := self.processes():
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self._channel.close()
        self._holder.communicate()


def namespace_of(pid):
    try:
        return os.readlink(f"/proc/{pid}/ns/net")
    except OSError:  # gone, a zombie, or someone else's
        return None
