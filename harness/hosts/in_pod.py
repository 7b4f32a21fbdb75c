"""What a pod's containers run. An image is only sure to have gz-ia, so these are hidden commands of it."""

import os
import shutil
import signal
import sys
from contextlib import suppress


def make_home(home: str) -> None:
    """`gz-ia host home PATH`: start the pod's home as a copy of the image's, with its agents' settings."""
    if os.path.exists(home):  # a node that restarts runs this again
        return
    partial, original = f"{home}.partial", os.path.expanduser("~")
    shutil.rmtree(partial, ignore_errors=True)
    os.mkdir(partial)
    if original != "/":  # the home of a user whom the image does not know
        with suppress(OSError):  # it copies all that this user can read before it complains
            shutil.copytree(original, partial, symlinks=True, dirs_exist_ok=True)
    os.chmod(partial, 0o700)
    os.rename(partial, home)


def idle() -> None:
    """`gz-ia host idle`: be process 1, which inherits every orphan and gets only the signals it handles."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps them
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    while True:
        signal.pause()
