"""Signal the process group of a child that was started as its leader."""

import os
from contextlib import suppress


def signal_group(leader: int, number: int, *, reaped: bool) -> None:
    """`reaped` says that we have already waited for the child.

    The system reuses a reaped child's pid only once its group is empty. So if a process has that pid now,
    it is someone else's, and nothing is signalled.
    """
    if leader > 1 and not (reaped and _exists(leader)):
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(leader, number)


def _exists(pid: int) -> bool:
    with suppress(ProcessLookupError):
        with suppress(PermissionError):
            os.kill(pid, 0)
        return True
    return False
