"""Run a command of the human's away from their terminal, where it could type into their shell."""

import asyncio
import fcntl
import os
import subprocess
import termios
from collections.abc import Mapping, Sequence
from functools import partial

from harness.runs.io.pipes import QueuedWriter
from harness.runs.io.terminal import Terminal


def run_apart(argv: Sequence[str], env: Mapping[str, str]) -> int:
    """Returns its exit code, as a shell would put it."""
    if os.isatty(0) and os.isatty(1):
        code = asyncio.run(_on_own_terminal(argv, env))
    else:
        code = subprocess.call(argv, env=env, start_new_session=True)
    return code if code >= 0 else 128 - code


async def _on_own_terminal(argv: Sequence[str], env: Mapping[str, str]) -> int:
    writer = QueuedWriter()
    terminal = Terminal(writer, 1, lambda: process.kill())
    end = terminal.stdio[0]
    process = subprocess.Popen(
        # Ctrl-C is for the command, which restores these signals. It must not end the sandbox around it.
        ["/bin/sh", "-c", 'trap "" INT QUIT; exec "$@"', "sh", *argv],
        env=env,
        stdin=end,
        stdout=end,
        stderr=end,
        start_new_session=True,
        preexec_fn=partial(fcntl.ioctl, 0, termios.TIOCSCTTY, 0),
    )
    os.close(end)
    pump = asyncio.create_task(terminal.pump())
    code = await asyncio.to_thread(process.wait)
    terminal.end()
    await pump
    await writer.drain()
    return code
