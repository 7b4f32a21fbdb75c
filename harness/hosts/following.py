"""Start the process that follows a host's sessions, if they need one and it is not running."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from harness.core.files import locked
from harness.core.secrets import without_secrets
from harness.project.repository import Repository
from harness.sessions.paths import follower_lock
from harness.sessions.queue import will_start
from harness.sessions.records import is_on_host
from harness.sessions.schema import Record


def needs_follower(repo: Repository, record: Record) -> bool:
    """It is active there, or its work has yet to be fetched, or its pod to be deleted."""
    if not (placement := record.placement) or record.state == "removed":
        return False
    if is_on_host(repo, record.id):
        return True
    return bool(placement.problem) or (placement.temporary and not is_pod_needed(repo, record))


def is_pod_needed(repo: Repository, record: Record) -> bool:
    """Not by a session whose queue is paused or has died, which may stay so for days."""
    if is_on_host(repo, record.id) or record.there.left_out:
        return True
    return record.is_waiting and will_start(repo, record)


def start_followers(repo: Repository, records: Iterable[Record]) -> None:
    for host in {str(record.host) for record in records if needs_follower(repo, record)}:
        # Whoever holds the lock looks at the sessions again after letting go of it.
        with suppress(BlockingIOError), locked(follower_lock(repo, host), wait=False) as lock:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "harness.workflows.follower",
                    host,
                    str(lock),
                    str(repo.checkout),
                ],
                cwd="/",
                env=without_secrets(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
            threading.Thread(target=process.wait, daemon=True).start()  # the dashboard keeps no zombie
