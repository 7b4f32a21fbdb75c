"""The built-in agent's tools for running a command, and for three things that models get wrong alone."""

import asyncio
import os
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pydantic import Field, FiniteFloat

from harness.agent.keys import without_keys
from harness.core.model import Model
from harness.core.shell import run_shell
from harness.tools.pages import PAGE
from harness.tools.scope import Arguments
from orchy import Tool, ToolError, tool

_LONGEST = 3600
_KEPT = PAGE // 2  # bytes from each end of the output


class CommandRequest(Arguments):
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    timeout: float = Field(default=120, gt=0, le=_LONGEST, description="Seconds.")


class CommandOutput(Model):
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
    async def run_command(command: CommandRequest) -> CommandOutput:
        """Run a command with sh in the working folder, and get its exit code and output.

        It has no terminal and no input. What it leaves running in the background is ended with it.
        """
        return await _run(command, folder)

    return run_command


async def _run(command: CommandRequest, folder: Path) -> CommandOutput:
    kept, dropped = bytearray(), 0
    deadline, cancelled = time.monotonic() + command.timeout, False

    def keep_both_ends(chunk: bytes) -> None:
        nonlocal dropped
        kept.extend(chunk)
        dropped += max(0, len(kept) - 2 * _KEPT)
        del kept[_KEPT:-_KEPT]

    def should_stop() -> bool:
        return cancelled or time.monotonic() > deadline

    env = without_keys(dict(os.environ))
    run = partial(run_shell, command.command, folder, env, keep_both_ends, should_stop=should_stop)
    running = asyncio.get_running_loop().run_in_executor(None, run)
    try:
        await asyncio.shield(running)
    finally:
        cancelled = True
        exit_code = await running  # a cancelled call returns only once the command is dead
    gap = b"\n[%d bytes left out]\n" % dropped if dropped else b""
    output = (kept[:_KEPT] + gap + kept[_KEPT:]).decode(errors="replace")
    return CommandOutput(exit_code=exit_code, timed_out=exit_code is None, output=output)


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
