"""The agent's parent process, which makes sure that no process of the agent outlives the run.

It is a process of its own so that it can act when the supervisor is killed, which it learns from
the end of their channel. On Linux it adopts every orphan, so no descendant can slip away. Elsewhere
it notes its descendants as they appear.

The supervisor sends the command as a line of JSON, and later `T` (terminate) or `K` (kill). The
keeper answers with two lines of JSON: `{"pid"}` or `{"error"}`, then `{"code"}` once all is dead.
"""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, suppress

from harness.core import platforms
from harness.core.process_groups import signal_group

GRACE = 3.0
"""Seconds between SIGTERM and SIGKILL."""
TERMINATE, KILL = b"T", b"K"

_TRACKING_INTERVAL = 0.1


class Keeper:
    def __init__(self, channel: int) -> None:
        self._channel, self._supervisor = channel, os.getppid()
        with open(channel, "rb", closefd=False) as file:
            self._command = json.loads(file.readline())
        self._tracker = None
        if not platforms.adopt_orphans():
            from harness.runs.processes import Tracker

            self._tracker = Tracker(self._command["marker"])
        self._code: int | None = None
        self._stop_request = b""
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        # Handlers, unlike SIG_IGN, are not passed on to the agent.
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def run(self) -> None:
        try:
            self._agent = self._start()
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._report(error=getattr(error, "strerror", None) or str(error))
            return
        self._report(pid=self._agent.pid)
        while self._reap() and self._code is None and not self._stop_request:
            if self._tracker:
                self._tracker.update()
            self._wait(_TRACKING_INTERVAL if self._tracker else None)
        if self._reap() or self._tracker:
            self._end_everything()
        self._report(code=self._code)
        if os.getppid() != self._supervisor and (argv := self._command.get("if_lost")):
            null = subprocess.DEVNULL
            subprocess.Popen(argv, stdin=null, stdout=null, stderr=null, start_new_session=True)

    def _start(self) -> "subprocess.Popen[bytes]":
        command = self._command
        if command["terminal"]:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        def prepare() -> None:
            platforms.die_with_parent()
            if command["terminal"]:
                signal.signal(signal.SIGTTOU, signal.SIG_IGN)
                os.tcsetpgrp(0, os.getpid())
                signal.signal(signal.SIGTTOU, signal.SIG_DFL)

        with ExitStack() as stack:
            inherited = []
            if self._tracker and command.get("place"):  # the supervisor may be of an earlier release
                from harness.runs.processes import marker_descriptor

                inherited.append(stack.enter_context(marker_descriptor(command["place"])))
            return subprocess.Popen(
                command["argv"],
                env=command["env"],
                cwd=command["cwd"],
                pass_fds=inherited,
                process_group=0,
                preexec_fn=prepare,
            )

    def _reap(self) -> bool:
        """Collect the children that have died, and tell whether any is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                return False
            if not pid:
                return True
            if pid == self._agent.pid and not os.WIFSTOPPED(status):
                self._code = self._agent.returncode = os.waitstatus_to_exitcode(status)
            elif pid == self._agent.pid and os.WSTOPSIG(status) == signal.SIGTSTP:
                self._signal_agent(signal.SIGCONT)  # after Ctrl-Z there is no shell to type `fg` in

    def _wait(self, seconds: float | None) -> None:
        ready = select.select([self._channel, self._signals], [], [], seconds)[0]
        if self._signals in ready and signal.SIGTERM in os.read(self._signals, 512):
            self._stop_request = self._stop_request or TERMINATE
        if self._channel in ready:
            try:
                self._stop_request = os.read(self._channel, 512)[-1:] or KILL
            except OSError:
                self._stop_request = KILL

    def _end_everything(self) -> None:
        if self._stop_request == KILL:
            self._signal_agent(signal.SIGSTOP)  # freeze it while we look for its other processes
        from harness.runs import processes  # psutil is slow to import, and most runs leave nothing

        find = self._tracker.find if self._tracker else processes.descendants
        if self._stop_request != KILL:
            processes.terminate(find())
        deadline = time.monotonic() + GRACE
        while self._stop_request != KILL and time.monotonic() < deadline:
            if not (find() if self._tracker else self._reap()):
                break
            self._wait(0.05)
        processes.kill_all(find)
        self._reap()

    def _signal_agent(self, number: int) -> None:
        if self._code is None:
            signal_group(self._agent.pid, number, reaped=False)

    def _report(self, **fields: object) -> None:
        with suppress(OSError):
            os.write(self._channel, json.dumps(fields).encode() + b"\n")


if __name__ == "__main__":
    Keeper(int(sys.argv[1])).run()
