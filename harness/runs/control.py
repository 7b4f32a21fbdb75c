"""Reach a run's supervisor from another process."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.sessions.paths import run_lock
from harness.sessions.records import is_live, load
from harness.sessions.schema import LIVE_STATES, Record
from harness.sessions.socket_folder import CONTROL_SOCKET


def call(record: Record, command: str, *arguments: Any, timeout: float) -> Any:
    """FileNotFoundError and ConnectionRefusedError mean that the supervisor never got the command."""
    if not record.run or not record.run.place:
        raise ConnectionRefusedError("the run has no socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(str(Path(record.run.place, CONTROL_SOCKET)))
        send_all(connection, {"command": command, "arguments": arguments})
        return unwrap(receive_all(connection))


def is_listening(socket_folder: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(1)
        connection.connect(str(socket_folder / CONTROL_SOCKET))
        return True
    return False


def send_all(connection: socket.socket, message: dict[str, Any]) -> None:
    connection.sendall(json.dumps(message).encode())
    connection.shutdown(socket.SHUT_WR)


def receive_all(connection: socket.socket) -> dict[str, Any]:
    with connection.makefile("rb") as file, suppress(ValueError):
        return dict(json.load(file))
    raise ConnectionError("the other end hung up")


def unwrap(reply: dict[str, Any]) -> Any:
    if error := reply.get("error"):
        raise HarnessError(error.pop("kind"), error.pop("message"), *error.pop("hints"), **error)
    return reply["result"]


def signal_supervisor(repo: Repository, record: Record, *signals: int) -> bool:
    """Signal a supervisor that does not answer. False if the recorded pid may be another process's.

    That pid may be an earlier run's, or belong to another container. It is believed only while its
    run is open and holds the lock, and only if the process has that lock open.
    """
    import psutil

    run = record.run
    if not run or not run.pid or run.pid <= 1 or run.pid == os.getpid():
        return False
    with suppress(psutil.Error, OSError):
        process = psutil.Process(run.pid)  # from here on, psutil notices if the pid is reused
        lock = run_lock(repo, record.id).stat()
        has_lock = any(_is_file(file.path, lock) for file in process.open_files())
        if has_lock and is_live(repo, record.id):
            current = load(repo, record.id)
            if current.state in LIVE_STATES and current.run and current.run.n == run.n:
                for number in signals:
                    process.send_signal(number)
                return True
    return False


def _is_file(path: str, wanted: os.stat_result) -> bool:
    """Compares inodes, since a disk that ignores case has many spellings of one path."""
    with suppress(OSError):
        return os.path.samestat(os.stat(path), wanted)
    return False


def unreachable(session: str) -> HarnessError:
    return HarnessError(
        "unreachable",
        f"the supervisor of session {session} does not answer",
        "repeat the command as the user, and on the machine or in the container, that started the run",
    )
