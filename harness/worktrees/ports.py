"""Choose a worktree's ten ports."""

import errno
import json
import os
import socket
import zlib
from contextlib import suppress

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.sessions.paths import all_ids, record_path

_FIRST_PORT, _RANGES = 20000, 1200  # below the ports that the kernel hands out by itself


def free_port(repo: Repository, *, at_random: bool = False) -> int:
    """The first port of a range that no session has and no program uses.

    `at_random` is for a range that no record will hold, so that two of them rarely meet.
    """
    taken = set()
    for session in all_ids(repo):
        with suppress(OSError, ValueError, KeyError, TypeError):
            taken.add(json.loads(record_path(repo, session).read_bytes())["port"])
    # Each repository starts somewhere else, so that two of them rarely meet.
    start = zlib.crc32(os.urandom(4) if at_random else os.fsencode(repo.common_dir))
    for number in range(start, start + _RANGES):
        if (port := _FIRST_PORT + 10 * (number % _RANGES)) not in taken and not is_range_in_use(port):
            return port
    raise HarnessError(
        "no_port", "every range of ports belongs to a session, or is in use", "gz-ia session prune"
    )


def is_range_in_use(first: int) -> bool:
    for port in range(first, first + 10):
        for family in (socket.AF_INET, socket.AF_INET6):
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                try:
                    with socket.socket(family, kind) as probe:
                        probe.bind(("", port))
                except OSError as error:  # any other error means no IPv6, or no network at all
                    if error.errno == errno.EADDRINUSE:
                        return True
    return False
