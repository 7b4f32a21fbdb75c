"""Start, stop and wait for the agent's processes, through the keeper."""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from typing import Any

from harness.core import debug
from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.core.secrets import without_secrets
from harness.runs.keeper import KILL, TERMINATE


@dataclass(frozen=True)
class AgentCommand:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    marker: str
    """The value of GZ_IA_RUN in `env`."""
    place: Path | None
    """The socket folder. The keeper of every release reads it under this name."""
    terminal: bool
    if_lost: Sequence[str] = ()
    """A command for the keeper to start if the supervisor has died."""


class AgentProcess:
    def __init__(self, command: AgentCommand) -> None:
        self._command = command

    async def start(self, stdio: Sequence[int], lock: Path | None) -> None:
        command = self._command
        ours, theirs = socket.socketpair()
        with theirs, locked(lock) if lock else nullcontext() as held:
            # In a session of its own, so that whatever kills our process group leaves it to clean up.
            self._keeper = Popen(
                [sys.executable, "-P", "-m", "harness.runs.keeper", str(theirs.fileno())],
                stdin=stdio[0],
                stdout=stdio[1],
                stderr=stdio[2],
                cwd="/",
                env=without_secrets(os.environ),
                pass_fds=[theirs.fileno()] if held is None else [theirs.fileno(), held],
                start_new_session=True,
            )
        debug.trace(command.argv, command.cwd)  # the keeper starts it
        self._reader, self._writer = await asyncio.open_unix_connection(sock=ours)
        self._writer.write(json.dumps(vars(command), default=str).encode() + b"\n")
        report = await self._report()
        if "pid" not in report:
            await self.wait()
            cause = report.get("error", "its parent process died")
            raise HarnessError("start_failed", f"{command.argv[0]} could not be started: {cause}")

    def stop(self, *, at_once: bool) -> None:
        if not self._writer.is_closing():
            self._writer.write(KILL if at_once else TERMINATE)

    async def wait(self) -> int | None:
        """Return once no process of the agent is left: its exit code, or None if the keeper was killed."""
        report = await self._report()
        self._writer.close()
        if await asyncio.to_thread(self._keeper.wait):
            from harness.runs import processes

            await asyncio.to_thread(processes.kill_all, lambda: processes.marked(self._command.marker))
        code = report.get("code")
        return None if code is None else int(128 - code if code < 0 else code)  # a signal, as shells put it

    async def _report(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads(await self._reader.readline()))
        return {}
