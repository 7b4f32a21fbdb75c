"""Makes each Python that has this folder on its path meet macOS's documented behaviour, on Linux."""

import errno
import os
import selectors
import sys

# A bug that takes PID 0 for a run's process kills everything in reach.
with open("/proc/1/cmdline", "rb") as init:
    if b"gz-ia-test-init" not in init.read().split(b"\0"):
        print("macOS is played only in the PID namespace of test_platforms.py", file=sys.stderr, flush=True)
        os._exit(1)

import psutil

from harness.core import platforms

native = psutil._psplatform
list_pids, map_parents = native.pids, psutil._ppid_map


class Process(native.Process):
    """PID 0 is the oldest process, and the parent of PID 1. getsid(0) is the caller's on both systems."""

    def create_time(self, *args, **options):
        return super().create_time(*args, **options) if self.pid else 0.0

    def name(self):
        return super().name() if self.pid else "kernel_task"

    def status(self):
        return super().status() if self.pid else psutil.STATUS_RUNNING

    def ppid(self):
        return super().ppid() if self.pid else 0

    def environ(self):
        if not self.pid:
            raise psutil.AccessDenied(0)
        found = super().environ()
        if self.pid == 1 or "GUARDED" in found:
            raise SystemError("proc_environ returned a result with an exception set")
        is_apples = self.exe().startswith(("/bin/", "/usr/bin/"))
        return {} if is_apples else found


class Kqueue(selectors.DefaultSelector):
    def register(self, file, events, data=None):
        if os.fstat(file if isinstance(file, int) else file.fileno()).st_rdev == os.stat("/dev/tty").st_rdev:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        return super().register(file, events, data)


native.Process = Process
native.pids = lambda: [0, *list_pids()]
psutil._ppid_map = lambda: {0: 0} | map_parents()
selectors.DefaultSelector = Kqueue
platforms.is_linux = lambda: False
