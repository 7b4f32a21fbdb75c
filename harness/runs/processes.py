"""Find and end every process of a run."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

MARKER = "GZ_IA_RUN"
"""Names the run in its processes' environment. It finds those that have lost their ancestry."""

Finder = Callable[[], set[psutil.Process]]


def descendants() -> set[psutil.Process]:
    return set(filter(_is_alive, psutil.Process().children(recursive=True)))


def marked(run: str, *, session: int | None = None) -> set[psutil.Process]:
    """The processes that carry the run's marker or are in its POSIX session, and their descendants."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in found:
                continue
            if os.getsid(process.pid) == session or process.environ().get(MARKER) == run:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid() and _is_alive(process)}


def terminate(processes: set[psutil.Process]) -> None:
    """Parents first: one that saw its child die before it heard of the stop would go on to its next step."""
    for process in sorted(processes, key=_age_order):
        with suppress(psutil.Error):
            # bubblewrap answers SIGTERM by killing all that it holds, with no time to save anything.
            if process.name() != "bwrap":
                process.terminate()
                process.resume()


def kill_all(find: Finder, patience: float = 10) -> None:
    """Kill until none is found. Gives up on what cannot be killed, such as a command under sudo."""
    deadline = time.monotonic() + patience
    spared: set[psutil.Process] = set()
    while (processes := find() - spared) and time.monotonic() < deadline:
        for number in (signal.SIGSTOP, signal.SIGKILL):  # all freeze first, so none acts on another's death
            for process in processes:
                try:
                    process.send_signal(number)
                except psutil.AccessDenied:
                    spared.add(process)
                except psutil.Error:
                    pass
        time.sleep(0.01)


def _age_order(process: psutil.Process) -> tuple[float, int]:
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False
