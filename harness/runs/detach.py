"""Start a supervisor that outlives this process and its terminal.

The options, the environment and the secrets go over a socket: not on a command line, not on disk.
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
from harness.core.secrets import without_secrets
from harness.project.repository import Repository, find_repository
from harness.runs import tmux
from harness.runs.control import receive_all, send_all, unwrap
from harness.runs.spec import RunSpec
from harness.sessions.paths import supervisor_log
from harness.sessions.socket_folder import make_socket_folder, remove_socket_folder
from harness.toolkits.secrets import adopt_secrets, held_secrets

_SOCKET = "start.sock"
# These describe the caller's terminal, so they would be wrong for the agent's.
_TERMINAL_VARIABLES = ("TMUX", "TMUX_PANE", "COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION")


def start_detached(repo: Repository, spec: RunSpec) -> bool:
    """Return once the agent is running, or with False once its run has failed to start."""
    socket_folder, log = make_socket_folder(), supervisor_log(repo, spec.session)
    env = detached_environment()
    argv = [sys.executable, "-P", "-m", "harness.cli.supervise", str(socket_folder)]
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(socket_folder / _SOCKET))
            listener.listen()
            alive = (
                _in_tmux(socket_folder, spec, argv, env) if spec.interactive else _in_background(argv, env)
            )
            connection = _accept(listener, alive)
        except BaseException:
            remove_socket_folder(socket_folder)
            raise
    with connection, suppress(ConnectionError):
        run = {"checkout": str(repo.checkout), "spec": asdict(spec), "log": str(log)}
        send_all(connection, {**run, "env": env, "secrets": held_secrets()})
        return bool(unwrap(receive_all(connection)))
    remove_socket_folder(socket_folder)
    raise HarnessError("start_failed", "the run's supervisor died as it started", f"its errors are in {log}")


def detached_environment() -> dict[str, str]:
    inherited = without_secrets(os.environ)
    return {name: value for name, value in inherited.items() if name not in _TERMINAL_VARIABLES}


class StartRequest:
    """The detached supervisor's side: receives the run's options, and replies whether it started."""

    def __init__(self, socket_folder: Path) -> None:
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.connect(str(socket_folder / _SOCKET))
        self._message = receive_all(self._connection)
        self.spec = RunSpec.from_json(self._message["spec"])

    def adopt_environment(self) -> Repository:
        """Take on the caller's environment, which tmux has changed, and keep our errors in a file."""
        log = os.open(self._message["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 2)
        os.close(log)
        terminal = {name: os.environ[name] for name in ("TERM",) if name in os.environ}
        os.environ.clear()
        os.environ.update(self._message["env"] | terminal)
        adopt_secrets(self._message.get("secrets", {}))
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
    reaper = threading.Thread(target=process.wait, daemon=True)  # or the dashboard would collect zombies
    reaper.start()
    return reaper.is_alive


def _in_tmux(socket_folder: Path, spec: RunSpec, argv: list[str], env: dict[str, str]) -> Callable[[], bool]:
    tmux.start(socket_folder, spec.session, argv, env)
    return lambda: tmux.screen(socket_folder) is not None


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
