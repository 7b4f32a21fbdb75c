"""Find the processes that still use a worktree. They are only named, never signalled."""

import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from harness.core import platforms
from harness.core.secrets import mask
from harness.core.text import cut

# Long enough for a passing `git status`, from a dashboard or a prompt, to end.
_GRACE_SECONDS = 1.0
_COMMAND_WIDTH = 80

T = TypeVar("T")


class UsingProcess(NamedTuple):
    pid: int
    command: str

    def __str__(self) -> str:
        return f"process {self.pid}: {self.command}"


def processes_using(worktree: Path, *, before_teardown: bool = False) -> list[UsingProcess]:
    """Those that work in it, run from it, hold one of its files open, or were started for it.

    `before_teardown` leaves out those that were started for it, since `teardown` is there to end them.
    """
    if not worktree.is_dir():
        return []
    me = psutil.Process()
    callers = {me.pid, *(parent.pid for parent in me.parents())}
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        others = filter(None, map(_process, set(psutil.pids()) - callers))
        found = [other for other in others if _uses(other, worktree) and not _is_in_our_pipeline(other.pid)]
        if before_teardown:
            found = [process for process in found if not _may_be_started_for(process, worktree)]
        if not found or time.monotonic() > deadline:
            return sorted(UsingProcess(process.pid, _command(process)) for process in found)
        time.sleep(0.1)


def _process(pid: int) -> psutil.Process | None:
    return _ask(lambda: psutil.Process(pid))


def _uses(process: psutil.Process, worktree: Path) -> bool:
    if "fsmonitor--daemon" in (_ask(process.cmdline) or ()):
        return False  # git's watcher ends by itself when the folder goes
    # The variable finds a server from `exec` or `setup` that has since changed its folder.
    if (_ask(process.environ) or {}).get("GZ_IA_WORKTREE") == str(worktree):
        return True
    paths = [_ask(process.cwd), _ask(process.exe), *(file.path for file in _ask(process.open_files) or ())]
    inside = os.path.realpath(worktree) + os.sep
    return any(path and (path + os.sep).startswith(inside) for path in paths)


def _may_be_started_for(process: psutil.Process, worktree: Path) -> bool:
    env = _ask(process.environ) or {}
    # Servers such as Redis and nginx write their title over their environment.
    return env.get("GZ_IA_WORKTREE") == str(worktree) or "PATH" not in env


def _is_in_our_pipeline(pid: int) -> bool:
    """The `tee` of `gz-ia session rm | tee log`, typed in the worktree, is part of this command."""
    # An interactive shell gives each pipeline a process group. A script does not.
    same_job = _ask(lambda: os.getpgid(pid) == os.getpgrp() != os.getpgid(os.getppid()))
    return same_job or platforms.reads_our_output(pid)


def _command(process: psutil.Process) -> str:
    line = " ".join(shlex.join(mask(_ask(process.cmdline) or [_ask(process.name) or "?"])).split())
    return cut(line, _COMMAND_WIDTH)


def _ask(question: Callable[[], T]) -> T | None:
    """None if the process has ended, or the system keeps that from us."""
    try:
        return question()
    except (psutil.Error, OSError):
        return None
