"""Run a configured `setup`, `check` or `teardown` command, showing its output with secrets masked."""

import io
import os
import shlex
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.core.secrets import mask
from harness.core.shell import run_shell
from harness.sessions.schema import CommandResult as CommandResult

Progress = Callable[[str], None]
Wrapper = Callable[[list[str]], list[str]]
"""Turns a command into the one that runs it in a sandbox."""

_QUIET_SECONDS = 5.0
_TAIL_LINES = 40
_LINE_BYTES = 2000
_MARGIN = 16_000  # longer than any secret, so that no cut leaves half of one unmasked


def silent(message: str) -> None:
    """The `Progress` of a caller that shows none."""


def run_command(
    command: str, cwd: Path, env: Mapping[str, str], progress: Progress, wrap: Wrapper | None = None
) -> CommandResult:
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    pending = b""
    started = last_shown = time.monotonic()

    def show(keep: int) -> None:
        """Mask the pending line, and show it in pieces until at most `keep` bytes are left."""
        nonlocal pending
        if len(pending) > keep:
            pending = os.fsencode(mask(os.fsdecode(pending)))
        while len(pending) > keep:
            tail.append(pending[:_LINE_BYTES].decode(errors="replace").rstrip())
            progress(f"  {tail[-1]}")
            pending = pending[_LINE_BYTES:]

    def take(chunk: bytes) -> None:
        nonlocal pending, last_shown
        now = time.monotonic()
        if b"\n" in chunk:
            last_shown = now
        elif now - last_shown > max(_QUIET_SECONDS, min(60, (now - started) / 3)):
            last_shown = now
            progress(f"  still running after {now - started:.0f} s")
        for line in io.BytesIO(chunk):
            pending += line
            show(keep=0 if line.endswith(b"\n") else _LINE_BYTES + _MARGIN)

    line = "exec " + shlex.join(wrap(["/bin/sh", "-c", command])) if wrap else command
    exit_code = run_shell(line, cwd, env, take, leave_background=True)
    assert exit_code is not None
    show(keep=0)
    return CommandResult(command=mask(command), exit_code=exit_code, output="\n".join(tail))
