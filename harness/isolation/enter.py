"""The first program in the sandbox: it gives the agent its signals and its terminal back.

Run by path, with the standard library only.
"""

import os
import signal
import sys
from contextlib import suppress


def main(argv: list[str]) -> int:
    if _has_terminal():
        if agent := os.fork():
            return _wait_for(agent)
        _take_foreground()
    # Bubblewrap was started ignoring the first four, and Python ignores the others.
    for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGPIPE", "SIGXFSZ"):
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126


def _has_terminal() -> bool:
    try:
        os.tcgetpgrp(0)
    except OSError:
        return False
    return True


def _take_foreground() -> None:
    """A shell needs a process group for job control, and the inherited one is outside this PID namespace."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpid())
    signal.signal(signal.SIGTTOU, signal.SIG_DFL)


def _wait_for(agent: int) -> int:
    while os.WIFSTOPPED(status := os.waitpid(agent, os.WUNTRACED)[1]):
        if os.WSTOPSIG(status) == signal.SIGTSTP:  # after Ctrl-Z there is no shell to type `fg` in
            with suppress(OSError):
                os.killpg(agent, signal.SIGCONT)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
