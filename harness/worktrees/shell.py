"""Run a configured `setup` or `check` command."""

import os
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.core.model import Model
from harness.core.process_groups import signal_group
from harness.core.secrets import mask

Progress = Callable[[str], None]

_TAIL_LINES = 40
_LINE_BYTES = 2000
_MARGIN = 16_000  # longer than any secret, so that no cut leaves half of one unmasked


def silent(message: str) -> None:
    """The `Progress` of a caller that shows none."""


class CommandResult(Model):
    command: str
    exit_code: int
    output: str
    """The last lines of stdout and stderr."""


def run_command(command: str, cwd: Path, env: Mapping[str, str], progress: Progress) -> CommandResult:
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    # A file, not a pipe: a server that the command leaves running would hold a pipe open for ever.
    with tempfile.NamedTemporaryFile("ab") as writer, open(writer.name, "rb") as reader:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=writer,
            stderr=writer,
            start_new_session=True,
        )
        try:
            line = b""
            while True:
                ended = process.poll() is not None
                line += (more := reader.readline(_LINE_BYTES))
                waiting = 0 if line.endswith(b"\n") or (ended and not more) else _LINE_BYTES + _MARGIN
                if len(line) > waiting:
                    line = os.fsencode(mask(os.fsdecode(line)))
                while len(line) > waiting:
                    tail.append(line[:_LINE_BYTES].decode(errors="replace").rstrip())
                    progress(f"  {tail[-1]}")
                    line = line[_LINE_BYTES:]
                if not more:
                    if ended:
                        break
                    time.sleep(0.02)
        except BaseException:
            signal_group(process.pid, signal.SIGKILL, reaped=process.returncode is not None)
            process.wait()
            raise
    return CommandResult(command=mask(command), exit_code=process.returncode, output="\n".join(tail))
