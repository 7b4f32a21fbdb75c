"""Start a supervisor that outlives this process and its terminal.

The options, with the prompt, and the environment go over a socket: not on a command line, not on disk.
"""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from harness.core.errors import HarnessError
from harness.project.repository import Repository, find_repository
from harness.runs import tmux
from harness.runs.control import receive_all, send_all, unwrap
from harness.runs.spec import RunSpec, without_write_token
from harness.sessions.socket_folder import new_place, remove_place

_SOCKET = "start.sock"
# What describes the terminal that the caller sits in, and not the one that the agent will have.
_OF_THE_TERMINAL = ("TMUX", "TMUX_PANE", "COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION")


def start_detached(repo: Repository, spec: RunSpec) -> bool:
    """Return once the agent is running, or with False once its run has failed to start."""
    place, log = new_place(), repo.private(spec.session) / "supervisor.log"
    env = {
        name: value for name, value in without_write_token(os.environ).items() if name not in _OF_THE_TERMINAL
    }
    argv = [sys.executable, "-P", "-m", "harness.cli.supervise", str(place)]
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(place / _SOCKET))
            listener.listen()
            alive = _in_tmux(place, spec, argv, env) if spec.interactive else _in_background(argv, env)
            connection = _accept(listener, alive)
        except BaseException:
            remove_place(place)
            raise
    with connection, suppress(ConnectionError):
        send_all(
            connection, {"checkout": str(repo.checkout), "spec": asdict(spec), "env": env, "log": str(log)}
        )
        return bool(unwrap(receive_all(connection)))
    remove_place(place)
    raise HarnessError("start_failed", "the run's supervisor died as it started", f"its errors are in {log}")


class Handover:
    """The detached supervisor's end."""

    def __init__(self, place: Path) -> None:
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.connect(str(place / _SOCKET))
        self._message = receive_all(self._connection)
        self.spec = RunSpec.from_json(self._message["spec"])

    def settle_in(self) -> Repository:
        """Take on the caller's environment, which tmux has changed, and keep our errors in a file."""
        log = os.open(self._message["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 2)
        os.close(log)
        terminal = {name: os.environ[name] for name in ("TERM",) if name in os.environ}
        os.environ.clear()
        os.environ.update(self._message["env"] | terminal)
        return find_repository(Path(self._message["checkout"]))

    def reply(self, *, started: bool = False, error: HarnessError | None = None) -> None:
        """Only the first reply counts."""
        with self._connection, suppress(OSError):
            send_all(self._connection, {"error": error.as_json()} if error else {"result": started})


def _in_background(argv: list[str], env: dict[str, str]) -> Callable[[], bool]:
    nothing = subprocess.DEVNULL
    process = subprocess.Popen(
        argv, cwd="/", env=env, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
    )
    reaper = threading.Thread(target=process.wait, daemon=True)  # the dashboard lives long enough for zombies
    reaper.start()
    return reaper.is_alive


def _in_tmux(place: Path, spec: RunSpec, argv: list[str], env: dict[str, str]) -> Callable[[], bool]:
    tmux.start(place, spec.session, argv, env)
    return lambda: tmux.screen(place) is not None


def _accept(listener: socket.socket, alive: Callable[[], bool]) -> socket.socket:
    listener.settimeout(1)
    while True:
        with suppress(TimeoutError):
            return listener.accept()[0]
        if not alive():
            raise HarnessError(
                "start_failed",
                "the run's supervisor could not be started",
                "to see why, repeat the command without --detach",
            )
