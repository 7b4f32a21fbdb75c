"""`--debug`: a line on stderr for each program that this process starts.

Python's audit hook sees them all, also those that a library starts. It is installed only when asked for.
"""

import os
import shlex
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from harness.core.secrets import mask, without_credentials
from harness.core.text import printable

_held: list[deque[str]] = []


def is_on() -> bool:
    return os.environ.get("GZ_IA_DEBUG", "") not in ("", "0")


def turn_on() -> None:
    """Through the environment, so that a detached supervisor traces too."""
    os.environ["GZ_IA_DEBUG"] = "1"
    trace_if_on()


def trace_if_on() -> None:
    if is_on():
        _install_hook()


def trace(argv: Sequence[Any], cwd: Any = None) -> None:
    """Call this only for a program that another process starts for us, which the hook cannot see."""
    if not is_on():
        return
    # Masked before it is quoted, since quoting can split a secret.
    command = without_credentials(shlex.join(mask([os.fsdecode(word) for word in argv])))
    place = f"  (in {mask(os.fsdecode(cwd))})" if cwd else ""
    now = time.time()
    clock = f"{time.strftime('%H:%M:%S', time.localtime(now))}.{int(now % 1 * 1000):03}"
    line = printable(f"debug: {clock} {command}{place}").replace("\n", "\\n")
    if _held:
        _held[-1].append(line)
    else:
        _write(line)


@contextmanager
def held_back() -> Iterator[None]:
    """While a screen is drawn on stderr, keep the last 1,000 lines. Print them afterwards."""
    _held.append(deque(maxlen=1000))
    try:
        yield
    finally:
        for line in list(_held.pop()):
            _write(line)


@cache  # a hook cannot be removed, so add it once
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen":
        trace(args[1], args[2])
    elif event == "os.exec" and os.access(args[0], os.X_OK):  # execvp tries each folder of PATH
        trace(args[1])


def _write(line: str) -> None:
    with suppress(OSError):  # an error here would keep the program from starting
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
