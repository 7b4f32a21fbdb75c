"""Find and end the processes of a run, and no others.

Only a `Member` is ever signalled, and only `_with_descendants` makes one. A process is a member if it
carries the run's random name, or if its parent or the leader of its session is a member or the keeper.
Its folder, user, terminal and command prove nothing, and neither does a fact that cannot be read.

A psutil.Process stands for a pid and a start time, and refuses to signal a later holder of that pid.

Keepers and supervisors of earlier releases import this when their run ends: keep `descendants`,
`marked`, `terminate` and `kill_all` as they call them.
"""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NewType

import psutil

MARKER = "GZ_IA_RUN"
"""Names the run in its processes' environment. It finds those that have lost their ancestry."""
_MARKER_FILE, _MARKER_DESCRIPTOR = "marker", 173

Member = NewType("Member", psutil.Process)
Finder = Callable[[], set[Member]]


class Tracker:
    """Remembers our descendants, for a system that hands orphans to init and forgets whose they were."""

    def __init__(self, run: str) -> None:
        self._run = run
        self._members: set[Member] = set()
        self._seen: set[int] = set()

    def update(self) -> None:
        """Look only at processes that are new, which is cheap enough to repeat all through a run."""
        pids = set(psutil.pids())
        if new := pids - self._seen:
            self._members = _with_descendants({psutil.Process(), *self._members}, _identify(new))
        self._seen = pids

    def find(self) -> set[Member]:
        everyone = _identify(psutil.pids())
        roots = {psutil.Process(), *self._members, *_carrying(self._run, everyone)}
        self._members = _with_descendants(roots, everyone)
        return self._members


@contextmanager
def marker_descriptor(place: str) -> Iterator[int]:
    """An open file for the agent to inherit, since macOS hides the environment of Apple's own programs.

    It counts only under one fixed number, so that merely opening the file marks nobody.
    """
    with open(Path(place, _MARKER_FILE), "wb") as file:
        os.dup2(file.fileno(), _MARKER_DESCRIPTOR)
    try:
        yield _MARKER_DESCRIPTOR
    finally:
        os.close(_MARKER_DESCRIPTOR)


def check_marker(run: str) -> str:
    """What marks the processes of a run's check, which are ended apart from its agent's."""
    return f"{run}-check"


def descendants() -> set[Member]:
    return _with_descendants({psutil.Process()}, _identify(psutil.pids()))


def marked(run: str, *, session: int | None = None) -> set[Member]:
    """The processes that carry the run's name, and their descendants.

    `session` adds the caller's own. Any other number might have changed hands, and is ignored.
    """
    everyone = _identify(psutil.pids())
    found = _with_descendants(_carrying(run, everyone), everyone)
    return found | descendants() if session == os.getpid() else found


def terminate(members: set[Member]) -> None:
    """Parents first: one that saw its child die before it heard of the stop would go on to its next step."""
    for member in sorted(members, key=_age_order):
        with suppress(psutil.Error):
            # bubblewrap answers SIGTERM by killing all that it holds, with no time to save anything.
            if member.name() != "bwrap":
                _send({member}, signal.SIGTERM)
                _send({member}, signal.SIGCONT)


def kill_all(find: Finder, patience: float = 10) -> None:
    """Kill until none is found. Gives up on what cannot be killed, such as a command under sudo."""
    deadline = time.monotonic() + patience
    spared: set[Member] = set()
    while (new := find() - spared) and time.monotonic() < deadline:
        # All freeze first, so that none acts on another's death, or leaves a child that we have not seen.
        frozen: set[Member] = set()
        try:
            while new and time.monotonic() < deadline:
                frozen |= new
                refused = _send(new, signal.SIGSTOP)
                spared |= refused
                new = set() if refused else find() - frozen - spared
        finally:
            _send(frozen, signal.SIGKILL)
        time.sleep(0.01)


def _send(members: set[Member], number: int) -> set[Member]:
    """Returns those that we are not allowed to signal."""
    refused = set()
    for member in members:
        try:
            member.send_signal(number)
        except psutil.AccessDenied:
            refused.add(member)
        except psutil.Error:
            pass
    return refused


def _identify(pids: Iterable[int]) -> list[psutil.Process]:
    """Fix who holds each pid before anything is read about it.

    PIDs 0 and 1 are everyone's ancestors. macOS lists 0, which most system calls take for the caller.
    """
    found = []
    for pid in pids:
        if pid > 1:
            with suppress(psutil.Error, OSError):
                found.append(psutil.Process(pid))
    return found


def _carrying(run: str, candidates: list[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for process in candidates if run else ():
        # For a process that macOS guards, psutil may raise SystemError or RuntimeError.
        with suppress(Exception):
            if process.environ().get(MARKER) == run:
                found.add(process)
                continue
        with suppress(Exception):
            paths = [file.path for file in process.open_files() if file.fd == _MARKER_DESCRIPTOR]
            if paths and Path(paths[0]).parts[-2:] == (run, _MARKER_FILE):
                found.add(process)
    return found


def _with_descendants(roots: set[psutil.Process], candidates: list[psutil.Process]) -> set[Member]:
    """The living roots and the candidates that come from them, less this process."""
    below = defaultdict(list)
    for process in candidates:
        with suppress(psutil.Error, OSError):
            below[process.ppid()].append(process)
            below[os.getsid(process.pid)].append(process)
    found, waiting = set(), list(roots)
    while waiting:
        process = waiting.pop()
        # Asked last: one that holds its pid now also held it while the numbers above were read.
        if process not in found and process.is_running():
            found.add(process)
            waiting += below[process.pid]
    return {Member(process) for process in found if process.pid != os.getpid() and _is_alive(process)}


def _age_order(process: psutil.Process) -> tuple[float, int]:
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except (psutil.Error, OSError):
        return False
