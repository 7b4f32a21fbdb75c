"""The built-in agent's tools for running a command, and for three things that models get wrong alone."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, FiniteFloat

from harness.agent.keys import without_keys
from harness.core.model import Model
from harness.core.process_groups import signal_group
from harness.tools.pages import PAGE
from harness.tools.scope import Arguments
from orchy import Tool, ToolError, tool

_LONGEST = 3600
_KEPT = PAGE // 2  # bytes from each end of the output


class Command(Arguments):
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    timeout: float = Field(default=120, gt=0, le=_LONGEST, description="Seconds.")


class Ran(Model):
    exit_code: int | None
    timed_out: bool
    output: str


def command_tool(folder: Path) -> Tool:
    @tool(
        "write",
        timeout=_LONGEST + 60,
        open_world=True,
        preview=lambda command: command.model_dump(exclude_defaults=True),
    )
    async def run_command(command: Command) -> Ran:
        """Run a command with sh in the working folder, and get its exit code and output.

        It has no terminal and no input. What it leaves running in the background is ended with it.
        """
        return await _run(command, folder)

    return run_command


class _Output(asyncio.SubprocessProtocol):
    """Keeps both ends, however much a command prints."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept += data
        self._dropped += max(0, len(self._kept) - 2 * _KEPT)
        del self._kept[_KEPT:-_KEPT]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    @property
    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._dropped if self._dropped else b""
        return (self._kept[:_KEPT] + gap + self._kept[_KEPT:]).decode(errors="replace")


async def _run(command: Command, folder: Path) -> Ran:
    process, output = await asyncio.get_running_loop().subprocess_exec(
        _Output,
        *("/bin/sh", "-c", command.command),
        cwd=folder,
        env=without_keys(dict(os.environ)),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # away from the terminal, where it could answer its own approvals
    )
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(output.exited.wait(), command.timeout)
        exit_code = process.get_returncode()
    finally:
        signal_group(process.get_pid(), signal.SIGKILL, reaped=process.get_returncode() is not None)
        with suppress(TimeoutError):  # a daemon that left the group may hold the pipe open
            await asyncio.wait_for(output.closed.wait(), 2)
        process.close()
    return Ran(exit_code=exit_code, timed_out=exit_code is None, output=output.text)


class Terms(Arguments):
    a: int | FiniteFloat
    b: int | FiniteFloat


class Sum(Model):
    sum: int | float


class Clock(Model):
    local: str
    utc: str
    weekday: str


class Text(Arguments):
    text: str


@tool("read")
async def add(terms: Terms) -> Sum:
    """Add two numbers."""
    if abs(terms.a) > 1e300 or abs(terms.b) > 1e300:
        raise ToolError("invalid_input", "these numbers are too large to add")
    return Sum(sum=terms.a + terms.b)


@tool("read", idempotent=False)
async def now(_: Arguments) -> Clock:
    """Tell the present date and time."""
    utc = datetime.now(UTC).replace(microsecond=0)
    local = utc.astimezone()
    return Clock(local=local.isoformat(), utc=utc.isoformat(), weekday=local.strftime("%A"))


@tool("read")
async def reverse(given: Text) -> Text:
    """Reverse the characters of a text."""
    return Text(text=given.text[::-1])
