"""Reach a run's supervisor from another process."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.runs.places import CONTROL_SOCKET
from harness.sessions.records import run_lock
from harness.sessions.repository import Repository
from harness.sessions.schema import Record


def call(record: Record, command: str, *arguments: Any, patience: float) -> Any:
    """FileNotFoundError and ConnectionRefusedError mean that the supervisor has not heard the command."""
    if not record.run or not record.run.place:
        raise ConnectionRefusedError("the run has no socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(patience)
        connection.connect(str(Path(record.run.place, CONTROL_SOCKET)))
        send_all(connection, {"command": command, "arguments": arguments})
        return unwrap(receive_all(connection))


def is_listening(place: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(1)
        connection.connect(str(place / CONTROL_SOCKET))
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
        raise HarnessError(error["kind"], error["message"], *error["hints"])
    return reply["result"]


def signal_supervisor(repo: Repository, record: Record, *signals: int) -> bool:
    """For one that does not answer. Its pid is believed only if that process has the run's lock open."""
    import psutil

    lock = os.path.realpath(run_lock(repo, record.id))
    if record.run and record.run.pid and record.run.pid != os.getpid():
        with suppress(psutil.Error):
            process = psutil.Process(record.run.pid)
            if any(file.path == lock for file in process.open_files()):
                for number in signals:
                    process.send_signal(number)
                return True
    return False
