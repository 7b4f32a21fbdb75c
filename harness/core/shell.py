"""Run a command line with sh. Its output is passed on in chunks, and the caller decides how much to keep."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.core.process_groups import signal_group

_CHUNK = 2**20  # at least what a pipe holds
_POLL = 0.02


def run_shell(
    command: str,
    cwd: Path,
    env: Mapping[str, str],
    on_output: Callable[[bytes], None],
    *,
    should_stop: Callable[[], bool] = lambda: False,
    leave_background: bool = False,
) -> int | None:
    """Returns the exit code, or None if `should_stop` ended the command. stderr is mixed into the output.

    What the command started in the background is killed with it, unless `leave_background`.
    """
    # A server that stays would die on writing to our closed pipe, so it gets a file.
    with _file() if leave_background else _pipe() as (reader, writer):

        def read() -> bool:
            chunk = os.read(reader, _CHUNK) if select.select([reader], [], [], _POLL)[0] else b""
            on_output(chunk)
            return bool(chunk)

        process = subprocess.Popen(
            command,
            shell=True,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=writer,
            stderr=writer,
            start_new_session=True,  # away from the terminal, where it could answer an approval
        )
        exit_code = None
        try:
            while (exit_code := process.poll()) is None and not should_stop():
                if not read():
                    time.sleep(_POLL)  # select does not wait on a file
        finally:
            if exit_code is None or not leave_background:
                signal_group(process.pid, signal.SIGKILL, reaped=process.returncode is not None)
                process.wait()
        # One read empties a pipe. More could go on for ever, if a daemon has left the process group.
        while read() and leave_background:
            pass
    return exit_code


@contextmanager
def _file() -> Iterator[tuple[int, int]]:
    with tempfile.NamedTemporaryFile("ab") as writer, open(writer.name, "rb") as reader:
        yield reader.fileno(), writer.fileno()


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    try:
        yield ends
    finally:
        for end in ends:
            os.close(end)
