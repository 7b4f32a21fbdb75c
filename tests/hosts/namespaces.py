"""A network and a set of mounts of a test's own, in which it is root, and where the engines are installed."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.agents.network import HOLDER, NoNamespace, namespace_of

# Read on import, before a test's environment is sealed.
ENGINES = Path(os.environ.get("GZ_IA_TEST_ENGINES") or Path.home() / ".cache/gz-ia/engines").absolute()
AGENTS = Path(os.environ.get("GZ_IA_TEST_AGENTS") or Path.home() / ".cache/gz-ia/agents").absolute() / "bin"
CHECKOUT = Path(__file__).parents[2]


class Namespaces:
    """`setup` is a script that runs there first. The network has only loopback, and `listener` is on it."""

    def __init__(self, setup, *, inside=None, own_processes=False, many_users=False):
        root = os.geteuid() == 0
        argv = [*(inside.enter if inside else ()), "unshare", "--net", "--mount"]
        argv += [] if root or inside else ["--map-root-user", *(["--map-auto"] if many_users else [])]
        argv += ["--pid", "--fork", "--kill-child", "--mount-proc"] if own_processes else []
        # As process 1 it inherits every orphan, and ignoring SIGCHLD reaps them.
        holder = f"import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN){HOLDER}"
        argv += ["sh", "-ec", f"{setup}\nexec {shlex.join([sys.executable, '-ISc', holder])}"]
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen(argv, stdin=theirs, stderr=subprocess.PIPE, text=True)
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise NoNamespace(self._holder.communicate()[1].strip())
        self.listener = socket.socket(fileno=descriptors[0])
        self.pid = psutil.Process(self._holder.pid).children()[0].pid if own_processes else self._holder.pid
        self._identity = namespace_of(self.pid)
        assert self._identity not in (None, namespace_of(os.getpid()))
        flags = ["--net", "--mount", *(["--pid"] if own_processes else [])]
        flags += [] if root else ["--user", "--preserve-credentials"]
        # Entering the mounts changes the folder to /.
        stay = 'exec nsenter --wdns="$PWD" "$@"' if not own_processes else 'exec nsenter "$@"'
        self.enter = ["sh", "-c", stay, "sh", "--target", str(self.pid), *flags]
        """Put this before a command to run it inside."""

    def shell(self, script):
        result = subprocess.run([*self.enter, "sh", "-ec", script], capture_output=True, text=True)
        assert not result.returncode, result.stderr
        return result.stdout

    def end(self, name=None):
        """End the processes inside, all of which this test started. Those of one name may clean up first."""
        while left := [pid for pid in psutil.pids() if pid != self.pid and self._holds(pid, name)]:
            for pid in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM if name else signal.SIGKILL)
            time.sleep(0.01)

    def _holds(self, pid, name):
        with contextlib.suppress(psutil.NoSuchProcess):
            return namespace_of(pid) == self._identity and (not name or psutil.Process(pid).name() == name)

    def close(self):
        if self.pid == self._holder.pid:  # processes of its own all end with the first
            self.end()
        self._channel.close()
        self.listener.close()
        self._holder.communicate()
